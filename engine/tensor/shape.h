/* Shapes, and how they are written in messages. */
#ifndef LM_SHAPE_H
#define LM_SHAPE_H

#include "base/compiler.h"
#include "lumet_types.h"

/* No tensor has more elements than this, so sizes in bytes and positions cannot overflow. */
#define LM_MAX_COUNT (INT64_C(1) << 48)

typedef struct lm_shape {
    int rank;
    int64_t sizes[LUMET_MAX_RANK];
} lm_shape;

typedef struct lm_shape_text {
    char text[LUMET_MAX_RANK * 22 + 3];
} lm_shape_text;

/* The product of sizes[first] to sizes[past - 1]. */
static inline int64_t lm_product(const int64_t *sizes, int first, int past) {
    int64_t product = 1;
    for (int axis = first; axis < past; axis++)
        product *= sizes[axis];
    return product;
}

/* The number of elements, or -1 if a size is negative or the sizes are too great. */
int64_t lm_checked_count(int rank, const int64_t *sizes);

lm_shape lm_shape_of(const lumet_view *view);
bool lm_same_shape(const lumet_view *a, const lumet_view *b);
void lm_dense_strides(int rank, const int64_t *sizes, int64_t *strides);

/* "(3, 1)". The text lasts to the end of the calling expression. */
lm_shape_text lm_describe_shape(int rank, const int64_t *sizes);
#define LM_SHAPE_TEXT(view) lm_describe_shape((view).rank, (view).shape).text

#endif
