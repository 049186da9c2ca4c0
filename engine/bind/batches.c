/* Checks and copies that hooks can leave for the end of the batch. */
#include "bind/member.h"

#include "graph/batch.h"
#include "graph/build.h"
#include "graph/ranges.h"

#include <math.h>

/* core.expect(condition, message, shown) */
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
    lm_check(call, lm_expect(call->context, condition, shown, lm_placer_for(call), message));
    return 0;
}

/* core.is_plainly_within(x, low, high, whole) */
static int is_plainly_within(lm_call *call) {
    lua_State *L = call->L;
    lm_tensor *x = lm_to_tensor(call, 1);
    const lm_range range = lua_gettop(L) == 1 ? (lm_range){-INFINITY, INFINITY}
                                              : (lm_range){lua_tonumber(L, 2), lua_tonumber(L, 3),
                                                           lua_toboolean(L, 4)};
    lua_pushboolean(L, x && lm_is_plainly_within(call->context, x, range));
    return 1;
}

/* core.are_class_ids(x, classes) */
static int are_class_ids(lm_call *call) {
    lm_tensor *x = lm_to_tensor(call, 1);
    lua_pushboolean(call->L, x && lm_are_class_ids(call->context, x, lua_tointeger(call->L, 2)));
    return 1;
}

/* core.score_count(labels, scores), and core.plain_score_count, which also looks at the labels. */
static int score_count(lm_call *call) {
    lm_tensor *labels = lm_to_tensor(call, 1);
    const lm_tensor *scores = lm_to_tensor(call, 2);
    if (!labels || !scores)
        return 0;
    const int64_t classes = call->variant ? lm_plain_score_count(call->context, labels, scores)
                                          : lm_score_count(labels, scores);
    if (classes == 0)
        return 0;
    lua_pushinteger(call->L, classes);
    return 1;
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

const lm_function lm_batch_functions[] = {
    {"expect", expect},
    {"expect_same_shape", expect_same_shape},
    {"own", own},
    {"batch_rows", batch_rows},
    {"line_up", line_up},
    {"are_class_ids", are_class_ids},
    {"score_count", score_count, false},
    {"plain_score_count", score_count, true},
    {"is_plainly_within", is_plainly_within},
    {NULL},
};
