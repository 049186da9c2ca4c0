/* What lua/lumet/runtime/gradients.lua and nan_tracing.lua need from the core. */
#include "bind/metrics/instance.h"

#include "autodiff/gradient.h"
#include "exec/extended.h"
#include "exec/nan_tracing.h"
#include "graph/build.h"
#include "graph/history.h"
#include "graph/read.h"
#include "state/batch.h"

enum { MOST_SOURCES = 64 };

static int watch(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1);
    return lm_push_tensor(
        call, lm_watch(call->context, x->weak ? lm_cast(call->context, x, LUMET_FLOAT64) : x));
}

/* core.is_tracked(x) */
static int is_tracked(lm_call *call) {
    lua_pushboolean(call->L, lm_is_tracked(call->context, lm_tensor_argument(call, 1)));
    return 1;
}

/* core.times(a, b), in which an exact zero beats NaN. */
static int times(lm_call *call) {
    lm_tensor *a = lm_tensor_argument(call, 1), *b = lm_tensor_argument(call, 2);
    return lm_push_tensor(call, LM_MAP(call->context, times, a, b));
}

/* core.confine(x, bound): a tensor of floats, clipped to a positive number and its negative. */
static int confine(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1), *bound = lm_tensor_argument(call, 2);
    return lm_push_result(call, LM_MAP(call->context, confine, x, bound));
}

/* core.backward(output, seed, again, source...): a gradient or nil for each source. */
static int backward(lm_call *call) {
    call->name = NULL;
    lm_tensor *sources[MOST_SOURCES], *gradients[MOST_SOURCES];
    const int count = lua_gettop(call->L) - 3;
    if (count > MOST_SOURCES || !lua_checkstack(call->L, count + LUA_MINSTACK))
        lm_raise(call, LUMET_EUSAGE, "ask for at most %d gradients at once", MOST_SOURCES);
    for (int i = 0; i < count; i++)
        sources[i] = lm_tensor_argument(call, i + 4);
    lm_tensor *output = lm_tensor_argument(call, 1), *seed = lm_tensor_argument(call, 2);
    if (!lm_same_shape(&output->view, &seed->view))
        lm_raise(call, LUMET_ESHAPE, "the cotangent has shape %s, but the values have shape %s",
                 LM_SHAPE_TEXT(seed->view), LM_SHAPE_TEXT(output->view));
    lm_check(call, lm_backward(call->context, output, seed, lua_toboolean(call->L, 3),
                               (size_t)count, sources, gradients));
    for (int i = 0; i < count; i++) {
        if (gradients[i])
            lm_push_tensor(call, gradients[i]);
        else
            lua_pushnil(call->L);
    }
    return count;
}

/* core.jacobian_diagonal(gradient, source) */
static int jacobian_diagonal(lm_call *call) {
    call->name = NULL;
    lm_tensor *gradient = lm_tensor_argument(call, 1), *source = lm_tensor_argument(call, 2);
    return lm_push_tensor(call, lm_jacobian_diagonal(call->context, gradient, source));
}

/* Replaces values that overflowed only on the way, and corrects the count of finite ones. */
static bool mend_delivery(lm_context *context, lm_deferred *deferred) {
    lm_tensor *x = deferred->needs[0], *finite = deferred->needs[1], *elements = NULL;
    if (lm_read_real(context, finite, 0) < (double)x->count &&
        !lm_recompute(context, x, LM_MAY_OVERFLOW, &elements))
        return false;
    if (!elements)
        return true;
    const lm_tensor *wide = lm_empty(context, LUMET_FLOAT64, x->view.rank, x->dims);
    for (int64_t i = 0; wide && i < x->count; i++)
        ((double *)wide->view.data)[i] = (double)lm_extended_in(context, x, elements, i);
    lm_tensor *mended = wide ? lm_copy(context, &wide->view, x->view.dtype) : NULL;
    if (!lm_evaluate(context, &(lm_request){mended, deferred->into}, 1))
        return false;
    *(double *)finite->view.data = 0;
    for (int64_t i = 0; i < x->count; i++)
        *(double *)finite->view.data += isfinite(lm_read_real(context, mended, i)) != 0;
    if (x->view.data)
        lm_node_replace_value(context, x, mended);
    return true;
}

/* core.deliver(x, into): writes x to a host's lumet_view, or with `into` nil gives it a value that
 * outlasts the batch. Both wait for the batch's end. Gives x with no gradient, and how many of its
 * values are finite. */
