/* Feeds one batch to a collection's instances, as a transaction: all of them count it, or none
 * does. This is the whole path of an ordinary update. Anything unusual goes to
 * lua/lumet/runtime/instance.lua. */
#include "bind/metrics/instance.h"

#include "graph/build.h"
#include "state/batch.h"

#include <inttypes.h>

/* The stack of an update. AROUND, if it is not nil, is called in place of the hook. */
enum { COLLECTION = 1, Y_TRUE = LM_FIRST_INPUT, Y_PRED, WEIGHT, EXTRA, AROUND, TRANSACTION };

enum { MOST_NOTED = 16 };

typedef struct transaction {
    lm_binding *binding;
    lm_tensor *inputs[3];
    int64_t rows;
    int instances, fed;
    bool has_state;                 /* whether any instance has a `self` */
    lm_instance *noted[MOST_NOTED]; /* the first instances, which saves asking Lua for them again */
} transaction;

static lm_instance *push_instance(lua_State *L, int collection, int position) {
    lua_rawgeti(L, collection, position);
    return lm_object_of(lua_touserdata(L, -1));
}

static lm_instance *instance_at(lua_State *L, const transaction *batch, int position) {
    if (position <= MOST_NOTED)
        return batch->noted[position - 1];
    lm_instance *instance = push_instance(L, COLLECTION, position);
    lua_pop(L, 1);
    return instance;
}

/* Pushes a method of the instance's owner, and the owner. */
static void push_method(lua_State *L, int instance, const char *name) {
    lua_getiuservalue(L, instance, LM_INSTANCE_OWNER);
    lua_getfield(L, -1, name);
    lua_insert(L, -2);
}

static void push_values(lua_State *L, int first, int last) {
    for (int index = first; index <= last; index++)
        lua_pushvalue(L, index);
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
    if (weight->view.dtype == LUMET_BOOL || weight->is_symbolic)
        return true;
    lm_tensor *sound =
        LM_MAP(context, logical_and, LM_MAP(context, ge, weight, lm_number(context, 0)),
               LM_MAP(context, isfinite, weight));
    return lm_expect(context, sound, weight, NULL, (lm_placer){0},
                     "the sample weight is %s, but weights must be finite and not negative");
}

static void replace_input(lm_call *call, int index, const lm_tensor *given, lm_tensor *tensor) {
    if (tensor != given) {
        lm_push_tensor(call, tensor);
        lua_replace(call->L, index);
    }
}

static void prepare_inputs(lm_call *call, const transaction *batch) {
    lm_context *context = call->context;
    lm_tensor *y_true = batch->inputs[0], *y_pred = batch->inputs[1], *weight = batch->inputs[2];
    lm_check(call, !weight || expect_sound_weights(context, weight));
    replace_input(call, Y_TRUE, y_true, drop_spare_axis(context, y_true, y_pred));
    lm_tensor *matched = drop_spare_axis(context, y_pred, y_true);
    replace_input(call, Y_PRED, y_pred, context->tape ? lm_watch(context, matched) : matched);
}

/* Whether one prediction has met each of several labels, as when extra inputs are packed beside
 * the labels and nothing unpacks them. */
static bool spreads_predictions(const transaction *batch, const lm_tensor *values) {
    const lm_tensor *y_true = batch->inputs[0], *y_pred = batch->inputs[1];
    const int last = values->view.rank - 1;
    return last > 0 && y_true && y_pred && y_pred->view.rank == last + 1 &&
           y_pred->dims[last] == 1 && values->dims[last] > 1 &&
           lm_same_shape(&values->view, &y_true->view);
}

