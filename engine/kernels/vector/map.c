/* A kernel for each row of ops.def. */
#include "kernels/simd/formulas.h"

enum { STRIDE = LM_BYTES_PER_FETCH / sizeof(lane) };

/* An operand that is one value is read again and again from a stride of copies. */
typedef struct operand {
    const lane *at;
    int64_t step;
} operand;

LM_INLINE operand open_operand(const void *data, bool uniform, lane *copies) {
    if (!uniform)
        return (operand){data, STRIDE};
    for (int i = 0; i < STRIDE; i += LANES)
        v_store(copies + i, v_splat(*(const lane *)data));
    return (operand){copies, 0};
}

LM_INLINE void apply(formula *value, int arity, int64_t count, const void *const *in,
                     unsigned uniform, lane *out, const lm_ahead *given) {
    lm_ahead ahead = lm_copy_ahead(given);
    _Alignas(vec) lane copies[3][STRIDE];
    operand a = open_operand(in[0], uniform & 1, copies[0]);
    operand b = arity > 1 ? open_operand(in[1], uniform & 2, copies[1]) : a;
    operand c = arity > 2 ? open_operand(in[2], uniform & 4, copies[2]) : a;
    for (; count >= STRIDE; count -= STRIDE, out += STRIDE) {
        lm_fetch_some(LM_FIRST_CACHE, &ahead);
#pragma GCC unroll 4
        for (int i = 0; i < STRIDE; i += LANES)
            v_store(out + i, value(v_load(a.at + i), v_load(b.at + i), v_load(c.at + i), NULL));
        a.at += a.step, b.at += b.step, c.at += c.step;
    }
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        v_store(out + i, value(v_load(a.at + i), v_load(b.at + i), v_load(c.at + i), NULL));
    const int64_t rest = count - i; /* the same code again, so no value depends on its position */
    if (rest > 0)
        v_store_some(out + i,
                     value(v_load_some(a.at + i, rest), v_load_some(b.at + i, rest),
                           v_load_some(c.at + i, rest), NULL),
                     rest);
}

#define OP(name, arity, kind, ...)                                                                 \
    IF_##kind(static void map_##name(int64_t count, const void *const *in, unsigned uniform,       \
                                     void *out, const lm_ahead *ahead) {                           \
        apply(value_##name, arity, count, in, uniform, out, ahead);                                \
    })
#include "ops/ops.def"

lm_map_kernel *const PER_BUILD(lm_map)[LM_MAP_COUNT] = {
#define OP(name, arity, kind, ...) IF_##kind([LM_OP_##name] = map_##name, )
#include "ops/ops.def"
};
