/* Checks of a tensor's values. */
#include "exec/eager/eager.h"

#include "graph/build.h"
#include "graph/rewrites.h"

#include <inttypes.h>
#include <math.h>

/* With more, a check is better fused with the other work on those values. */
enum { MOST_LOOKED_AT = 1 << 14 };

static bool is_exact_in_float32(double end) {
    return isinf(end) || (fabs(end) <= 0x1p62 && (float)end == end);
}

/* Whole numbers are finite. */
static bool look(const lm_context *context, const lm_tensor *x, lm_range range) {
    if (range.whole)
        range.low = fmax(range.low, -0x1p62), range.high = fmin(range.high, 0x1p62);
    const bool fits_lane = is_exact_in_float32(range.low) && is_exact_in_float32(range.high) &&
                           x->view.dtype != LUMET_UINT64;
    const lumet_dtype lane = fits_lane ? lm_lane(x->view.dtype) : LUMET_FLOAT64;
    lm_within_kernel *within = context->kernels->lanes[lane].within;
    if (x->view.dtype == lane && lm_is_dense(&x->view))
        return within(x->count, x->view.data, range);
    enum { BLOCK = 512 };
    double block[BLOCK];
    for (int64_t done = 0; done < x->count; done += BLOCK) {
        const int64_t count = lm_min(x->count - done, BLOCK);
        lm_read(context->kernels, &x->view, done, count, lane, block);
        if (!within(count, block, range))
            return false;
    }
    return true;
}

bool lm_is_seen_within(lm_context *context, lm_tensor *x, lm_range range, bool now) {
    if (x->classes != 0 && range.low <= 0 && range.high >= x->classes - 1)
        return true;
    const bool is_cheap =
        x->view.data && x->count <= MOST_LOOKED_AT && LM_IS_ON(context, quick_checks);
    now &= !context->lowering.is_on || x->view.data;
    if (!(now || is_cheap) || !lm_compute(context, x) || !look(context, x, range))
        return false;
    if (range.whole && range.low == 0 && range.high >= 0 && range.high < UINT32_MAX)
        x->classes = (uint32_t)range.high + 1;
    return true;
}

static lm_tensor *both(lm_context *context, bool has_first, lm_tensor *first, lm_tensor *second) {
    return has_first ? LM_MAP(context, logical_and, first, second) : second;
}

/* A plain number would be rounded to a float32 operand's precision. */
static lm_tensor *end_of(lm_context *context, double end) {
    lm_tensor *number = lm_number(context, end);
    return is_exact_in_float32(end) ? number : lm_cast(context, number, LUMET_FLOAT64);
}

lm_tensor *lm_within(lm_context *context, lm_tensor *x, lm_range range) {
    const bool has_low = range.low > -INFINITY, has_high = range.high < INFINITY,
               is_whole = range.whole && lm_is_float(x->view.dtype);
    lm_tensor *mask = has_low ? LM_MAP(context, ge, x, end_of(context, range.low)) : NULL;
    if (has_high)
        mask = both(context, has_low, mask, LM_MAP(context, le, x, end_of(context, range.high)));
    if (!is_whole)
        return has_low || has_high ? mask : LM_MAP(context, eq, x, x);
    if (!has_low || !has_high)
        mask = both(context, has_low || has_high, mask, LM_MAP(context, isfinite, x));
    return LM_MAP(context, logical_and, mask, LM_MAP(context, eq, x, LM_MAP(context, floor, x)));
}

