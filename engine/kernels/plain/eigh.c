/* Householder reflections make the matrix tridiagonal, and implicit QR steps with Wilkinson's shift
 * then make it diagonal. Eigenvectors are kept as rows, so every inner loop runs along memory. */
#include "kernels/plain/eigh.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_STEPS_PER_VALUE = 60 };

typedef struct problem {
    int64_t n;
    double *matrix;   /* n by n; ends up holding the reflections */
    double *diagonal; /* n */
    double *coupling; /* coupling[i] joins i and i + 1 */
    double *vectors;  /* n by n */
    double *work;     /* n */
} problem;

size_t lm_eigh_scratch(int64_t n) {
    return (size_t)(n * (n + 2)) * sizeof(double);
}

static double dot(int64_t n, const double *a, const double *b) {
    double sums[4] = {0};
    int64_t i = 0;
    for (; i + 4 <= n; i += 4)
        for (int k = 0; k < 4; k++)
            sums[k] += a[i + k] * b[i + k];
    for (; i < n; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Turns `x` into v such that I - v v' maps x onto its first axis, and gives the image's length. */
static double make_reflection(int64_t n, double *x) {
    const double rest = dot(n - 1, x + 1, x + 1), first = x[0];
    if (rest < DBL_MIN) {
        memset(x, 0, (size_t)n * sizeof *x);
        return first;
    }
    const double image = -copysign(sqrt(first * first + rest), first);
    x[0] -= image;
    const double scale = sqrt(2 / (x[0] * x[0] + rest));
    for (int64_t i = 0; i < n; i++)
        x[i] *= scale;
    return image;
}

static void tridiagonalise(problem p) {
    for (int64_t k = 0; k < p.n; k++) {
        p.diagonal[k] = p.matrix[k * p.n + k];
        const int64_t rest = p.n - k - 1;
        if (rest == 0)
            break;
        double *v = p.matrix + k * p.n + k + 1, *corner = v + p.n;
        p.coupling[k] = make_reflection(rest, v);
        for (int64_t i = 0; i < rest; i++)
            p.work[i] = dot(rest, corner + i * p.n, v);
        const double overlap = dot(rest, p.work, v) / 2;
        for (int64_t i = 0; i < rest; i++)
            p.work[i] -= overlap * v[i];
        for (int64_t i = 0; i < rest; i++)
            for (int64_t j = 0; j < rest; j++)
                corner[i * p.n + j] -= v[i] * p.work[j] + p.work[i] * v[j];
    }
}

static void multiply_reflections(problem p) {
    for (int64_t i = 0; i < p.n * p.n; i++)
        p.vectors[i] = i % (p.n + 1) == 0;
    for (int64_t k = p.n - 2; k >= 0; k--) {
        const int64_t rest = p.n - k - 1;
        const double *v = p.matrix + k * p.n + k + 1;
        for (int64_t i = k + 1; i < p.n; i++) {
            double *row = p.vectors + i * p.n + k + 1;
            const double along = dot(rest, row, v);
            for (int64_t j = 0; j < rest; j++)
                row[j] -= along * v[j];
        }
    }
}

static void rotate(int64_t n, double *restrict a, double *restrict b, double c, double s) {
    for (int64_t i = 0; i < n; i++) {
        const double upper = a[i], lower = b[i];
        a[i] = c * upper + s * lower;
        b[i] = c * lower - s * upper;
    }
}

/* One shifted QR step on the unbroken stretch first..last, chasing the bulge downwards. */
static void qr_step(problem p, int64_t first, int64_t last) {
    double *d = p.diagonal, *e = p.coupling;
    const double gap = (d[last - 1] - d[last]) / 2, tail = e[last - 1];
    const double shift = d[last] - tail * (tail / (gap + copysign(hypot(gap, tail), gap)));
    double lead = d[first] - shift, bulge = e[first];
    for (int64_t k = first; k < last; k++) {
        const double length = hypot(lead, bulge);
        const double c = length > 0 ? lead / length : 1, s = length > 0 ? bulge / length : 0;
        if (k > first)
            e[k - 1] = length;
        const double turn = s * (d[k + 1] - d[k]) + 2 * c * e[k];
        d[k] += s * turn;
        d[k + 1] -= s * turn;
        lead = e[k] = c * turn - e[k];
        if (k + 1 < last) {
            bulge = s * e[k + 1];
            e[k + 1] *= c;
        }
        rotate(p.n, p.vectors + k * p.n, p.vectors + (k + 1) * p.n, c, s);
    }
}

static bool is_split(problem p, int64_t at) {
    const double beside = fabs(p.diagonal[at]) + fabs(p.diagonal[at + 1]);
    return fabs(p.coupling[at]) <= DBL_EPSILON * (beside + DBL_EPSILON);
}

static bool diagonalise(problem p) {
    int64_t steps_left = MOST_STEPS_PER_VALUE * p.n;
    for (int64_t last = p.n - 1; last > 0;) {
        int64_t first = last;
        while (first > 0 && !is_split(p, first - 1))
            first--;
        if (first == last)
            last--;
        else if (steps_left-- > 0)
            qr_step(p, first, last);
        else
            return false;
    }
    return true;
}

static void swap(double *a, double *b) {
    const double kept = *a;
    *a = *b;
    *b = kept;
}

/* Also makes each vector's largest component positive, so that nearby matrices agree on signs. */
static void put_in_order(problem p) {
    for (int64_t i = 0; i < p.n; i++) {
        int64_t least = i;
        for (int64_t j = i + 1; j < p.n; j++)
            least = p.diagonal[j] < p.diagonal[least] ? j : least;
        swap(&p.diagonal[i], &p.diagonal[least]);
        double *vector = p.vectors + i * p.n, largest = 0;
        for (int64_t j = 0; j < p.n; j++) {
            swap(&vector[j], &p.vectors[least * p.n + j]);
            largest = fabs(vector[j]) > fabs(largest) ? vector[j] : largest;
        }
        for (int64_t j = 0; largest < 0 && j < p.n; j++)
            vector[j] = -vector[j];
    }
}

/* Copies the matrix, scaled by a power of two so that squares neither overflow nor vanish. */
static bool load_scaled(problem p, const double *matrix, int *exponent) {
    double largest = 0;
    for (int64_t i = 0; i < p.n; i++) {
        for (int64_t j = 0; j <= i; j++) {
            if (!isfinite(matrix[i * p.n + j]))
                return false;
            largest = fmax(largest, fabs(matrix[i * p.n + j]));
        }
    }
    frexp(largest, exponent);
    for (int64_t i = 0; i < p.n; i++)
        for (int64_t j = 0; j <= i; j++)
            p.matrix[i * p.n + j] = p.matrix[j * p.n + i] = ldexp(matrix[i * p.n + j], -*exponent);
    return true;
}

void lm_eigh_block(int64_t n, const double *matrix, double *out, void *scratch) {
    double *room = scratch;
    const problem p = {n, room, out, room + n * n, out + n, room + n * (n + 1)};
    int exponent;
    if (load_scaled(p, matrix, &exponent)) {
        tridiagonalise(p);
        multiply_reflections(p);
        if (diagonalise(p)) {
            put_in_order(p);
            for (int64_t i = 0; i < n; i++)
                out[i] = ldexp(out[i], exponent);
            return;
        }
    }
    for (int64_t i = 0; i < n * (n + 1); i++)
        out[i] = NAN;
}
