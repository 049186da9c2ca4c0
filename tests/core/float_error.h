/* How far a float32 kernel strays from libm's float64. */
#ifndef FLOAT_ERROR_H
#define FLOAT_ERROR_H

#include "kernels/kernels.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* In units in the last place. NaN, infinity and the sign of zero must be just right. */
static inline double error_of(float got, double exact) {
    const float rounded = (float)exact;
    if (!isfinite(rounded) || !isfinite(got) || exact == 0)
        return (got == rounded && !signbit(got) == !signbit(rounded)) ||
                       (isnan(got) && isnan(exact))
                   ? 0
                   : INFINITY;
    return fabs(got - exact) /
           ldexp(1, (int)lm_max(ilogb(exact), FLT_MIN_EXP - 1) - (FLT_MANT_DIG - 1));
}

/* Over every `step`th pattern of bits. */
static inline double worst_error_between(lm_op op, double (*exact)(double), uint32_t first,
                                         uint32_t last, uint64_t step) {
    enum { BLOCK = 1021 };
    lm_map_kernel *kernel = lm_choose_kernels()->lanes[LUMET_FLOAT32].map[op];
    double worst = 0;
    for (uint64_t bits = first; bits <= last;) {
        float in[BLOCK], out[BLOCK];
        for (int i = 0; i < BLOCK; i++, bits += step)
            memcpy(&in[i], &(uint32_t){(uint32_t)bits}, sizeof *in);
        kernel(BLOCK, (const void *[]){in}, 0, out, &(lm_ahead){0});
        for (int i = 0; i < BLOCK; i++)
            worst = fmax(worst, error_of(out[i], exact(in[i])));
    }
    return worst;
}

static inline double worst_error(lm_op op, double (*exact)(double), uint64_t step) {
    return worst_error_between(op, exact, 0, UINT32_MAX, step);
}

#endif