static void feed(lm_call *call, const transaction *batch, lm_instance *instance, int index,
                 bool around) {
    lua_State *L = call->L;
    const bool takes_self = around || !instance->is_formula;
    if (around)
        lua_pushvalue(L, AROUND);
    else
        lua_getiuservalue(L, index, LM_INSTANCE_HOOK);
    if (takes_self)
        lua_getiuservalue(L, index, LM_INSTANCE_STATE);
    push_values(L, Y_TRUE, EXTRA);
    call->binding->in_loss = instance->is_loss;
    lua_call(L, takes_self + 4, 2);

    lm_tensor *weight = batch->inputs[2],
              *values = instance->mean ? lm_to_tensor(call, index + 1) : NULL;
    if (values && spreads_predictions(batch, values)) {
        push_method(L, index, "refuse_spreading");
        lua_pushinteger(L, values->dims[values->view.rank - 1]);
        lua_call(L, 2, 0);
    }
    if (values && values->view.rank > 0 && values->dims[0] == batch->rows) {
        lm_tensor *mask = lm_to_tensor(call, index + 2);
        if (mask || lua_isnil(L, index + 2)) {
            lm_check(call, lm_accumulator_add(call->context, instance->mean,
                                              lm_contribution_of(call->context, instance->mean,
                                                                 values, weight, mask)));
            return;
        }
    }
    if (instance->mean || instance->is_loss || (weight && !instance->takes_weight)) {
        push_method(L, index, "absorb");
        push_values(L, index + 1, index + 2);
        lua_pushvalue(L, WEIGHT);
        lua_pushinteger(L, batch->rows);
        lua_call(L, 5, 0);
        instance->takes_weight |= weight != NULL; /* or they would have been refused */
    }
}

static int feed_all(lua_State *L) {
    transaction *batch = lua_touserdata(L, TRANSACTION);
    lm_call call = lm_begin_call(L, batch->binding, NULL);
    const bool around = !lua_isnil(L, AROUND);
    prepare_inputs(&call, batch);
    while (batch->fed < batch->instances) {
        if (batch->fed > 0)
            lm_restart_clock(call.binding);
        lua_rawgeti(L, COLLECTION, ++batch->fed);
        feed(&call, batch, instance_at(L, batch, batch->fed), TRANSACTION + 1, around);
        lm_refuse_if_stopped(&call);
        lua_settop(L, TRANSACTION);
    }
    for (int i = 1; batch->has_state && i <= batch->instances; i++) {
        lm_instance *instance = instance_at(L, batch, i);
        if (instance->is_formula)
            continue;
        lua_rawgeti(L, COLLECTION, i);
        lm_settle_state(&call, instance, TRANSACTION + 1);
        lua_pop(L, 1);
    }
    lm_check(&call, lm_batch_finish(call.context));
    return 0;
}

/* The rows of text, lists or records, which stay as they are; -1 for anything else. */
static int64_t rows_of_column(lm_call *call, int index) {
    lua_State *L = call->L;
    if (!lua_getmetatable(L, index))
        return -1;
    lm_push_column_helper(call, "rows_of");
    lua_pushvalue(L, index);
    lua_call(L, 1, 1);
    const int64_t rows = lua_isnil(L, -1) ? -1 : lua_tointeger(L, -1);
    lua_pop(L, 2);
    return rows;
}

/* Turns the inputs on the stack into tensors, and counts their rows. */
static void read_inputs(lm_call *call, transaction *batch) {
    static const char *const names[] = {"y_true", "y_pred", "the weights"};
    lua_State *L = call->L;
    int first = -1;
    for (int i = 0; i < 3; i++) {
        lm_tensor *input = batch->inputs[i] = lm_to_tensor(call, Y_TRUE + i);
        if (!input && lua_isnil(L, Y_TRUE + i))
            continue;
        int64_t rows = input || Y_TRUE + i == WEIGHT ? -1 : rows_of_column(call, Y_TRUE + i);
        if (!input && rows < 0)
            replace_input(call, Y_TRUE + i, NULL,
                          input = batch->inputs[i] = lm_tensor_argument(call, Y_TRUE + i));
        if (input && input->view.rank == 0)
            lm_raise(call, LUMET_ESHAPE,
                     "%s must have a row for each sample, not be one number; put it in a list",
                     names[i]);
        rows = input ? input->dims[0] : rows;
        if (first >= 0 && rows != batch->rows)
            lm_raise(call, LUMET_ESHAPE,
                     "there are %" PRId64 " rows in %s but %" PRId64
                     " in %s; each needs one for every sample",
                     batch->rows, names[first], rows, names[i]);
        first = first < 0 ? i : first;
        batch->rows = rows;
    }
    if (lua_isnil(L, EXTRA)) {
        lm_push_helper(call, LM_NO_EXTRA);
    } else {
        lm_push_helper(call, LM_READ_EXTRA);
        lua_pushvalue(L, EXTRA);
        lua_call(L, 1, 2);
        batch->rows = first < 0 ? lua_tointeger(L, -1) : batch->rows;
        first = lua_isnil(L, -1) ? first : 0;
        lua_pop(L, 1);
    }
    lua_replace(L, EXTRA);
    if (first < 0)
        lm_raise(call, LUMET_EUSAGE, "no input has rows; give y_true or y_pred");
}

