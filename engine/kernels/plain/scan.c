#include "kernels/plain/scan.h"

#include <math.h>

LM_INLINE double add(double a, double b) {
    return a + b;
}

LM_INLINE double log_add_exp(double a, double b) {
    if (a == b) /* the same infinity twice has no difference */
        return a + M_LN2;
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

LM_INLINE void scan(lm_block block, double (*combine)(double, double), const double *in,
                    double *out) {
    const int64_t size = block.extent * block.inner;
    for (int64_t slab = 0; slab < block.slabs; slab++, in += size, out += size) {
        if (block.inner == 1) { /* keeps the total in a register */
            double total = out[0] = in[0];
            for (int64_t i = 1; i < size; i++)
                out[i] = total = combine(total, in[i]);
        } else {
            for (int64_t i = 0; i < size; i++)
                out[i] = i < block.inner ? in[i] : combine(out[i - block.inner], in[i]);
        }
    }
}

void lm_cumsum_block(lm_block block, const double *in, double *out) {
    scan(block, add, in, out);
}

void lm_logcumsumexp_block(lm_block block, const double *in, double *out) {
    scan(block, log_add_exp, in, out);
}

static double times(double a, double b) {
    return a == 0 || b == 0 ? 0 : a * b;
}

void lm_recur_block(lm_block block, bool backwards, const double *factors, const double *terms,
                    double *out) {
    const int64_t size = block.extent * block.inner, step = block.inner;
    for (int64_t slab = 0; slab < block.slabs;
         slab++, factors += size, terms += size, out += size) {
        if (backwards)
            for (int64_t i = size - 1; i >= 0; i--)
                out[i] = terms[i] + (i + step < size ? times(factors[i + step], out[i + step]) : 0);
        else
            for (int64_t i = 0; i < size; i++)
                out[i] = terms[i] + (i >= step ? times(factors[i], out[i - step]) : 0);
    }
}
