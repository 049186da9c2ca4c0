/* Counting, for each point of the plane, the points that lie below it and to its left. */
#ifndef LM_DOMINANCE_H
#define LM_DOMINANCE_H

#include "base/compiler.h"

typedef struct lm_ranked_points {
    int64_t count;
    const double *x_ranks, *y_ranks; /* as lm_rank_block gives them */
    const double *weights;           /* or NULL, for 1 each */
} lm_ranked_points;

/* Takes n log n steps. `links` has room for twice the points, and `tree` and `out` for as many. */
void lm_count_dominated_block(lm_ranked_points points, int64_t *links, double *tree, double *out);

#endif