static void copy_out_of_host(lm_call *call) {
    lua_State *L = call->L;
    for (int index = Y_TRUE; index <= WEIGHT; index++)
        lm_keep_value(call, index, false);
    for (lua_pushnil(L); lua_next(L, EXTRA); lua_pop(L, 1))
        lm_keep_value(call, lua_gettop(L), false);
}

/* Readies each instance, and starts the core's batch. */
static void begin(lm_call *call, transaction *batch) {
    lua_State *L = call->L;
    bool all_walked = true, tracking = false;
    int64_t first_row = 0;
    for (int i = batch->instances; i > 0; i--) {
        lm_instance *instance = push_instance(L, COLLECTION, i);
        if (i <= MOST_NOTED)
            batch->noted[i - 1] = instance;
        batch->has_state |= !instance->is_formula;
        all_walked &= instance->is_formula || lm_log_state(call, instance, AROUND + 1);
        tracking |= instance->is_loss;
        first_row = instance->rows;
        lua_pop(L, 1);
    }
    if (!all_walked)
        copy_out_of_host(call);
    lm_check(call, lm_batch_begin(call->context, batch->rows, first_row, tracking));
    lm_batch *begun = &call->context->batches[call->context->depth];
    begun->values_only = lua_isnil(L, AROUND);
    begun->is_shared = batch->instances > 1;
}

/* The message is on top of the stack. */
_Noreturn static void fail(lm_call *call, const transaction *batch) {
    lua_State *L = call->L;
    const int message = lua_gettop(L);
    lm_batch_abandon(call->context);
    for (int i = batch->instances; i > 0; i--) {
        lm_instance *instance = push_instance(L, COLLECTION, i);
        lm_close_log(call, instance, message + 1, i <= batch->fed && !instance->is_formula);
        lua_pop(L, 1);
    }
    lm_explain_no_memory(call);
    if (batch->fed > 0) {
        push_instance(L, COLLECTION, batch->fed);
        push_method(L, message + 1, "place_failure");
        lua_pushvalue(L, message);
        push_values(L, Y_TRUE, EXTRA);
        lua_call(L, 2 + EXTRA - COLLECTION, 1);
    }
    lm_drain(call->context, call->mark);
    lua_error(L);
    __builtin_unreachable();
}

static void succeed(lm_call *call, const transaction *batch) {
    lua_State *L = call->L;
    const int top = lua_gettop(L);
    const lm_batch ended = call->context->batches[call->context->depth];
    lm_batch_commit(call->context);
    for (int i = 1; i <= batch->instances; i++) {
        lm_instance *instance = instance_at(L, batch, i);
        instance->rows += batch->rows;
        if (lm_forget_light_log(instance))
            continue;
        lua_rawgeti(L, COLLECTION, i);
        lm_close_log(call, instance, top + 1, false);
        lua_pop(L, 1);
    }
    if (!ended.finite) {
        lua_getfield(L, COLLECTION, "_explain_nan");
        push_values(L, COLLECTION, EXTRA);
        lua_pushinteger(L, ended.first_row);
        lua_call(L, EXTRA + 1, 0);
    }
}

static void update_prepared(lm_call *call) {
    lua_State *L = call->L;
    transaction batch = {call->binding, .instances = (int)lua_rawlen(L, COLLECTION)};
    read_inputs(call, &batch);
    if (batch.rows == 0)
        return;
    lua_checkstack(L, 2 * LUA_MINSTACK);
    for (int i = 0; call->binding->hears_reading && i < 3; i++) { /* a loss feeds this metric */
        lm_tensor *given = batch.inputs[i];
        replace_input(call, Y_TRUE + i, given, batch.inputs[i] = lm_as_stored(call, given));
    }
    begin(call, &batch);
    const bool was_in_loss = call->binding->in_loss;

    lm_push_script_caller(call, feed_all);
    push_values(L, COLLECTION, AROUND);
    lua_pushlightuserdata(L, &batch);
    const int status = lm_call_script(call, TRANSACTION, 0);
    call->binding->in_loss = was_in_loss;
    call->binding->hears_reading &= call->context->depth > 1;

    if (status != LUA_OK)
        fail(call, &batch);
    succeed(call, &batch);
}