lm_tensor *lm_check_positions(lm_context *context, lm_tensor *given, int64_t extent,
                              lm_position_kind kind) {
    extent = lm_max(extent, 0);
    const int64_t lowest = kind == LM_POSITIONS ? -extent : 0;
    const lm_range range = {(double)lowest, (double)extent - 1, true};
    lm_tensor *x = lm_detach(context, given);
    if (x && lm_is_left_to_host(context, x))
        return x;
    if (!x || !lm_compute(context, x))
        return NULL;
    if (lm_is_seen_within(context, x, range, true))
        return x;
    lm_tensor *first =
        lm_find_extreme(context, LM_OP_ARGMIN,
                        lm_reshape(context, lm_within(context, x, range), 1, &x->count), 0, false);
    if (!lm_compute(context, first))
        return NULL;
    const int64_t bad = (int64_t)lm_read_real(context, first, 0);
    const bool large =
        extent == LM_MOST_SEGMENTS && lm_read_real(context, x, bad) >= (double)extent;
    return LM_REFUSE(
        context, LUMET_EVALUE, "%s %s%s is not a whole number from %" PRId64 " to %" PRId64 "%s",
        kind == LM_POSITIONS ? "position" : "class id",
        lm_describe_element(context->kernels, &x->view, bad).text,
        lm_describe_place(context, x, bad).text, lowest, extent - 1,
        large ? "; renumber large ids first, with ids:unique():searchsorted(ids)" : "");
}

static bool check_fits(lm_context *context, lm_tensor *x, lumet_dtype dtype) {
    const lumet_dtype from = x->view.dtype;
    if (x->count == 0 || lm_is_left_to_host(context, x) ||
        (!lm_is_float(from) && lm_common_dtype(from, dtype) == dtype))
        return true;
    const lm_request ends[] = {{lm_reduce(context, LM_OP_MIN, x, lm_all_axes(x), false), NULL},
                               {lm_reduce(context, LM_OP_MAX, x, lm_all_axes(x), false), NULL}};
    if (!lm_evaluate(context, ends, 2))
        return false;
    for (int i = 0; i < 2; i++) {
        const lm_tensor *end = ends[i].tensor;
        const double value = trunc(lm_read_real(context, end, 0));
        const bool fits =
            from == LUMET_UINT64 && dtype == LUMET_INT64
                ? *(const uint64_t *)end->view.data <= INT64_MAX
                : value >= lm_dtypes[dtype].lowest && value < lm_dtypes[dtype].past_highest;
        if (!fits)
            return LM_FAIL(&context->error, LUMET_EVALUE,
                           "%s does not fit in %s; clip the values first, or use a wider dtype",
                           lm_describe_element(context->kernels, &end->view, 0).text,
                           lm_dtypes[dtype].name);
    }
    return true;
}

lm_tensor *lm_checked_cast(lm_context *context, lm_tensor *x, lumet_dtype dtype) {
    const bool may_not_fit = x && !lm_is_float(dtype) && dtype != LUMET_BOOL;
    return may_not_fit && !check_fits(context, x, dtype) ? NULL : lm_cast(context, x, dtype);
}

/* A few bin edges are not worth making nodes for. */
static bool rises_plainly(const lm_context *context, const lm_tensor *x) {
    enum { FEW = 128 };
    double values[FEW];
    bool rises = x->count <= FEW;
    if (rises)
        lm_read(context->kernels, &x->view, 0, x->count, LUMET_FLOAT64, values);
    for (int64_t i = 1; rises && i < x->count; i++)
        rises = values[i - 1] < values[i];
    return rises;
}

bool lm_check_ascending(lm_context *context, lm_tensor *x) {
    if (x->ascends || x->recipe.op == LM_OP_SORT || x->view.rank != 1 || x->count < 2 ||
        lm_is_left_to_host(context, x))
        return true;
    if (!lm_compute(context, x))
        return false;
    if (rises_plainly(context, x))
        return x->ascends = true;
    lm_tensor *earlier = lm_slice(context, x, 0, 0, x->count - 1),
              *later = lm_slice(context, x, 0, 1, x->count - 1);
    const lm_request counts[] = {
        {lm_reduce(context, LM_OP_SUM, LM_MAP(context, le, earlier, later), 1, false), NULL},
        {lm_reduce(context, LM_OP_SUM, LM_MAP(context, isnan, later), 1, false), NULL}};
    if (!lm_evaluate(context, counts, LM_LENGTH(counts)))
        return false;
    x->ascends =
        lm_read_real(context, counts[0].tensor, 0) + lm_read_real(context, counts[1].tensor, 0) ==
        (double)(x->count - 1);
    return x->ascends ||
           LM_FAIL(&context->error, LUMET_EVALUE,
                   "the values to search in must ascend, with any NaN last; sort them first");
}
