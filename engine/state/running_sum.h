/* A sum that also keeps what rounding took from it, so that no number of batches makes it drift.
 * Beyond the range of float64, it has an exponent of its own. */
#ifndef LM_RUNNING_SUM_H
#define LM_RUNNING_SUM_H

#include "exec/extended.h"

#include <float.h>

/* It is (sum + lost) * 2^exponent. */
typedef struct lm_running_sum {
    double sum, lost;
    int exponent;
} lm_running_sum;

static inline lm_extended lm_sum_of(lm_running_sum running) {
    return running.exponent == 0
               ? running.sum + running.lost
               : ldexpl((lm_extended)running.sum + running.lost, running.exponent);
}

static inline void lm_add_extended(lm_running_sum *running, lm_extended term) {
    lm_extended sum = ldexpl((lm_extended)running->sum + running->lost, running->exponent) + term;
    const lm_extended size = fabsl(sum);
    running->exponent = 0;
    if (isfinite(sum) && sum != 0 && (size > DBL_MAX || size < DBL_MIN))
        sum = frexpl(sum, &running->exponent);
    running->sum = (double)sum;
    running->lost = isfinite(sum) ? (double)(sum - running->sum) : 0;
}

static inline void lm_add_to_sum(lm_running_sum *running, double term) {
    const double sum = running->sum + term;
    if (running->exponent != 0 || !isfinite(sum)) {
        lm_add_extended(running, term);
        return;
    }
    const double of_term = sum - running->sum; /* Knuth's way needs no branch */
    running->lost += (running->sum - (sum - of_term)) + (term - of_term);
    running->sum = sum;
}

static inline void lm_merge_sums(lm_running_sum *running, lm_running_sum other) {
    if (running->sum == 0 && running->lost == 0) {
        *running = other;
        return;
    }
    if (other.exponent == 0)
        lm_add_to_sum(running, other.sum);
    if (other.exponent != 0)
        lm_add_extended(running, lm_sum_of(other));
    else if (running->exponent != 0)
        lm_add_extended(running, other.lost);
    else
        running->lost += other.lost;
}

#endif
