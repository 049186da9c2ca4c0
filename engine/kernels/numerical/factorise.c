#include "kernels/numerical/factorise.h"

#include <math.h>
#include <string.h>

/* So many columns are eliminated in each pass over the rest of the matrix. */
enum { PANEL = 4, LEAST_SLOW = 256 };

static void fill_with_nan(int64_t count, double *out) {
    for (int64_t i = 0; i < count; i++)
        out[i] = NAN;
}

/* Takes from `row` its multiples of `count` other rows, which are `stride` apart. */
static void subtract_rows(int64_t length, double *restrict row, int64_t count,
                          const double *factors, const double *restrict others, int64_t stride) {
    int64_t k = 0;
    for (; k + PANEL <= count; k += PANEL) {
        const double *other = others + k * stride;
        const double f0 = factors[k], f1 = factors[k + 1], f2 = factors[k + 2], f3 = factors[k + 3];
        for (int64_t j = 0; j < length; j++)
            row[j] = row[j] - f0 * other[j] - f1 * other[stride + j] - f2 * other[2 * stride + j] -
                     f3 * other[3 * stride + j];
    }
    for (; k < count; k++) {
        const double factor = factors[k];
        for (int64_t j = 0; j < length; j++)
            row[j] -= factor * others[k * stride + j];
    }
}

/* Eliminates column `k` as far as column `past`, and leaves the multipliers in its place. */
static bool eliminate(int64_t n, int64_t width, double *rows, int64_t k, int64_t past) {
    double *top = rows + k * width, *pivot = top;
    for (int64_t i = k + 1; i < n; i++)
        if (fabs(rows[i * width + k]) > fabs(pivot[k]))
            pivot = rows + i * width;
    if (pivot[k] == 0)
        return false;
    for (int64_t j = 0; pivot != top && j < width; j++) {
        const double held = top[j];
        top[j] = pivot[j];
        pivot[j] = held;
    }
    for (int64_t i = k + 1; i < n; i++) {
        double *row = rows + i * width;
        row[k] /= top[k];
        subtract_rows(past - k - 1, row + k + 1, 1, row + k, top + k + 1, width);
    }
    return true;
}

/* Gaussian elimination with partial pivoting, on `a` with `b` beside it. */
void lm_solve_block(int64_t n, int64_t m, const double *a, const double *b, double *x,
                    double *scratch, lm_workers *workers) {
    const int64_t width = n + m;
    bool ok = true;
    for (int64_t i = 0; i < n; i++) {
        memcpy(scratch + i * width, a + i * n, (size_t)n * sizeof(double));
        memcpy(scratch + i * width + n, b + i * m, (size_t)m * sizeof(double));
        for (int64_t j = 0; j < n; j++)
            ok &= isfinite(a[i * n + j]) != 0;
    }
    for (int64_t first = 0; ok && first < n; first += PANEL) {
        const int64_t past = lm_min(first + PANEL, n);
        for (int64_t k = first; ok && k < past; k++)
            ok = eliminate(n, width, scratch, k, past);
        for (int64_t i = first + 1; ok && i < n; i++)
            subtract_rows(width - past, scratch + i * width + past, lm_min(i, past) - first,
                          scratch + i * width + first, scratch + first * width + past, width);
        ok = ok && !(n >= LEAST_SLOW && lm_must_stop(workers));
    }
    for (int64_t i = n - 1; ok && i >= 0; i--) {
        double *row = scratch + i * width;
        subtract_rows(m, row + n, n - i - 1, row + i + 1, x + (i + 1) * m, m);
        for (int64_t j = 0; j < m; j++)
            x[i * m + j] = row[n + j] / row[i];
        ok = !(n >= LEAST_SLOW && lm_must_stop(workers));
    }
    if (!ok)
        fill_with_nan(n * m, x);
}

/* The factor is built transposed, so that the inner loops run along rows. */
void lm_cholesky_block(int64_t n, const double *a, double *lower, lm_workers *workers) {
    for (int64_t i = 0; i < n; i++) {
        double *row = lower + i * n;
        for (int64_t j = 0; j < n; j++)
            row[j] = j < i ? lower[j * n + i] : a[j * n + i];
        subtract_rows(n - i, row + i, i, row, lower + i, n);
        if (!(row[i] > 0 && isfinite(row[i])) || (n >= LEAST_SLOW && lm_must_stop(workers))) {
            fill_with_nan(n * n, lower);
            return;
        }
        row[i] = sqrt(row[i]);
        for (int64_t j = i + 1; j < n; j++)
            row[j] /= row[i];
    }
    for (int64_t i = 0; i < n; i++)
        memset(lower + i * n + i + 1, 0, (size_t)(n - i - 1) * sizeof(double));
}
