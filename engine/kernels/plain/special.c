/* Both reflect negative arguments, step up by the recurrence, and end with the asymptotic series.
 */
#include "kernels/plain/special.h"

#include <math.h>

static const double series_start = 16;

/* Bernoulli numbers B2 to B12. */
static const double bernoulli[] = {1.0 / 6,   -1.0 / 30, 1.0 / 42,
                                   -1.0 / 30, 5.0 / 66,  -691.0 / 2730};
enum { TERMS = sizeof bernoulli / sizeof *bernoulli };

double lm_digamma(double x) {
    if (x <= 0)
        return x == floor(x) ? NAN : lm_digamma(1 - x) - M_PI / tan(M_PI * (x - round(x)));
    double steps = 0;
    while (x < series_start)
        steps += 1 / x++;
    double series = 0;
    for (int k = TERMS; k > 0; k--)
        series = (series + bernoulli[k - 1] / (2 * k)) / (x * x);
    return log(x) - 0.5 / x - series - steps;
}

double lm_trigamma(double x) {
    if (x <= 0)
        return pow(M_PI / sin(M_PI * (x - round(x))), 2) - lm_trigamma(1 - x);
    double steps = 0;
    while (x < series_start)
        steps += pow(x++, -2);
    double series = 0;
    for (int k = TERMS; k > 0; k--)
        series = (series + bernoulli[k - 1]) / (x * x);
    return (1 + 0.5 / x + series) / x + steps;
}
