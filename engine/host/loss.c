/* The calls of lumet.h that differentiate. */
#include "host/engine.h"

#include "graph/read.h"

#include <string.h>

/* A userdata, anchored in the registry with the values that it refers to. */
struct lumet_pullback {
    lumet_engine *engine;
    int anchor, function, keeper; /* registry references */
    lumet_value values, fields[2];
};

typedef struct request {
    lumet_metric *loss;
    lm_host_batch batch;
    const lumet_derivative *wanted;
    const char *const *names;
    size_t count; /* of either */
    bool summed, wants_value;
    double value;
    lumet_pullback *pullback;
} request;

static void check_wanted(lm_call *call, const lumet_derivative *wanted) {
    const lumet_view *into = &wanted->into;
    if (wanted->order != 1 && (wanted->order != 2 || strcmp(wanted->name, "y_pred") != 0))
        lm_raise(call, LUMET_EUSAGE, "the order of a derivative is 1, or for y_pred 2");
    if (into->dtype < LUMET_FLOAT16 || into->dtype > LUMET_FLOAT64)
        lm_raise(call, LUMET_EUSAGE, "the buffer for a derivative must hold floats");
}

/* Pushes the buffers, by order and then by name. Their views last until the call ends. */
static void push_buffers(lm_call *call, const request *task, lm_storage *borrowed) {
    lua_State *L = call->L;
    lua_createtable(L, 2, 0);
    for (int order = 1; order <= 2; order++) {
        lua_newtable(L);
        lua_rawseti(L, -2, order);
    }
    for (const lumet_derivative *wanted = task->wanted; wanted < task->wanted + task->count;
         wanted++) {
        check_wanted(call, wanted);
        lm_tensor *buffer = lm_borrow(call->context, &wanted->into, borrowed);
        lm_check(call, buffer);
        lua_rawgeti(L, -1, wanted->order);
        if (lua_getfield(L, -1, wanted->name) != LUA_TNIL)
            lm_raise(call, LUMET_EUSAGE, "a derivative for %s is wanted twice", wanted->name);
        lua_pushlightuserdata(L, &buffer->view);
        lua_setfield(L, -3, wanted->name);
        lua_pop(L, 2);
    }
}

static void run_derive(lm_call *call, void *argument) {
    request *task = argument;
    lua_State *L = call->L;
    lm_push_host_function(task->loss->engine, "derive");
    lua_pushboolean(L, task->summed);
    lua_pushboolean(L, task->wants_value);
    lua_rawgeti(L, LUA_REGISTRYINDEX, task->loss->collection);
    lm_push_batch(call, &task->batch);
    push_buffers(call, task, task->batch.borrowed);
    lua_insert(L, 2);
    lua_call(L, 8, 1);
    task->value = lua_tonumber(L, -1);
}

static lumet_status derive(request task, double *value) {
    task.wants_value = value != NULL;
    const lumet_status status = lm_with_batch(task.loss->engine, &task.batch, run_derive, &task);
    if (value)
        *value = task.value;
    return status;
}

lumet_status lumet_loss_derive(lumet_metric *loss, const lumet_input *inputs, size_t count,
                               const lumet_derivative *wanted, size_t wanted_count, double *value) {
    return derive((request){loss, {inputs, count}, wanted, .count = wanted_count}, value);
}

lumet_status lumet_loss_derive_sum(lumet_metric *loss, const lumet_input *inputs, size_t count,
                                   const lumet_derivative *wanted, size_t wanted_count,
                                   double *value) {
    return derive((request){loss, {inputs, count}, wanted, .count = wanted_count, .summed = true},
                  value);
}

/* Gives the host's copy of a value its elements, in the last step of the batch that can fail. */
static bool fill_field(lm_context *context, lm_deferred *deferred) {
    lm_tensor *field = deferred->holds[0];
    const lm_tensor *dense = lm_dense(context, deferred->needs[0], field->view.dtype);
    if (dense) {
        lm_node_share(field, dense, dense->view.data);
        ((lumet_value *)deferred->subject)->array = field->view;
    }
    return dense != NULL;
}

