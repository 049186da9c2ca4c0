/* Edit distances between rows. They have no gradient, and are computed as they are built. */
#include "exec/eager/eager.h"

#include "graph/build.h"
#include "kernels/plain/edit_distance.h"

#include <string.h>

/* One pair of rows cannot be interrupted, and a pair this large takes most of a minute. */
static const double most_cells = 0x1p40;

typedef struct sequences {
    const lm_tensor *tokens, *mask; /* dense; tokens are equal where their 64 bits are */
    uint64_t *row;                  /* the tokens of one row that count */
    int64_t width;
} sequences;

static bool read_sequences(lm_context *context, lm_tensor *x, lm_tensor *mask, lumet_dtype dtype,
                           sequences *out) {
    if (mask && !lm_same_shape(&mask->view, &x->view))
        return LM_FAIL(&context->error, LUMET_ESHAPE,
                       "a mask of shape %s does not fit sequences of shape %s",
                       LM_SHAPE_TEXT(mask->view), LM_SHAPE_TEXT(x->view));
    out->width = x->dims[x->view.rank - 1];
    x = lm_detach(context, x);
    if (lm_is_float(dtype)) /* -0 + 0 is 0 */
        x = LM_MAP(context, add, x, lm_number(context, 0));
    out->tokens = lm_dense(context, x,
                           lm_is_float(dtype)      ? LUMET_FLOAT64
                           : dtype == LUMET_UINT64 ? LUMET_UINT64
                                                   : LUMET_INT64);
    out->mask = mask ? lm_dense(context, lm_cast(context, mask, LUMET_BOOL), LUMET_BOOL) : NULL;
    const lm_tensor *row = lm_empty(context, LUMET_UINT64, 1, &out->width);
    out->row = row ? (uint64_t *)row->view.data : NULL;
    return out->tokens && (out->mask || !mask) && row;
}

static int64_t load_row(const sequences *from, int64_t row) {
    const char *tokens = from->tokens->view.data;
    const uint8_t *mask = from->mask ? from->mask->view.data : NULL;
    int64_t count = 0;
    for (int64_t i = row * from->width; i < (row + 1) * from->width; i++)
        if (!mask || mask[i])
            memcpy(&from->row[count++], tokens + (size_t)i * sizeof(uint64_t), sizeof(uint64_t));
    return count;
}

lm_tensor *lm_edit_distance(lm_context *context, lm_tensor *a, lm_tensor *b, lm_tensor *a_mask,
                            lm_tensor *b_mask) {
    const int last = a->view.rank - 1;
    if (last < 0 || b->view.rank != a->view.rank ||
        memcmp(a->dims, b->dims, (size_t)last * sizeof(int64_t)) != 0)
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "sequences lie along the last axis, and shapes %s and %s may differ only "
                         "there",
                         LM_SHAPE_TEXT(a->view), LM_SHAPE_TEXT(b->view));
    if ((double)a->dims[last] * (double)b->dims[last] > most_cells)
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "shapes %s and %s are too long: the two lengths may multiply to 2^40 at "
                         "most; split the sequences",
                         LM_SHAPE_TEXT(a->view), LM_SHAPE_TEXT(b->view));
    const lumet_dtype dtype = lm_comparing_dtype(context, a, b);
    sequences first, second;
    if (!read_sequences(context, a, a_mask, dtype, &first) ||
        !read_sequences(context, b, b_mask, dtype, &second))
        return NULL;
    lm_tensor *slopes = lm_empty(context, LUMET_INT8, 1, &second.width),
              *distances = lm_empty(context, LUMET_INT64, last, a->dims);
    if (!slopes || !distances)
        return NULL;
    for (int64_t row = 0; row < distances->count; row++)
        ((int64_t *)distances->view.data)[row] =
            lm_edit_distance_block(first.row, load_row(&first, row), second.row,
                                   load_row(&second, row), (int8_t *)slopes->view.data);
    return distances;
}
