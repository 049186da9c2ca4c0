/* Checks and copies that hooks can leave for the end of the batch. */
#include "bind/metrics/instance.h"

#include "exec/eager/eager.h"
#include "graph/build.h"
#include "state/batch.h"

#include <math.h>

enum { EVERYWHERE, WHERE_COUNTED };

/* core.expect(condition, message, shown), and core.expect_where, which then takes `counted`. */
static int expect(lm_call *call) {
    const char *message = lm_string_argument(call, 2, "the message");
    lm_tensor *shown = lm_optional_tensor(call, 3);
    if (lua_isboolean(call->L, 1) || lua_isnil(call->L, 1)) { /* as in `weight and #weight > 1` */
        if (lua_toboolean(call->L, 1))
            return 0;
        lua_pushinteger(call->L, 0);
        lua_replace(call->L, 1);
        shown = shown && shown->count == 1 ? shown : NULL;
    }
    lm_tensor *condition = lm_tensor_argument(call, 1);
    lm_tensor *counted = call->variant == WHERE_COUNTED ? lm_optional_tensor(call, 4) : NULL;
    lm_check(call,
             lm_expect(call->context, condition, shown, counted, lm_placer_for(call), message));
    return 0;
}

/* core.within(x, low, high, whole, now) */
static int within(lm_call *call) {
    lua_State *L = call->L;
    lm_tensor *x = lm_tensor_argument(call, 1);
    const lm_range range = lua_gettop(L) == 1 ? (lm_range){-INFINITY, INFINITY}
                                              : (lm_range){lua_tonumber(L, 2), lua_tonumber(L, 3),
                                                           lua_toboolean(L, 4)};
    if (!lm_is_seen_within(call->context, x, range, lua_toboolean(L, 5)))
        return lm_push_tensor(call, lm_within(call->context, x, range));
    lua_pushboolean(L, true);
    return 1;
}

/* core.batch_key(y_true, y_pred, weight). A buffer or a table may change, and so has no key. */
static int batch_key(lm_call *call) {
    const lm_batch *batch = &call->context->batches[call->context->depth];
    if (!batch->is_shared || !LM_IS_ON(call->context, shared_results))
        return 0;
    lua_pushinteger(call->L, (lua_Integer)batch->id);
    for (int index = 1; index <= 3; index++) {
        const lm_tensor *x = lm_to_tensor(call, index);
        if (!x && !lua_isnil(call->L, index))
            return 0;
        lua_pushinteger(call->L, x ? (lua_Integer)x->id : 0);
    }
    return 4;
}

static int expect_same_shape(lm_call *call) {
    call->name = NULL;
    const lm_tensor *y_true = lm_optional_tensor(call, 1), *y_pred = lm_optional_tensor(call, 2);
    if (!y_true || !y_pred)
        lm_raise(call, LUMET_ESCRIPT, "both y_true and y_pred are needed");

    if (!lm_same_shape(&y_true->view, &y_pred->view))
        lm_raise(
            call, LUMET_ESHAPE,
            "y_true has shape %s in this batch, but y_pred has shape %s; they must be the same",
            LM_SHAPE_TEXT(y_true->view), LM_SHAPE_TEXT(y_pred->view));
    return 0;
}

/* core.own(value): makes a tensor outlast the batch. */
static int own(lm_call *call) {
    lm_keep_value(call, 1, false);
    return 0;
}

/* core.computed(x): x, which now has its value. */
static int computed(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1);
    lm_check(call, lm_compute(call->context, x));
    return lm_push_tensor(call, x);
}

/* core.stepping(fn): calls it as the steps of a recurrence. */
static int stepping(lm_call *call) {
    const bool was_stepping = call->context->is_stepping;
    call->context->is_stepping = true;
    const int status = lua_pcall(call->L, 0, 0, 0);
    call->context->is_stepping = was_stepping;
    return status == LUA_OK ? 0 : lua_error(call->L);
}

static int batch_rows(lm_call *call) {
    lua_pushinteger(call->L, call->context->batches[call->context->depth].rows);
    return 1;
}

/* core.line_up(weight, values) */
static int line_up(lm_call *call) {
    lm_tensor *weight = lm_tensor_argument(call, 1);
    return lm_push_tensor(
        call, lm_line_up(call->context, weight, lm_tensor_argument(call, 2), "weights"));
}

const lm_function lm_check_functions[] = {
    {"expect", expect, EVERYWHERE},
    {"expect_where", expect, WHERE_COUNTED},
    {"expect_same_shape", expect_same_shape},
    {"own", own},
    {"stepping", stepping},
    {"computed", computed},
    {"batch_rows", batch_rows},
    {"line_up", line_up},
    {"within", within},
    {"batch_key", batch_key},
    {NULL},
};
