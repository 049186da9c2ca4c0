/* The order in which a long row is added up. Every kernel keeps to it, so that a row's sum does not
 * depend on which one took it. */
#ifndef LM_SUMS_H
#define LM_SUMS_H

#include "kernels/simd/vector.h"

#ifdef REAL_LANE

/* Wide vector i of the row goes to running sum i % RUNNING_SUMS, which hides their latency. */
enum { RUNNING_SUMS = 4 };

LM_INLINE double total_of_sums(const wide *sums) {
    const wide sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    double total = 0;
    for (int k = 0; k < WIDE_LANES; k += 2)
        total += sum[k] + sum[k + 1];
    return total;
}

LM_INLINE double dot_product(int64_t count, const lane *a, const lane *b) {
    wide sums[RUNNING_SUMS] = {{0}};
    int64_t i = 0;
    for (; i + (int64_t)RUNNING_SUMS * WIDE_LANES <= count;)
        for (int k = 0; k < RUNNING_SUMS; k++, i += WIDE_LANES)
            sums[k] = v_multiply_add_wide(v_load_wide(a + i), v_load_wide(b + i), sums[k]);
    double total = total_of_sums(sums);
    for (; i < count; i++)
        total += (double)a[i] * b[i];
    return total;
}

#endif
#endif