static int deliver(lm_call *call) {
    static const lm_deferred_type writing = {.prepare = mend_delivery};
    lm_context *context = call->context;
    call->name = NULL;
    const lumet_view *into = lua_islightuserdata(call->L, 2) ? lua_touserdata(call->L, 2) : NULL;
    lm_tensor *x = lm_detach(context, lm_tensor_argument(call, 1));
    lm_check(call, x);
    lm_insist_on_history(x);
    if (into && !lm_same_shape(into, &x->view))
        lm_raise(call, LUMET_EUSAGE, "the buffer for a derivative has shape %s, but its input %s",
                 LM_SHAPE_TEXT(*into), LM_SHAPE_TEXT(x->view));
    lm_tensor *finite =
        lm_reduce(context, LM_OP_SUM, LM_MAP(context, isfinite, lm_before_transposing(x)),
                  lm_all_axes(x), false);
    lm_check(call, finite && lm_batch_defer(context, (lm_deferred){&writing, {x, finite}, into}) &&
                       (into || lm_keep(context, x)));
    lm_push_tensor(call, x);
    lm_move_out_of_arena(call, lua_gettop(call->L));
    return 1 + lm_push_tensor(call, finite);
}

static bool divide_contribution(lm_context *context, lm_deferred *deferred) {
    lm_tensor *total = deferred->needs[0], *weight = deferred->needs[1], *elements;
    const double divisor = lm_read_real(context, weight, 0);
    if (!lm_recompute(context, total, lm_range_risk_of(lm_read_real(context, total, 0), divisor),
                      &elements))
        return false;
    deferred->holds[0]->cell.real =
        divisor == 0 ? 0 : (double)lm_divide(lm_extended_in(context, total, elements, 0), divisor);
    return true;
}

/* core.deliver_mean(total, weight). A node for their quotient would hold a gradient back for a
 * second pass. */
static int deliver_mean(lm_call *call) {
    static const lm_deferred_type dividing = {.prepare = divide_contribution};
    lm_tensor *total = lm_tensor_argument(call, 1), *weight = lm_tensor_argument(call, 2),
              *mean = lm_empty(call->context, LUMET_FLOAT64, 0, NULL);
    lm_check(call, mean);
    mean->cell.real = NAN;
    lm_check(call, lm_batch_defer(call->context, (lm_deferred){&dividing, .needs = {total, weight},
                                                               .holds = {mean}}));
    return lm_push_tensor(call, mean);
}

/* core.keep_history(on) */
static int keep_history(lm_call *call) {
    lm_keep_history(call->context, lua_toboolean(call->L, 1));
    lua_pushboolean(call->L, call->context->depth == 0);
    return 1;
}

/* core.flush(): does the work that waits for the batch's end. */
static int flush(lm_call *call) {
    lm_check(call, lm_batch_flush(call->context));
    return 0;
}

void lm_note_site(lm_call *call) {
    lua_State *L = call->L;
    lm_push_helper(call, LM_NOTES);
    lua_getfield(L, -1, "sites");
    const lua_Integer site = (lua_Integer)lua_rawlen(L, -1) + 1;
    const char *called = lm_push_place(L), *name = called ? called : lm_spelling(call->name);
    lua_rawseti(L, -2, site);
    lua_pushstring(L, name ? name : "");
    lua_rawseti(L, -2, site + 1);
    lua_pop(L, 2);
    call->context->site = (uint32_t)site;
}

/* core.trace(on): each operation adds its place and its name to the list notes.sites. */
static int trace(lm_call *call) {
    call->context->site = (uint32_t)lua_toboolean(call->L, 1);
    lm_release(call->context, call->context->suspect);
    call->context->suspect = NULL;
    return 0;
}

/* core.nan_origin(x), by default the first total that was not finite. Gives nothing, or the site,
 * whether it was that operation's derivative, the value, and the row or nil. */
static int nan_origin(lm_call *call) {
    lm_context *context = call->context;
    lm_tensor *x = lm_optional_tensor(call, 1);
    lm_check(call, x || lm_batch_flush(context));
    x = x ? x : context->suspect;
    lm_nan_origin found = {0};
    lm_check(call, !x || lm_trace_nan(context, x, &found));
    if (!found.node)
        return 0;
    lua_pushinteger(call->L, found.node->site & ~LM_DERIVATIVE_SITE);
    lua_pushboolean(call->L, (found.node->site & LM_DERIVATIVE_SITE) != 0);
    lua_pushstring(call->L,
                   lm_describe_element(context->kernels, &found.node->view, found.position).text);
    if (found.row < 0)
        return 3;
    lua_pushinteger(call->L, found.row);
    return 4;
}

const lm_function lm_gradient_functions[] = {
    {"watch", watch},
    {"is_tracked", is_tracked},
    {"times", times},
    {"confine", confine},
    {"backward", backward},
    {"jacobian_diagonal", jacobian_diagonal},
    {"deliver", deliver},
    {"deliver_mean", deliver_mean},
    {"keep_history", keep_history},
    {"flush", flush},
    {"trace", trace},
    {"nan_origin", nan_origin},
    {NULL},
};
