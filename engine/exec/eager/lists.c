#include "exec/eager/lists.h"

#include "exec/eager/eager.h"
#include "graph/build.h"

#include <math.h>
#include <string.h>

bool lm_read_offsets(lm_context *context, lm_tensor *offsets, int64_t items, lm_offsets *read) {
    if (!(offsets = lm_dense(context, offsets, LUMET_INT64)))
        return false;
    *read = (lm_offsets){offsets->view.data, offsets->count - 1};
    bool are_sound = read->rows >= 0 && read->at[0] == 0 && read->at[read->rows] == items;
    for (int64_t row = 0; row < read->rows; row++)
        are_sound &= read->at[row] <= read->at[row + 1];
    return are_sound || LM_FAIL(&context->error, LUMET_ESHAPE,
                                "the offsets of lists must rise from 0 to the number of items");
}

lm_tensor *lm_ranges(lm_context *context, lm_tensor *starts, lm_tensor *lengths, int64_t step) {
    const bool has_starts = starts;
    lengths = lm_dense(context, lengths, LUMET_INT64);
    if (!lengths || (has_starts && !(starts = lm_dense(context, starts, LUMET_INT64))))
        return NULL;
    const int64_t *length = lengths->view.data;
    int64_t total = has_starts && starts->count != lengths->count ? -1 : 0;
    for (int64_t row = 0; row < lengths->count && total >= 0; row++)
        total = length[row] < 0 || length[row] > LM_MAX_COUNT - total ? -1 : total + length[row];
    if (total < 0)
        return LM_REFUSE(context, LUMET_ESHAPE, "each row needs one length, from 0 up");
    lm_tensor *ranges = lm_empty(context, LUMET_INT64, 1, &total);
    int64_t *out = ranges ? ranges->view.data : NULL;
    for (int64_t row = 0; ranges && row < lengths->count; row++) {
        const int64_t start = has_starts ? ((const int64_t *)starts->view.data)[row] : row;
        for (int64_t i = 0; i < length[row]; i++)
            *out++ = start + i * step;
    }
    return ranges;
}

/* A flag for each id in each of so many matchings. */
static uint8_t *flags_for(lm_context *context, lm_tensor **ids, int64_t matchings) {
    *ids = lm_dense(context, lm_check_positions(context, *ids, LM_MOST_SEGMENTS, LM_CLASS_IDS),
                    LUMET_INT64);
    int64_t shape[] = {1, matchings};
    for (int64_t i = 0; *ids && i < (*ids)->count; i++)
        shape[0] = lm_max(shape[0], ((const int64_t *)(*ids)->view.data)[i] + 1);
    const lm_tensor *flags = *ids ? lm_empty(context, LUMET_BOOL, 2, shape) : NULL;
    return flags ? memset(flags->view.data, 0, (size_t)flags->count) : NULL;
}

lm_tensor *lm_match_greedily(lm_context *context, lm_tensor *left, lm_tensor *right,
                             lm_tensor *allowed) {
    if (left->view.rank != 1 || !lm_same_shape(&left->view, &right->view) ||
        allowed->view.rank == 0 || allowed->dims[0] != left->count)
        return LM_REFUSE(context, LUMET_ESHAPE,
                         "shapes %s, %s and %s do not give two ids and a row for each pair",
                         LM_SHAPE_TEXT(left->view), LM_SHAPE_TEXT(right->view),
                         LM_SHAPE_TEXT(allowed->view));
    allowed = lm_dense(context, lm_cast(context, allowed, LUMET_BOOL), LUMET_BOOL);
    lm_tensor *taken =
        allowed ? lm_empty(context, LUMET_BOOL, allowed->view.rank, allowed->dims) : NULL;
    if (!taken || taken->count == 0)
        return taken;
    const int64_t width = taken->count / left->count;
    uint8_t *left_busy = flags_for(context, &left, width),
            *right_busy = left_busy ? flags_for(context, &right, width) : NULL;
    for (int64_t pair = 0; right_busy && pair < left->count; pair++) {
        uint8_t *a = left_busy + ((const int64_t *)left->view.data)[pair] * width,
                *b = right_busy + ((const int64_t *)right->view.data)[pair] * width,
                *out = (uint8_t *)taken->view.data + pair * width;
        for (int64_t i = 0; i < width; i++) {
            out[i] = ((const uint8_t *)allowed->view.data)[pair * width + i] && !a[i] && !b[i];
            a[i] |= out[i], b[i] |= out[i];
        }
    }
    return right_busy ? taken : NULL;
}

lm_tensor *lm_find_segment_extremes(lm_context *context, lm_tensor *values, lm_tensor *ids,
                                    int64_t segments, bool is_max) {
    if (values->view.rank != 2 || ids->count != values->dims[0])
        return LM_REFUSE(context, LUMET_ESHAPE, "each row of the values needs one id");
    const lumet_dtype lane = values->view.dtype == LUMET_INT64 ? LUMET_INT64 : LUMET_FLOAT64;
    const int64_t width = values->dims[1];
    values = lm_dense(context, lm_detach(context, values), lane);
    ids = lm_dense(context, lm_check_positions(context, ids, segments, LM_CLASS_IDS), LUMET_INT64);
    lm_tensor *found =
        values && ids ? lm_empty(context, LUMET_INT64, 2, (int64_t[]){segments, width}) : NULL;
    if (!found || found->count == 0)
        return found;
    int64_t *rows = memset(found->view.data, -1, (size_t)found->count * sizeof *rows);
    const int64_t *whole = values->view.data;
    const double *real = values->view.data;
    for (int64_t row = 0; row < ids->count; row++) {
        int64_t *best = rows + ((const int64_t *)ids->view.data)[row] * width;
        for (int64_t i = 0; i < width; i++) {
            const int64_t own = row * width + i, rival = lm_max(best[i], 0) * width + i,
                          low = is_max ? rival : own, high = is_max ? own : rival;
            const bool wins = lane == LUMET_INT64 ? whole[low] < whole[high]
                                                  : real[low] < real[high] || isnan(real[own]);
            best[i] = wins || best[i] < 0 ? row : best[i];
        }
    }
    return found;
}
