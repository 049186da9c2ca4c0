/* Running hooks on a batch, and the accumulators that they feed. */
#include "bind/binding.h"

#include "graph/accumulator.h"
#include "graph/batch.h"
#include "graph/build.h"

#include <inttypes.h>
#include <math.h>

static lm_accumulator *accumulator_argument(lm_call *call) {
    lm_accumulator **box = lm_to_object(call, 1, LM_ACCUMULATOR);
    if (!box || !*box)
        lm_raise(call, LUMET_ESCRIPT, "call it with a colon, as in self.total:%s(...)", call->name);
    return *box;
}

static int add(lm_call *call) {
    lm_accumulator *accumulator = accumulator_argument(call);
    lm_tensor *values = lm_tensor_argument(call, 2), *weight = lm_optional_tensor(call, 3),
              *mask = lm_optional_tensor(call, 4);
    lm_check(call,
             lm_accumulator_add(call->context, accumulator,
                                lm_tally_of(call->context, accumulator, values, weight, mask)));
    return 0;
}

static int value(lm_call *call) {
    return lm_push_result(call, lm_accumulator_value(call->context, accumulator_argument(call)));
}

/* core.add_rows(mean, values, weight, mask): the short form. False, with nothing added, unless the
 * values have a row for each sample. */
static int add_rows(lm_call *call) {
    const lm_tensor *values = lm_to_tensor(call, 2);
    const bool fits = values && values->view.rank > 0 &&
                      values->dims[0] == call->context->batches[call->context->depth].rows;
    call->name = NULL;
    if (fits)
        add(call);
    lua_pushboolean(call->L, fits);
    return 1;
}

/* core.expect(condition, message, shown) */
static int expect(lm_call *call) {
    lm_tensor *condition = lm_tensor_argument(call, 1), *shown = lm_optional_tensor(call, 3);
    const char *message = lm_string_argument(call, 2, "the message");
    lm_push_place(call->L);
    lm_check(call, lm_expect(call->context, condition, shown,
                             lua_pushfstring(call->L, "%s%s", lua_tostring(call->L, -1), message)));
    return 0;
}

static int expect_same_shape(lm_call *call) {
    call->name = NULL;
    if (lua_isnoneornil(call->L, 1) || lua_isnoneornil(call->L, 2))
        lm_raise(call, LUMET_ESCRIPT,
                 "both y_true and y_pred are needed; on the command line, name them with --true "
                 "and --pred");
    const lm_tensor *y_true = lm_tensor_argument(call, 1), *y_pred = lm_tensor_argument(call, 2);
    if (!lm_same_shape(&y_true->view, &y_pred->view))
        lm_raise(
            call, LUMET_ESHAPE,
            "y_true has shape %s in this batch, but y_pred has shape %s; they must be the same",
            LM_SHAPE_TEXT(y_true->view), LM_SHAPE_TEXT(y_pred->view));
    return 0;
}

/* core.keep(value): makes a tensor outlast the batch. Gives a replacement if it carries a gradient.
 */
static int keep(lm_call *call) {
    lm_tensor *tensor = lm_to_tensor(call, 1);
    if (!tensor)
        return 0;
    call->name = NULL;
    lm_tensor *kept = lm_detach(call->context, tensor);
    lm_check(call, kept && lm_keep(call->context, kept));
    return kept == tensor ? 0 : lm_push_tensor(call, kept);
}

/* core.own(value): copies a tensor out of the host's memory, in place. */
static int own(lm_call *call) {
    lm_tensor *tensor = lm_to_tensor(call, 1);
    lm_check(call, !tensor || lm_keep(call->context, tensor));
    return 0;
}

/* core.line_up(weight, values) */
static int line_up(lm_call *call) {
    lm_tensor *weight = lm_tensor_argument(call, 1);
    return lm_push_tensor(
        call, lm_line_up(call->context, weight, lm_tensor_argument(call, 2), "weights"));
}

static int set_in_loss(lm_call *call) {
    call->binding->in_loss = lua_toboolean(call->L, 1);
    return 0;
}

enum { BODY = 1, HANDLER, SUBJECT, Y_TRUE, Y_PRED, WEIGHT, EXTRA, FIRST_ROW, TRACKING, OTHER_ROWS };

static int64_t count_rows(lm_call *call, lm_tensor *const *inputs) {
    static const char *const names[] = {"y_true", "y_pred", "the weights"};
    int first = -1;
    for (int i = 0; i < 3; i++) {
        if (inputs[i] && inputs[i]->view.rank == 0)
            lm_raise(call, LUMET_ESHAPE,
                     "%s must have a row for each sample, not be one number; put it in a list",
                     names[i]);
        if (inputs[i] && first < 0)
            first = i;
        if (inputs[i] && inputs[i]->dims[0] != inputs[first]->dims[0])
            lm_raise(call, LUMET_ESHAPE,
                     "there are %" PRId64 " rows in %s but %" PRId64
                     " in %s; each needs one for every sample",
                     inputs[first]->dims[0], names[first], inputs[i]->dims[0], names[i]);
    }
    if (first < 0 && lua_isnoneornil(call->L, OTHER_ROWS))
        lm_raise(call, LUMET_EUSAGE, "an update needs at least one input that has rows");
    return first < 0 ? lua_tointeger(call->L, OTHER_ROWS) : inputs[first]->dims[0];
}

