/* Walking strided memory in C order. */
#ifndef LM_LAYOUT_H
#define LM_LAYOUT_H

#include "tensor/shape.h"

/* A view's shape and strides with every axis merged that can be, innermost first. It always has
 * two axes or more, so that loops can move a whole plane at a time. */
typedef struct lm_layout {
    int rank;
    int64_t sizes[LUMET_MAX_RANK], strides[LUMET_MAX_RANK];
} lm_layout;

void lm_layout_init(lm_layout *layout, int rank, const int64_t *sizes, const int64_t *strides);

bool lm_same_layout(const lm_layout *a, const lm_layout *b);

/* Whether the elements lie one after another in C order. */
bool lm_is_dense(const lumet_view *view);

/* Whether every element is the same one in memory. */
bool lm_is_uniform(const lumet_view *view);

/* Where the element at `position` in C order is. */
void *lm_element(const lumet_view *view, int64_t position);

typedef enum lm_transfer {
    LM_GATHER,     /* strided to dense */
    LM_SCATTER,    /* dense to strided */
    LM_SCATTER_ADD /* the same, adding; the elements are float32 or float64 */
} lm_transfer;

/* Writes `runs` runs of `length`, where element i of run r is at in[r + i * stride]. It gives
 * false, having done nothing, for sizes that it does not suit. */
typedef bool lm_transposer(int64_t runs, int64_t length, int64_t stride, const void *in, void *out);

/* Like lm_move with LM_GATHER. `transpose` may be NULL. */
void lm_gather_with(lm_transposer *transpose, const lm_layout *layout, int64_t element_size,
                    const void *strided, int64_t start, int64_t count, void *dense);

/* Moves the `count` elements from position `start` of the strided array, to or from `dense`. */
void lm_move(lm_transfer transfer, const lm_layout *layout, int64_t element_size, void *strided,
             int64_t start, int64_t count, void *dense);

#endif
