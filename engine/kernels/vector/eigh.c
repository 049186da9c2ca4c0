/* Householder reflections make the matrix tridiagonal, and implicit QR steps with Wilkinson's shift
 * then make it diagonal. Eigenvectors are kept as rows, so every inner loop runs along memory. */
#include "kernels/simd/sums.h"

#include <float.h>

enum { MOST_STEPS_PER_VALUE = 60 };

typedef struct problem {
    int64_t n;
    double *matrix;   /* the upper triangle of n by n; ends up holding the reflections */
    double *diagonal; /* n */
    double *coupling; /* coupling[i] joins i and i + 1 */
    double *vectors;  /* n by n, or NULL */
    double *work;     /* n */
    lm_workers *workers;
} problem;

LM_INLINE void add_multiple(int64_t n, double *restrict to, double factor,
                            const double *restrict x) {
    for (int64_t i = 0; i < n; i++)
        to[i] += factor * x[i];
}

static bool must_stop(problem p) {
    enum { LEAST_SLOW = 256 };
    return p.n >= LEAST_SLOW && lm_must_stop(p.workers);
}

/* Turns `x` into v such that I - v v' maps x onto its first axis, and gives the image's length. */
static double make_reflection(int64_t n, double *x) {
    const double rest = dot_product(n - 1, x + 1, x + 1), first = x[0];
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
    for (int64_t k = 0; k < p.n && !must_stop(p); k++) {
        p.diagonal[k] = p.matrix[k * p.n + k];
        const int64_t rest = p.n - k - 1;
        if (rest == 0)
            break;
        double *v = p.matrix + k * p.n + k + 1, *corner = v + p.n;
        p.coupling[k] = make_reflection(rest, v);
        memset(p.work, 0, (size_t)rest * sizeof *p.work);
        for (int64_t i = 0; i < rest; i++) { /* each row serves as a column too */
            const double *row = corner + i * p.n;
            p.work[i] += dot_product(rest - i, row + i, v + i);
            add_multiple(rest - i - 1, p.work + i + 1, v[i], row + i + 1);
        }
        add_multiple(rest, p.work, -dot_product(rest, p.work, v) / 2, v);
        const double *restrict w = p.work;
        for (int64_t i = 0; i < rest; i++) {
            double *restrict row = corner + i * p.n;
            const double v_i = v[i], w_i = w[i];
            for (int64_t j = i; j < rest; j++)
                row[j] -= v_i * w[j] + w_i * v[j];
        }
    }
}

static void multiply_reflections(problem p) {
    for (int64_t i = 0; i < p.n * p.n; i++)
        p.vectors[i] = i % (p.n + 1) == 0;
    for (int64_t k = p.n - 2; k >= 0 && !must_stop(p); k--) {
        const int64_t rest = p.n - k - 1;
        const double *v = p.matrix + k * p.n + k + 1;
        for (int64_t i = k + 1; i < p.n; i++) {
            double *row = p.vectors + i * p.n + k + 1;
            add_multiple(rest, row, -dot_product(rest, row, v), v);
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
        const double square = lead * lead + bulge * bulge,
                     length = square > 0x1p-900 ? sqrt(square) : hypot(lead, bulge);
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
        if (p.vectors)
            rotate(p.n, p.vectors + k * p.n, p.vectors + (k + 1) * p.n, c, s);
    }
}

static bool is_split(problem p, int64_t at) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only `vectors` may be NULL */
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
        else if (steps_left-- > 0 && !must_stop(p))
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
        if (!p.vectors)
            continue;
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
            p.matrix[j * p.n + i] = ldexp(matrix[i * p.n + j], -*exponent);
    return true;
}

static bool solve(problem p, const double *matrix) {
    int exponent;
    if (!load_scaled(p, matrix, &exponent))
        return false;
    tridiagonalise(p);
    if (p.vectors)
        multiply_reflections(p);
    if (must_stop(p) || !diagonalise(p))
        return false;
    put_in_order(p);
    for (int64_t i = 0; i < p.n; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only `vectors` may be NULL */
        p.diagonal[i] = ldexp(p.diagonal[i], exponent);
    return true;
}

/* NOLINTBEGIN(readability-non-const-parameter): it misses writes through a struct */
void PER_BUILD(lm_eigh)(int64_t n, bool with_vectors, const double *matrix, double *out,
                        double *scratch, lm_workers *workers) {
    /* NOLINTEND(readability-non-const-parameter) */
    const problem p = {
        n,      scratch, out, scratch + n * n, with_vectors ? out + n : NULL, scratch + n * (n + 1),
        workers};
    if (solve(p, matrix))
        return;
    for (int64_t i = 0; i < n * (1 + with_vectors * n); i++)
        out[i] = NAN;
}
