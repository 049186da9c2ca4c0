/* Checks and copies that hooks can leave for the end of the batch. */
#include "bind/member.h"

#include "graph/batch.h"
#include "graph/build.h"

/* core.expect(condition, message, shown) */
static int expect(lm_call *call) {
    lm_tensor *condition = lm_tensor_argument(call, 1), *shown = lm_optional_tensor(call, 3);
    const char *message = lm_string_argument(call, 2, "the message");
    lm_check(call, lm_expect(call->context, condition, shown, lm_placer_for(call), message));
    return 0;
}

static int expect_same_shape(lm_call *call) {
    call->name = NULL;
    const lm_tensor *y_true = lm_optional_tensor(call, 1), *y_pred = lm_optional_tensor(call, 2);
    if (!y_true || !y_pred)
        lm_raise(call, LUMET_ESCRIPT,
                 "both y_true and y_pred are needed; on the command line, name them with --true "
                 "and --pred");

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
    lua_pushinteger(call->L, (lua_Integer)call->context->batches[call->context->depth].id);
    return 2;
}

/* core.line_up(weight, values) */
static int line_up(lm_call *call) {
    lm_tensor *weight = lm_tensor_argument(call, 1);
    return lm_push_tensor(
        call, lm_line_up(call->context, weight, lm_tensor_argument(call, 2), "weights"));
}

const lm_function lm_batch_functions[] = {
    {"expect", expect},   {"expect_same_shape", expect_same_shape},
    {"own", own},         {"batch_rows", batch_rows},
    {"line_up", line_up}, {NULL},
};
