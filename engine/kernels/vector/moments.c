/* The sums behind means, variances and covariances, all in one reading of the values. */
#include "kernels/kernels.h"
#include "kernels/simd/vector.h"

typedef struct sums {
    wide x, y, xx, yy, xy;
} sums;

LM_INLINE void add_terms(sums *into, bool paired, wide x, wide y) {
    into->x += x;
    into->xx = v_multiply_add_wide(x, x, into->xx);
    if (paired) {
        into->y += y;
        into->yy = v_multiply_add_wide(y, y, into->yy);
        into->xy = v_multiply_add_wide(x, y, into->xy);
    }
}

LM_INLINE double total_of(wide a, wide b) {
    double total = 0;
    for (int k = 0; k < WIDE_LANES; k++)
        total += a[k] + b[k];
    return total;
}

LM_INLINE void add_all(bool paired, int64_t count, const lane *x, const lane *y,
                       const double *centres, double *totals, lm_ahead ahead) {
    enum { STRIDE = LM_BYTES_PER_FETCH / sizeof(lane) };
    const double x_centre = centres[0], y_centre = centres[paired];
    const lm_cache cache = lm_cache_for_streams();
    sums even = {{0}}, odd = {{0}};
    int64_t i = 0;
    for (; i + STRIDE <= count; i += STRIDE) {
        lm_fetch_some(cache, &ahead);
#pragma GCC unroll 8
        for (int64_t at = i; at < i + STRIDE; at += 2 * (int64_t)WIDE_LANES) {
            add_terms(&even, paired, v_load_wide(x + at) - x_centre,
                      v_load_wide(y + at) - y_centre);
            add_terms(&odd, paired, v_load_wide(x + at + WIDE_LANES) - x_centre,
                      v_load_wide(y + at + WIDE_LANES) - y_centre);
        }
    }
    for (; i < count; i++)
        add_terms(&even, paired, (wide){x[i] - x_centre}, (wide){y[i] - y_centre});
    totals[0] += total_of(even.x, odd.x);
    totals[1] += total_of(even.xx, odd.xx);
    if (paired) {
        totals[2] += total_of(even.y, odd.y);
        totals[3] += total_of(even.yy, odd.yy);
        totals[4] += total_of(even.xy, odd.xy);
    }
}

lm_moments_kernel PER_BUILD(lm_add_moments);
void PER_BUILD(lm_add_moments)(int64_t count, const void *x, const void *y, const double *centres,
                               double *totals, const lm_ahead *ahead) {
    if (y)
        add_all(true, count, x, y, centres, totals, lm_copy_ahead(ahead));
    else
        add_all(false, count, x, x, centres, totals, lm_copy_ahead(ahead));
}