static bool is_plain_array(const lm_call *call, int index) {
    lua_State *L = call->L;
    if (lua_istable(L, index))
        return !lua_getmetatable(L, index) && lua_rawgeti(L, index, 1) != LUA_TSTRING;
    return !(call->binding->has_lists && lm_to_object(call, index, LM_LISTS));
}

/* A batch that is more than plain arrays goes through lua/lumet/runtime/intake.lua, and comes back.
 */
void lm_update(lm_call *call) {
    lua_State *L = call->L;
    lua_settop(L, AROUND);
    lua_getfield(L, COLLECTION, "needs_intake");
    const bool is_plain = !lua_toboolean(L, -1) && lua_isnil(L, EXTRA) &&
                          is_plain_array(call, Y_TRUE) && is_plain_array(call, Y_PRED);
    lua_settop(L, AROUND);
    if (is_plain) {
        update_prepared(call);
        return;
    }
    lua_getfield(L, COLLECTION, "_read_and_update");
    lua_insert(L, COLLECTION);
    lua_call(L, AROUND, 0);
}

enum { UPDATE, UPDATE_AROUND, UPDATE_PREPARED };

/* collection:update(y_true, y_pred, weight, extra). The other two take one more argument. */
static int update(lm_call *call) {
    lua_State *L = call->L;
    call->name = NULL;
    lua_settop(L, call->variant == UPDATE ? EXTRA : AROUND);
    const size_t instances = lua_istable(L, COLLECTION) ? lua_rawlen(L, COLLECTION) : 0;
    for (size_t i = 1; i <= instances || i == 1; i++, lua_pop(L, 1))
        if (instances == 0 || !lua_rawgeti(L, COLLECTION, (lua_Integer)i) ||
            !lm_to_object(call, -1, LM_INSTANCE))
            lm_raise(call, LUMET_EUSAGE,
                     "call update with a colon, as in metric:update(y_true, y_pred)");
    (call->variant == UPDATE_PREPARED ? update_prepared : lm_update)(call);
    return 0;
}

/* core.instance(owner, hook, is_formula, is_loss, old): `old` is reused, if given. */
static int new_instance(lm_call *call) {
    lua_State *L = call->L;
    lua_settop(L, 5);
    lm_instance *instance = lm_to_object(call, 5, LM_INSTANCE);
    if (!instance) {
        instance = lm_push_object(call, LM_INSTANCE, sizeof *instance);
        lua_newtable(L);
        lua_setiuservalue(L, -2, LM_INSTANCE_LOG);
    }
    *instance = (lm_instance){NULL, lua_toboolean(L, 3), lua_toboolean(L, 4)};
    for (int value = LM_INSTANCE_OWNER; value <= LM_INSTANCE_HOOK; value++) {
        lua_pushvalue(L, value);
        lua_setiuservalue(L, -2, value);
    }
    return 1;
}

/* core.install_state(instance, state, mean, rows) */
static int install_state(lm_call *call) {
    lm_instance *instance = lm_to_object(call, 1, LM_INSTANCE);
    lm_accumulator **mean = lm_to_object(call, 3, LM_ACCUMULATOR);
    *instance = (lm_instance){mean ? *mean : NULL, instance->is_formula, instance->is_loss,
                              instance->takes_weight, .rows = lua_tointeger(call->L, 4)};
    lua_settop(call->L, 2);
    lua_setiuservalue(call->L, 1, LM_INSTANCE_STATE);
    lm_empty_log(call, 1);
    return 0;
}

/* core.progress(instance): the rows seen. After this, its state may be used. */
static int progress(lm_call *call) {
    lm_instance *instance = lm_to_object(call, 1, LM_INSTANCE);
    lm_mend_state(call, instance, 1);
    lua_pushinteger(call->L, instance->rows);
    return 1;
}

const lm_function lm_update_functions[] = {
    {"update", update, UPDATE},
    {"update_around", update, UPDATE_AROUND},
    {"update_prepared", update, UPDATE_PREPARED},
    {"instance", new_instance},
    {"install_state", install_state},
    {"progress", progress},
    {NULL},
};