/* `x` without its last axis, if that has length 1 and is all that tells its shape from `other`'s.
 */
static lm_tensor *drop_spare_axis(lm_context *context, lm_tensor *x, const lm_tensor *other) {
    const bool spare =
        x && other && x->view.rank == other->view.rank + 1 && x->dims[other->view.rank] == 1 &&
        lm_same_shape(&other->view, &(lumet_view){.rank = other->view.rank, .shape = x->dims});
    return spare ? lm_reshape(context, x, other->view.rank, other->dims) : x;
}

static bool expect_sound_weights(lm_context *context, lm_tensor *weight) {
    lm_tensor *sound =
        LM_MAP(context, logical_and, LM_MAP(context, ge, weight, lm_number(context, 0)),
               LM_MAP(context, isfinite, weight));
    return weight->view.dtype == LUMET_BOOL ||
           lm_expect(context, sound, weight,
                     "the sample weight is %s, but weights must be finite and not negative");
}

static void push_input(lm_call *call, int index, lm_tensor *tensor) {
    if (!lua_isnil(call->L, index) && (!tensor || tensor != lm_to_tensor(call, index)))
        lm_push_tensor(call, tensor);
    else
        lua_pushvalue(call->L, index);
}

typedef struct transaction {
    lm_binding *binding;
    lm_tensor *inputs[3];
} transaction;

/* Takes the arguments of core.run_batch, with the transaction in place of the handler. */
static int run_body(lua_State *L) {
    const transaction *batch = lua_touserdata(L, HANDLER);
    lm_call call = lm_begin_call(L, batch->binding, NULL);
    lm_context *context = call.context;
    lm_tensor *y_true = batch->inputs[0], *y_pred = batch->inputs[1], *weight = batch->inputs[2];
    if (y_pred && context->tape)
        lm_check(&call, (y_pred = lm_watch(context, y_pred)) != NULL);
    lm_check(&call, !weight || expect_sound_weights(context, weight));
    lua_pushvalue(L, BODY);
    lua_pushvalue(L, SUBJECT);
    push_input(&call, Y_TRUE, drop_spare_axis(context, y_true, y_pred));
    lm_tensor *matched = drop_spare_axis(context, y_pred, y_true);
    push_input(&call, Y_PRED, matched);
    push_input(&call, WEIGHT, weight);
    lua_pushvalue(L, EXTRA);
    lua_pushinteger(L, context->batches[context->depth].rows);
    if (matched == y_pred)
        lua_pushvalue(L, -4);
    else
        lm_push_tensor(&call, y_pred);
    lm_drain(context, call.mark);
    lua_call(L, 7, 0);
    lm_check(&call, lm_batch_flush(context));
    lm_end_call(&call);
    return 0;
}

/* core.run_batch(body, handler, subject, y_true, y_pred, weight, extra, first_row, tracking,
 * other_rows) Calls body(subject, y_true, y_pred, weight, extra, rows, y_pred in its given shape)
 * as one transaction, unless there are no rows. Gives the rows and whether all totals were finite,
 * or nil and the handler's message. */
static int run_batch(lm_call *call) {
    lua_State *L = call->L;
    lm_context *context = call->context;
    lua_settop(L, OTHER_ROWS);
    call->name = NULL;
    transaction batch = {call->binding, {0}};
    for (int i = 0; i < 3; i++)
        batch.inputs[i] = lm_optional_tensor(call, Y_TRUE + i);
    const int64_t rows = count_rows(call, batch.inputs);
    const bool tracking = lua_toboolean(L, TRACKING), was_in_loss = call->binding->in_loss;
    bool finite = true;
    if (rows > 0) {
        lm_check(call, lm_batch_begin(context, rows, lua_tointeger(L, FIRST_ROW), tracking));
        call->binding->in_loss = tracking;
        lua_pushcfunction(L, run_body);
        lua_pushvalue(L, BODY);
        lua_pushlightuserdata(L, &batch);
        for (int index = SUBJECT; index <= EXTRA; index++)
            lua_pushvalue(L, index);
        const int status = lua_pcall(L, EXTRA, 0, HANDLER);
        call->binding->in_loss = was_in_loss;
        finite = context->batches[context->depth].finite;
        (status == LUA_OK ? lm_batch_commit : lm_batch_abandon)(context);
        if (status != LUA_OK) {
            lua_pushnil(L);
            lua_insert(L, -2);
            return 2;
        }
    }
    lua_pushinteger(L, rows);
    lua_pushboolean(L, finite);
    return 2;
}

const lm_function lm_accumulator_methods[] = {{"add", add}, {"value", value}, {NULL}};

const lm_function lm_batch_functions[] = {
    {"run_batch", run_batch},
    {"add_rows", add_rows},
    {"expect", expect},
    {"expect_same_shape", expect_same_shape},
    {"keep", keep},
    {"own", own},
    {"line_up", line_up},
    {"set_in_loss", set_in_loss},
    {NULL},
};
