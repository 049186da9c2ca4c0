#include "graph/ranges.h"

#include "graph/build.h"
#include "graph/evaluate.h"
#include "graph/read.h"

#include <math.h>

/* With more, a check is better fused with the other work on those values. */
enum { MOST_LOOKED_AT = 1 << 14 };

static bool is_usable(double bound, double open_end) {
    return bound == open_end || fabs(bound) <= 0x1p62;
}

static bool looks_within(lm_context *context, lm_tensor *x, lm_range range) {
    const lumet_dtype lane = lm_lane(x->view.dtype);
    if (!x->view.data || x->count > MOST_LOOKED_AT || lane == LUMET_UINT64 ||
        !is_usable(range.low, -INFINITY) || !is_usable(range.high, INFINITY) ||
        !lm_readable(context, x) || !(x = lm_dense(context, x, lane)))
        return false;
    return context->kernels->lanes[lane].within(x->count, x->view.data, range);
}

static bool is_known_within(const lm_tensor *x, lm_range range) {
    return x->classes != 0 && range.low <= 0 && range.high >= x->classes - 1;
}

static bool remember(lm_tensor *x, lm_range range, bool is_within) {
    if (is_within && range.whole && range.low == 0 && range.high >= 0 && range.high < UINT32_MAX)
        x->classes = (uint32_t)range.high + 1;
    return is_within;
}

bool lm_is_plainly_within(lm_context *context, lm_tensor *x, lm_range range) {
    return is_known_within(x, range) || remember(x, range, looks_within(context, x, range));
}

static bool holds_everywhere(lm_context *context, lm_tensor *const *tests, size_t count) {
    lm_request counts[3];
    for (size_t i = 0; i < count; i++)
        counts[i] =
            (lm_request){lm_reduce(context, LM_OP_SUM, tests[i], lm_all_axes(tests[i]), false)};
    bool holds = lm_evaluate(context, counts, count);
    for (size_t i = 0; holds && i < count; i++)
        holds = lm_read_real(context, counts[i].tensor, 0) == (double)tests[i]->count;
    return holds;
}

static bool pass_finds_ids(lm_context *context, lm_tensor *ids, int64_t classes) {
    const bool is_real = lm_is_float(ids->view.dtype);
    lm_tensor *const tests[] = {
        LM_MAP(context, ge, ids, lm_integer(context, 0)),
        LM_MAP(context, lt, ids, lm_cast(context, lm_integer(context, classes), LUMET_INT64)),
        is_real ? LM_MAP(context, eq, ids, LM_MAP(context, floor, ids)) : NULL};
    return holds_everywhere(context, tests, 2 + is_real);
}

bool lm_are_class_ids(lm_context *context, lm_tensor *x, int64_t classes) {
    const lm_range ids = {0, (double)classes - 1, true};
    return lm_is_plainly_within(context, x, ids) ||
           (x->count > MOST_LOOKED_AT && remember(x, ids, pass_finds_ids(context, x, classes)));
}

int64_t lm_score_count(const lm_tensor *labels, const lm_tensor *scores) {
    const int rank = labels->view.rank;
    const bool pair_up =
        scores->view.rank == rank + 1 && scores->dims[rank] > 1 &&
        lm_same_shape(&labels->view, &(lumet_view){.rank = rank, .shape = scores->dims});
    return pair_up ? scores->dims[rank] : 0;
}

int64_t lm_plain_score_count(lm_context *context, lm_tensor *labels, const lm_tensor *scores) {
    const int64_t classes = lm_score_count(labels, scores);
    const lm_range ids = {0, (double)classes - 1, true};
    return classes > 0 && lm_is_plainly_within(context, labels, ids) ? classes : 0;
}
