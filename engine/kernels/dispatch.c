#include "kernels/kernels.h"

#include <stdlib.h>
#include <string.h>

#define DECLARE_LANE(isa, lane)                                                                    \
    extern lm_map_kernel *const lm_map_##isa##_##lane[];                                           \
    extern const lm_reduce_kernels lm_reduce_##isa##_##lane;                                       \
    extern lm_count_kernel *const lm_count_##isa##_##lane[];                                       \
    extern lm_rank_count_kernel lm_rank_count_##isa##_##lane;                                      \
    extern lm_search_kernel lm_search_##isa##_##lane;                                              \
    extern lm_within_kernel lm_within_##isa##_##lane;                                              \
    extern lm_top_kernel lm_top_##isa##_##lane;                                                    \
    extern lm_matmul_kernel lm_matmul_##isa##_##lane;                                              \
    extern const lm_linear_kernels lm_linear_##isa##_##lane;                                       \
    extern const lm_loop_kernels lm_loop_##isa##_##lane;                                           \
    extern lm_logsumexp_kernel lm_logsumexp_##isa##_##lane;                                        \
    extern lm_moments_kernel lm_add_moments_##isa##_##lane;

#define FOR_ANY_LANE(isa, lane)                                                                    \
    lm_map_##isa##_##lane, &lm_reduce_##isa##_##lane, lm_count_##isa##_##lane,                     \
        lm_rank_count_##isa##_##lane, lm_search_##isa##_##lane, lm_within_##isa##_##lane,          \
        lm_top_##isa##_##lane

#define FOR_REAL_LANE(isa, lane)                                                                   \
    FOR_ANY_LANE(isa, lane), lm_matmul_##isa##_##lane, &lm_linear_##isa##_##lane,                  \
        lm_add_moments_##isa##_##lane, lm_logsumexp_##isa##_##lane, &lm_loop_##isa##_##lane

#define DEFINE_TABLE(isa, title)                                                                   \
    DECLARE_LANE(isa, f32)                                                                         \
    DECLARE_LANE(isa, f64)                                                                         \
    DECLARE_LANE(isa, i64)                                                                         \
    DECLARE_LANE(isa, u64)                                                                         \
    extern lm_convert_kernel *const lm_convert_##isa[LM_DTYPE_COUNT][LM_DTYPE_COUNT];              \
    extern lm_histogram_kernel lm_add_to_histogram_##isa##_i64;                                    \
    extern lm_integer_kernel lm_integers_##isa##_i64;                                              \
    extern lm_eigh_kernel lm_eigh_##isa##_f64;                                                     \
    static const lm_kernels isa = {title,                                                          \
                                   lm_convert_##isa,                                               \
                                   lm_add_to_histogram_##isa##_i64,                                \
                                   lm_integers_##isa##_i64,                                        \
                                   lm_eigh_##isa##_f64,                                            \
                                   {                                                               \
                                       [LUMET_FLOAT32] = {FOR_REAL_LANE(isa, f32)},                \
                                       [LUMET_FLOAT64] = {FOR_REAL_LANE(isa, f64)},                \
                                       [LUMET_INT64] = {FOR_ANY_LANE(isa, i64)},                   \
                                       [LUMET_UINT64] = {FOR_ANY_LANE(isa, u64)},                  \
                                   }};

#ifdef __x86_64__
DEFINE_TABLE(baseline, "baseline")
DEFINE_TABLE(avx2, "avx2")
DEFINE_TABLE(avx512, "avx512")
#else
DEFINE_TABLE(baseline, "neon")
#endif

const lm_kernels *lm_choose_kernels(void) {
    const char *wanted = getenv("LUMET_ISA");
    if (wanted && strcmp(wanted, baseline.name) == 0)
        return &baseline;
#ifdef __x86_64__
    /* Every processor with these two has F16C, which not every compiler can ask about. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return &baseline;
    const bool has_avx512 = __builtin_cpu_supports("avx512dq") &&
                            __builtin_cpu_supports("avx512bw") &&
                            __builtin_cpu_supports("avx512vl");
    return has_avx512 && !(wanted && strcmp(wanted, avx2.name) == 0) ? &avx512 : &avx2;
#else
    return &baseline;
#endif
}
