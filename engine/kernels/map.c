/* A kernel for each row of ops.def. */
#include "kernels/kernels.h"
#include "kernels/vector_math.h"

typedef vec formula(vec a, vec b, vec c);

/* An operand that is one value is read again and again from a vector of copies. */
typedef struct operand {
    const lane *at;
    int64_t step;
} operand;

LM_INLINE operand open_operand(const void *data, bool uniform, lane *copies) {
    if (!uniform)
        return (operand){data, LANES};
    v_store(copies, v_splat(*(const lane *)data));
    return (operand){copies, 0};
}

LM_INLINE vec next_vector(operand *from) {
    const vec v = v_load(from->at);
    from->at += from->step;
    return v;
}

LM_INLINE void apply(formula *value, int arity, int64_t count, const void *const *in,
                     unsigned uniform, lane *out, lm_ahead ahead) {
    enum { LINE = 64 / sizeof(lane) };
    lane copies[3][LANES];
    operand a = open_operand(in[0], uniform & 1, copies[0]);
    operand b = arity > 1 ? open_operand(in[1], uniform & 2, copies[1]) : a;
    operand c = arity > 2 ? open_operand(in[2], uniform & 4, copies[2]) : a;
    for (; count >= LINE; count -= LINE) {
        lm_fetch_some(&ahead);
        for (int i = 0; i < LINE; i += LANES, out += LANES)
            v_store(out, value(next_vector(&a), next_vector(&b), next_vector(&c)));
    }
    for (; count >= LANES; count -= LANES, out += LANES)
        v_store(out, value(next_vector(&a), next_vector(&b), next_vector(&c)));
    if (count >
        0) /* the same code as for whole vectors, so a value never depends on its position */
        v_store_some(
            out,
            value(v_load_some(a.at, count), v_load_some(b.at, count), v_load_some(c.at, count)),
            count);
}

#ifdef REAL_LANE
#define IF_MATH(...) __VA_ARGS__
#else
#define IF_MATH(...)
#endif
#define IF_INNER IF_MATH
#define IF_CHOICE(...) __VA_ARGS__
#define IF_TEST IF_CHOICE
#define IF_LOGIC IF_CHOICE

#define OP(name, arity, kind, value, ...)                                                          \
    IF_##kind(                                                                                     \
        LM_INLINE vec value_##name(vec a, vec b LM_UNUSED, vec c LM_UNUSED) {                      \
            return value;                                                                          \
        } static void map_##name(int64_t count, const void *const *in, unsigned uniform,           \
                                 void *out, const lm_ahead *ahead) {                               \
            apply(value_##name, arity, count, in, uniform, out, *ahead);                           \
        })
#include "ops/ops.def"

lm_map_kernel *const PER_BUILD(lm_map)[LM_MAP_COUNT] = {
#define OP(name, arity, kind, ...) IF_##kind([LM_OP_##name] = map_##name, )
#include "ops/ops.def"
};
