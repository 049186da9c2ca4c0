/* Arithmetic in which 64-bit integers are rounded only afterwards. */
#include "kernels/simd/vector.h"

/* A number is `high + low`, exactly. */
typedef struct split {
    double high, low;
} split;

/* Each half goes into the low bits of a double, as in convert.c. */
LM_INLINE split split_bits(uint64_t bits, double offset) {
    const uint64_t high_bits = bits >> 32 | UINT64_C(0x453) << 52;
    const uint64_t low_bits = (bits & UINT32_MAX) | UINT64_C(0x433) << 52;
    double high, low;
    memcpy(&high, &high_bits, sizeof high);
    memcpy(&low, &low_bits, sizeof low);
    return (split){high - (0x1p84 + offset), low - 0x1p52};
}

/* Beside a float, the high part must be the nearest float, or a small number would lose digits. */
LM_INLINE split rounded(split x) {
    const double sum = x.high + x.low;
    return (split){sum, (x.high - sum) + x.low};
}

LM_INLINE split split_of(lumet_dtype dtype, const void *values, int64_t i) {
    if (dtype == LUMET_FLOAT64)
        return (split){((const double *)values)[i], 0};
    const uint64_t bits = ((const uint64_t *)values)[i];
    return dtype == LUMET_INT64 ? split_bits(bits ^ UINT64_C(1) << 63, 0x1p63)
                                : split_bits(bits, 0);
}

LM_INLINE void subtract(lumet_dtype a_type, lumet_dtype b_type, int64_t count, const void *a,
                        const void *b, double *out) {
    for (int64_t i = 0; i < count; i++) {
        split x = split_of(a_type, a, i), y = split_of(b_type, b, i);
        x = b_type == LUMET_FLOAT64 ? rounded(x) : x;
        y = a_type == LUMET_FLOAT64 ? rounded(y) : y;
        out[i] = (x.high - y.high) + (x.low - y.low);
    }
}

LM_INLINE void subtract_from(lumet_dtype a_type, lumet_dtype b_type, int64_t count, const void *a,
                             const void *b, double *out) {
    if (b_type == LUMET_INT64)
        subtract(a_type, LUMET_INT64, count, a, b, out);
    else if (b_type == LUMET_UINT64)
        subtract(a_type, LUMET_UINT64, count, a, b, out);
    else
        subtract(a_type, LUMET_FLOAT64, count, a, b, out);
}

LM_INLINE bool is_negative(lumet_dtype dtype, uint64_t bits) {
    return dtype == LUMET_INT64 && bits >> 63;
}

/* With the divisor's sign. */
static void take_remainders(lumet_dtype a_type, lumet_dtype b_type, int64_t count,
                            const uint64_t *a, const uint64_t *b, double *out) {
    for (int64_t i = 0; i < count; i++) {
        const bool a_sign = is_negative(a_type, a[i]), b_sign = is_negative(b_type, b[i]);
        const uint64_t divisor = b_sign ? -b[i] : b[i],
                       rest = divisor ? (a_sign ? -a[i] : a[i]) % divisor : 0;
        const double size = (double)(rest && a_sign != b_sign ? divisor - rest : rest);
        out[i] = !divisor ? NAN : b_sign ? -size : size;
    }
}

lm_integer_kernel PER_BUILD(lm_integers);
void PER_BUILD(lm_integers)(lm_op op, const uint8_t *dtypes, int64_t count, const void *a,
                            const void *b, double *out) {
    if (op == LM_OP_REMAINDER)
        take_remainders(dtypes[0], dtypes[1], count, a, b, out);
    else if (dtypes[0] == LUMET_INT64)
        subtract_from(LUMET_INT64, dtypes[1], count, a, b, out);
    else if (dtypes[0] == LUMET_UINT64)
        subtract_from(LUMET_UINT64, dtypes[1], count, a, b, out);
    else
        subtract_from(LUMET_FLOAT64, dtypes[1], count, a, b, out);
}
