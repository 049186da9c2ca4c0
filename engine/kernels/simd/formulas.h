/* Each row of ops.def as a function of vectors: value_NAME, and for a test also holds_NAME. */
#ifndef LM_FORMULAS_H
#define LM_FORMULAS_H

#include "kernels/simd/comparison.h"
#include "kernels/simd/vector_math.h"

typedef vec formula(vec a, vec b, vec c, slow_path_flags *flags);
typedef comparison test(vec a, vec b);

/* IF_##kind keeps what this build's lanes can compute, and IF_##kind##_IS_TEST the tests. */
#ifdef REAL_LANE
#define IF_MATH(...) __VA_ARGS__
#else
#define IF_MATH(...)
#endif
#define IF_INNER IF_MATH
#define IF_CHOICE(...) __VA_ARGS__
#define IF_TEST IF_CHOICE
#define IF_LOGIC IF_CHOICE

#define IF_TEST_IS_TEST(...) __VA_ARGS__
#define IF_MATH_IS_TEST(...)
#define IF_INNER_IS_TEST(...)
#define IF_CHOICE_IS_TEST(...)
#define IF_LOGIC_IS_TEST(...)

#define OP(name, arity, kind, value, ...)                                                          \
    IF_##kind(LM_INLINE vec value_##name(vec a, vec b LM_UNUSED, vec c LM_UNUSED,                  \
                                         slow_path_flags *flags LM_UNUSED) { return value; })
#include "ops/ops.def"

#define v_one_if(condition) (condition)
#define OP(name, arity, kind, value, ...)                                                          \
    IF_##kind##_IS_TEST(LM_INLINE comparison holds_##name(vec a, vec b LM_UNUSED) { return value; })
#include "ops/ops.def"
#undef v_one_if

#endif