/* keep(apply, values, mask). It runs inside the batch, so that nothing is left to allocate once
 * that has been counted. */
static int keep_pullback(lua_State *L) {
    static const lm_deferred_type filling = {.prepare = fill_field};
    static const char *const names[] = {"values", "mask"};
    lumet_pullback *pullback = lua_touserdata(L, lua_upvalueindex(1));
    lm_call call = lm_begin_call(L, pullback->engine->binding, NULL);
    const size_t count = lua_isnil(L, 3) ? 1 : 2;
    pullback->values =
        (lumet_value){.is_table = true, .fields = pullback->fields, .field_count = count};
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        lm_tensor *x = lm_tensor_argument(&call, (int)i + 2);
        const lumet_dtype dtype = x->view.dtype;
        lm_tensor *field =
            lm_node_new(call.context,
                        lm_is_float(dtype) || dtype == LUMET_UINT64 ? lm_lane(dtype) : LUMET_INT64,
                        x->view.rank, x->dims);
        lm_push_tensor(&call, field);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
        pullback->fields[i] = (lumet_value){.name = names[i]};
        lm_check(&call, lm_batch_defer(call.context,
                                       (lm_deferred){&filling, .needs = {x}, .holds = {field},
                                                     .subject = &pullback->fields[i]}));
    }
    pullback->keeper = luaL_ref(L, LUA_REGISTRYINDEX);
    lua_pushvalue(L, 1);
    pullback->function = luaL_ref(L, LUA_REGISTRYINDEX);
    return 0;
}

static void run_forward(lm_call *call, void *argument) {
    request *task = argument;
    lua_State *L = call->L;
    lumet_pullback *pullback = lua_newuserdata(L, sizeof *pullback);
    *pullback = (lumet_pullback){task->loss->engine, LUA_NOREF, LUA_NOREF, LUA_NOREF};
    pullback->anchor = luaL_ref(L, LUA_REGISTRYINDEX);
    task->pullback = pullback;
    lm_push_host_function(pullback->engine, "forward");
    lua_newtable(L);
    for (size_t i = 0; i < task->count; i++) {
        lua_pushstring(L, task->names[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_pushlightuserdata(L, pullback);
    lua_pushcclosure(L, keep_pullback, 1);
    lua_rawgeti(L, LUA_REGISTRYINDEX, task->loss->collection);
    lm_push_batch(call, &task->batch);
    lua_call(L, 7, 0);
}

lumet_status lumet_loss_forward(lumet_metric *loss, const lumet_input *inputs, size_t count,
                                const char *const *names, size_t name_count,
                                lumet_pullback **pullback) {
    request task = {loss, {inputs, count}, .names = names, .count = name_count};
    const lumet_status status = lm_with_batch(loss->engine, &task.batch, run_forward, &task);
    if (status != LUMET_OK)
        lumet_pullback_free(task.pullback);
    *pullback = status == LUMET_OK ? task.pullback : NULL;
    return status;
}

const lumet_value *lumet_pullback_values(const lumet_pullback *pullback) {
    return &pullback->values;
}

static void run_apply(lm_call *call, void *argument) {
    request *task = argument;
    lua_State *L = call->L;
    lua_rawgeti(L, LUA_REGISTRYINDEX, task->pullback->function);
    lm_push_batch(call, &task->batch);
    lua_settop(L, 2);
    push_buffers(call, task, task->batch.borrowed);
    lua_insert(L, 2);
    lua_call(L, 2, 0);
}

lumet_status lumet_pullback_apply(lumet_pullback *pullback, const lumet_view *cotangent,
                                  const lumet_derivative *wanted, size_t wanted_count) {
    const lumet_input first = {"y_true", *cotangent}; /* the name only makes it come first */
    request task = {NULL, {&first, 1}, wanted, .count = wanted_count, .pullback = pullback};
    return lm_with_batch(pullback->engine, &task.batch, run_apply, &task);
}

void lumet_pullback_free(lumet_pullback *pullback) {
    if (pullback)
        lm_let_go(pullback->engine,
                  (int[]){pullback->function, pullback->keeper, pullback->anchor});
}
