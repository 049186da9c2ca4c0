/* A conversion from every dtype to every other, as plain loops for the compiler to vectorise. */
#include "kernels/simd/vector.h"
#include "tensor/half.h"

/* Vector units before AVX-512 cannot convert 64-bit integers. So each half goes into the low bits
 * of a double, whose offset is then taken away; only the last addition rounds. */
LM_INLINE double join_halves(uint64_t bits, double offset) {
    const uint64_t high_bits = bits >> 32 | UINT64_C(0x453) << 52;
    const uint64_t low_bits = (bits & UINT32_MAX) | UINT64_C(0x433) << 52;
    double high, low;
    memcpy(&high, &high_bits, sizeof high);
    memcpy(&low, &low_bits, sizeof low);
    return (high - (0x1p84 + 0x1p52 + offset)) + low;
}

LM_INLINE double double_of_int64(int64_t x) {
    return join_halves((uint64_t)x ^ UINT64_C(1) << 63, 0x1p63);
}
LM_INLINE double double_of_uint64(uint64_t x) {
    return join_halves(x, 0);
}
LM_INLINE double double_of_other(double x) {
    return x;
}

#define SAME(x) (x)
#define TRUTH(x) ((x) != 0)
#define DOUBLE(x)                                                                                  \
    _Generic(x, int64_t                                                                            \
             : double_of_int64, uint64_t                                                           \
             : double_of_uint64, default                                                           \
             : double_of_other)(x)
#define TO_FLOAT16(x) lm_narrow_float16(DOUBLE(x))
#define TO_BFLOAT16(x) lm_narrow_bfloat16(DOUBLE(x))

/* name, C type, and how its value is read */
/* clang-format off */
#define EACH_SOURCE(X)                                                                             \
    X(BOOL, uint8_t, TRUTH)                                                                        \
    X(INT8, int8_t, SAME)                                                                          \
    X(INT16, int16_t, SAME)                                                                        \
    X(INT32, int32_t, SAME)                                                                        \
    X(INT64, int64_t, SAME)                                                                        \
    X(UINT8, uint8_t, SAME)                                                                        \
    X(UINT16, uint16_t, SAME)                                                                      \
    X(UINT32, uint32_t, SAME)                                                                      \
    X(UINT64, uint64_t, SAME)                                                                      \
    X(FLOAT16, uint16_t, lm_widen_float16)                                                         \
    X(BFLOAT16, uint16_t, lm_widen_bfloat16)                                                       \
    X(FLOAT32, float, SAME)                                                                        \
    X(FLOAT64, double, SAME)
/* clang-format on */

/* name, C type, and how a value is written */
/* clang-format off */
#define EACH_TARGET(X, ...)                                                                        \
    X(BOOL, uint8_t, TRUTH, __VA_ARGS__)                                                           \
    X(INT8, int8_t, SAME, __VA_ARGS__)                                                             \
    X(INT16, int16_t, SAME, __VA_ARGS__)                                                           \
    X(INT32, int32_t, SAME, __VA_ARGS__)                                                           \
    X(INT64, int64_t, SAME, __VA_ARGS__)                                                           \
    X(UINT8, uint8_t, SAME, __VA_ARGS__)                                                           \
    X(UINT16, uint16_t, SAME, __VA_ARGS__)                                                         \
    X(UINT32, uint32_t, SAME, __VA_ARGS__)                                                         \
    X(UINT64, uint64_t, SAME, __VA_ARGS__)                                                         \
    X(FLOAT16, uint16_t, TO_FLOAT16, __VA_ARGS__)                                                  \
    X(BFLOAT16, uint16_t, TO_BFLOAT16, __VA_ARGS__)                                                \
    X(FLOAT32, float, SAME, __VA_ARGS__)                                                           \
    X(FLOAT64, double, DOUBLE, __VA_ARGS__)
/* clang-format on */

/* Where the processor can widen float16 itself, this does all but the last few. Gives how many. */
LM_INLINE int64_t widen_float16(int64_t count LM_UNUSED, const uint16_t *in LM_UNUSED,
                                float *out LM_UNUSED) {
    int64_t done = 0;
#ifdef WIDENS_FLOAT16
    for (; done + LANES <= count; done += LANES)
        v_store(out + done, v_load_float16(in + done));
#endif
    return done;
}

#define DEFINE_KERNEL(to, to_type, write, from, from_type, read)                                   \
    static void convert_##from##_##to(int64_t count, const void *restrict in,                      \
                                      void *restrict out) {                                        \
        const bool widens = LUMET_##from == LUMET_FLOAT16 && LUMET_##to == LUMET_FLOAT32;          \
        for (int64_t i = widens ? widen_float16(count, in, out) : 0; i < count; i++)               \
            ((to_type *)out)[i] = (to_type)write(read(((const from_type *)in)[i]));                \
    }
#define DEFINE_ROW(from, from_type, read) EACH_TARGET(DEFINE_KERNEL, from, from_type, read)
EACH_SOURCE(DEFINE_ROW)

#define ENTRY(to, to_type, write, from) [LUMET_##to] = convert_##from##_##to,
#define ROW(from, from_type, read) [LUMET_##from] = {EACH_TARGET(ENTRY, from)},
#define TABLE_EXPANDED(isa) lm_convert_##isa
#define TABLE(isa) TABLE_EXPANDED(isa)

lm_convert_kernel *const TABLE(LM_ISA)[LM_DTYPE_COUNT][LM_DTYPE_COUNT] = {EACH_SOURCE(ROW)};
