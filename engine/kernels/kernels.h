/* The vector kernels. Their sources are compiled once for each instruction set, and most also for
 * each lane type; an engine picks its table when it opens. All work on dense memory. */
#ifndef LM_KERNELS_H
#define LM_KERNELS_H

#include "base/threads.h"
#include "kernels/fused_loop.h"
#include "kernels/plain/histogram.h"
#include "tensor/dtype.h"
#include "tensor/layout.h"

/* Bit i of `uniform` says that in[i] is one value, standing for all. `out` may be an input. */
typedef void lm_map_kernel(int64_t count, const void *const *in, unsigned uniform, void *out,
                           const lm_ahead *ahead);

/* A float that does not fit an integer type must not be converted to it. */
typedef void lm_convert_kernel(int64_t count, const void *in, void *out);

typedef struct lm_fold_kernel {
    /* Totals are float64 for sums and products, and in the lane type for extremes. */
    void (*start)(int64_t count, void *totals);
    /* These are the sizes of an lm_block, which is slow to pass as one. */
    void (*add)(int64_t slabs, int64_t extent, int64_t inner, const void *in, void *totals,
                const lm_ahead *ahead);
} lm_fold_kernel;

typedef struct lm_reduce_kernels {
    lm_fold_kernel fold[LM_OP_MAX - LM_OP_SUM + 1];
    void (*argmin)(lm_block block, const void *in, int64_t *out);
    void (*argmax)(lm_block block, const void *in, int64_t *out);
    /* The way back: `run` copies of each of `count` values. */
    void (*repeat)(int64_t count, int64_t run, const void *in, void *out);
} lm_reduce_kernels;

/* Adds how often a comparison holds in each slab. `b` has 0, 1 or `extent` more for each. */
typedef void lm_count_kernel(int64_t slabs, int64_t extent, const void *a, const void *b,
                             int64_t b_per_slab, double *totals, const lm_ahead *ahead);

/* How many of a row's values are less than its pivot, equal to it, greater, and NaN. The first
 * three are 0 if the pivot is NaN. */
typedef struct lm_rank_count {
    int64_t below, equal, above, nans;
} lm_rank_count;

enum {
    LM_SHORTEST_RANK_COUNT = 17, /* longer than any vector */
    LM_RANK_COUNT_FETCHES = 2    /* for each LM_BYTES_PER_FETCH */
};

/* Of each of `rows` rows of `count` values, with a pivot for each. It moves `ahead` on. */
typedef void lm_rank_count_kernel(int64_t rows, int64_t count, const void *values,
                                  const void *pivots, lm_rank_count *out, lm_ahead *ahead);

/* The ends belong to it, and NaN never does. */
typedef struct lm_range {
    double low, high;
    bool whole; /* whether only whole numbers do */
} lm_range;

/* Whether all the values lie in the range, whose ends are open or within the lane type's. False,
 * too, if that type would round an end. */
typedef bool lm_within_kernel(int64_t count, const void *in, lm_range range);

/* Given the place of the first value in out[0], finds those of the next while they ascend and lie
 * close together. Gives how many places are then known. */
typedef int64_t lm_search_kernel(bool right, const void *sorted, int64_t extent, const void *values,
                                 int64_t count, int64_t *out);

/* Does what lm_argsort_block does, for as many of the first slabs as suit it. Gives how many. */
typedef int64_t lm_top_kernel(lm_block block, bool descending, const void *in, int64_t *out);

/* (rows, depth) by (depth, columns) */
typedef void lm_matmul_kernel(int64_t rows, int64_t depth, int64_t columns, const void *a,
                              const void *b, double *out);

/* Reads the lower triangle of the n by n `matrix`. `out` gets the eigenvalues in ascending order,
 * and then, if they are wanted, their vectors as rows. All are NaN if the matrix is not finite.
 * `scratch` has room for n + 2 rows. */
typedef void lm_eigh_kernel(int64_t n, bool with_vectors, const double *matrix, double *out,
                            double *scratch, lm_workers *workers);

typedef struct lm_linear_kernels {
    /* There are extent - length + 1 taps. */
    void (*correlate)(lm_block block, const void *in, const void *taps, void *out);
    lm_transposer *transpose;
} lm_linear_kernels;

/* With each value less its series' centre, adds to the totals of x and xx, and unless `y` is NULL,
 * of y, yy and xy. */
typedef void lm_moments_kernel(int64_t count, const void *x, const void *y, const double *centres,
                               double *totals, const lm_ahead *ahead);

/* Of each of `rows` rows of `count` values. */
typedef void lm_logsumexp_kernel(int64_t rows, int64_t count, const void *in, double *out);

/* For keys that have not been measured. If one lies outside the cells, or its weight is negative or
 * NaN, the number that follows the last cell stops being 0. A weight of 0 hides its keys. `reals`
 * has a bit for the rows and one for the columns, if those are really float64. */
typedef void lm_histogram_kernel(lm_histogram cells, lm_keyed_block block, unsigned reals,
                                 const lm_ahead *ahead);

/* LM_OP_DIFFERENCE or LM_OP_REMAINDER. Each operand is int64 or uint64, as `dtypes` says, or for a
 * difference float64. */
typedef void lm_integer_kernel(lm_op op, const uint8_t *dtypes, int64_t count, const void *a,
                               const void *b, double *out);

/* Integer lanes have only the kernels that choose or compare. */
typedef struct lm_lane_kernels {
    lm_map_kernel *const *map; /* by lm_op */
    const lm_reduce_kernels *reduce;
    lm_count_kernel *const *count; /* by lm_op */
    lm_rank_count_kernel *rank_count;
    lm_search_kernel *search;
    lm_within_kernel *within;
    lm_top_kernel *top;
    lm_matmul_kernel *matmul;
    const lm_linear_kernels *linear;
    lm_moments_kernel *add_moments;
    lm_logsumexp_kernel *logsumexp;
    const lm_loop_kernels *loop;
} lm_lane_kernels;

typedef struct lm_kernels {
    const char *name;
    lm_convert_kernel *const (*convert)[LM_DTYPE_COUNT]; /* [from][to] */
    lm_histogram_kernel *histogram;
    lm_integer_kernel *integers;
    lm_eigh_kernel *eigh;
    lm_lane_kernels lanes[LM_DTYPE_COUNT];
} lm_kernels;

/* A transposition only moves bits, so any dtype of a lane's size can use its kernel. */
static inline lm_transposer *lm_transposer_for(const lm_kernels *kernels, int64_t element_size) {
    return element_size < 4 ? NULL
                            : kernels->lanes[element_size == 4 ? LUMET_FLOAT32 : LUMET_FLOAT64]
                                  .linear->transpose;
}

/* Where a kernel that waits on memory should fetch to. Most processors can have only a dozen or two
 * lines on their way to the first cache, and more to the second. From Zen 5 on, the first takes
 * over a hundred, and a stop in the second only costs time. */
LM_INLINE lm_cache lm_cache_for_streams(void) {
#ifdef __x86_64__
    if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect"))
        return LM_FIRST_CACHE;
#endif
    return LM_SECOND_CACHE;
}

/* Zen 4 follows a steady stream faster by itself, and stops doing so once it is told what to fetch.
 */
LM_INLINE bool lm_streams_best_unaided(void) {
#ifdef __x86_64__
    return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f") &&
           lm_cache_for_streams() == LM_SECOND_CACHE;
#else
    return false;
#endif
}

/* The best table that this processor runs, or the one that LUMET_ISA names if it runs that. */
const lm_kernels *lm_choose_kernels(void);

#endif
