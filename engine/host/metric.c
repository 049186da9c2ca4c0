#include "host/engine.h"

#include "bind/metrics/instance.h"

#include <math.h>

typedef struct loading {
    lumet_engine *engine;
    const char *function; /* of lumet.host */
    const char *name, *source;
    lumet_metric *const *members;
    size_t count;
    lumet_metric **out;
    const lumet_option *options;
} loading;

lumet_metric *lm_adopt_collection(lumet_engine *engine) {
    lua_State *L = engine->L;
    const bool has_members = lua_rawlen(L, -1) > 0;
    lumet_metric *metric = lua_newuserdata(L, sizeof *metric);
    *metric = (lumet_metric){.engine = engine, .result = LUA_NOREF, .has_members = has_members};
    metric->anchor = luaL_ref(L, LUA_REGISTRYINDEX);
    metric->collection = luaL_ref(L, LUA_REGISTRYINDEX);
    return metric;
}

/* As if it had been typed, so that a state saved under either form suits the other. */
static void push_option(lm_call *call, const lumet_option *option) {
    lua_State *L = call->L;
    if (option->text) {
        lua_pushstring(L, option->text);
    } else if (option->texts) {
        lm_push_texts(L, option->texts, option->text_count);
    } else if (option->array.data || option->array.rank) {
        lm_tensor *array = lm_copy_from_host(call->context, &option->array);
        if (!array)
            lm_raise(call, call->context->error.status, "the option '%s': %s", option->name,
                     call->context->error.message);
        if (array->view.rank > 0)
            lm_push_table(call, array);
        else if (array->view.dtype == LUMET_BOOL)
            lua_pushboolean(L, *(const uint8_t *)option->array.data);
        else
            lm_push_element(call, array, 0);
    } else if (option->is_boolean) {
        lua_pushboolean(L, option->number != 0);
    } else if (fabs(option->number) <= INT32_MAX && option->number == floor(option->number)) {
        lua_pushinteger(L, (lua_Integer)option->number); /* larger ones would wrap when squared */
    } else {
        lua_pushnumber(L, option->number);
    }
}

static void push_options(lm_call *call, const lumet_option *options, size_t count) {
    lua_State *L = call->L;
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        if (lua_getfield(L, -1, options[i].name) != LUA_TNIL)
            lm_raise(call, LUMET_EUSAGE, "the option '%s' is given twice", options[i].name);
        lua_pop(L, 1);
        push_option(call, &options[i]);
        lua_setfield(L, -2, options[i].name);
    }
}

static void run_load(lm_call *call, void *argument) {
    const loading *task = argument;
    lua_State *L = call->L;
    lm_push_host_function(task->engine, task->function);
    lua_pushboolean(L, task->engine->trusted);
    lua_pushstring(L, task->name);
    lua_pushstring(L, task->source);
    push_options(call, task->options, task->count);
    lua_call(L, 4, 1);
    *task->out = lm_adopt_collection(task->engine);
}

static lumet_status load(lumet_engine *engine, const char *function, const char *name,
                         const char *source, lumet_metric **metric) {
    *metric = NULL;
    return lm_protect(engine, run_load, &(loading){engine, function, name, source, .out = metric});
}

lumet_status lumet_metric_load(lumet_engine *engine, const char *name, lumet_metric **metric) {
    return load(engine, "load", name, NULL, metric);
}

lumet_status lumet_metric_load_source(lumet_engine *engine, const char *name, const char *source,
                                      lumet_metric **metric) {
    return load(engine, "load_source", name, source, metric);
}

lumet_status lumet_metric_load_with(lumet_engine *engine, const char *name, const char *source,
                                    const lumet_option *options, size_t count,
                                    lumet_metric **metric) {
    *metric = NULL;
    return lm_protect(engine, run_load,
                      &(loading){engine, source ? "load_source" : "load", name, source,
                                 .count = count, .out = metric, .options = options});
}

lumet_status lumet_metric_load_expression(lumet_engine *engine, const char *expression,
                                          lumet_metric **metric) {
    return load(engine, "load_expression", expression, "metric", metric);
}

lumet_status lumet_loss_load_expression(lumet_engine *engine, const char *expression,
                                        lumet_metric **loss) {
    return load(engine, "load_expression", expression, "loss", loss);
}

static void run_collect(lm_call *call, void *argument) {
    const loading *task = argument;
    lua_State *L = call->L;
    lm_push_host_function(task->engine, "collect");
    lua_newtable(L);
    for (size_t i = 0; i < task->count; i++) {
        if (task->members[i]->engine != task->engine)
            lm_raise(call, LUMET_EUSAGE, "a collection's members must belong to its engine");
        lua_rawgeti(L, LUA_REGISTRYINDEX, task->members[i]->collection);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_call(L, 1, 1);
    *task->out = lm_adopt_collection(task->engine);
}

lumet_status lumet_metric_collect(lumet_engine *engine, lumet_metric *const *members, size_t count,
                                  lumet_metric **collection) {
    *collection = NULL;
    return lm_protect(engine, run_collect,
                      &(loading){engine, .members = members, .count = count, .out = collection});
}

static void run_copy(lm_call *call, void *argument) {
    const loading *task = argument;
    lm_push_method(task->members[0], "copy");
    lua_call(call->L, 1, 1);
    *task->out = lm_adopt_collection(task->engine);
}

lumet_status lumet_metric_copy(lumet_metric *metric, lumet_metric **copy) {
    *copy = NULL;
    return lm_protect(metric->engine, run_copy,
                      &(loading){metric->engine, .members = &metric, .out = copy});
}

void lumet_metric_free(lumet_metric *metric) {
    enum { WORTH_COLLECTING = 8 << 20 }; /* in bytes of tensors, which Lua cannot see */
    if (!metric)
        return;
    const lumet_engine *engine = metric->engine;
    lm_let_go(engine, (int[]){metric->result, metric->collection, metric->anchor});
    if (!lm_is_torn(engine) && engine->binding->context.heap.used >= WORTH_COLLECTING)
        lua_gc(engine->L, LUA_GCCOLLECT, 0);
}

typedef struct request {
    lumet_metric *metric;
    lm_host_batch batch;
    const lumet_value **result;
    bool is_provisional;
} request;

static void run_update(lm_call *call, void *argument) {
    request *task = argument;
    if (task->metric->has_members) {
        lua_rawgeti(call->L, LUA_REGISTRYINDEX, task->metric->collection);
        lm_push_batch(call, &task->batch);
        lm_update(call);
    } else {
        lm_push_method(task->metric, "update");
        lm_push_batch(call, &task->batch);
        lua_call(call->L, 5, 0);
    }
}

lumet_status lumet_metric_update(lumet_metric *metric, const lumet_input *inputs, size_t count) {
    request task = {metric, {inputs, count}};
    return lm_with_batch(metric->engine, &task.batch, run_update, &task);
}

static void run_preview(lm_call *call, void *argument) {
    request *task = argument;
    lm_push_host_function(task->metric->engine, "preview");
    lua_rawgeti(call->L, LUA_REGISTRYINDEX, task->metric->collection);
    lm_push_batch(call, &task->batch);
    lua_call(call->L, 5, 0);
}

lumet_status lumet_metric_preview(lumet_metric *metric, const lumet_input *inputs, size_t count) {
    request task = {metric, {inputs, count}};
    return lm_with_batch(metric->engine, &task.batch, run_preview, &task);
}

static void run_result(lm_call *call, void *argument) {
    const request *task = argument;
    lm_push_host_function(task->metric->engine, "result");
    lua_rawgeti(call->L, LUA_REGISTRYINDEX, task->metric->collection);
    lua_pushboolean(call->L, task->is_provisional);
    lua_call(call->L, 2, 1);
    *task->result = lm_export_value(call, &task->metric->result);
}

lumet_status lumet_metric_result(lumet_metric *metric, const lumet_value **result) {
    *result = NULL;
    return lm_protect(metric->engine, run_result, &(request){metric, .result = result});
}

lumet_status lumet_metric_result_so_far(lumet_metric *metric, const lumet_value **result) {
    *result = NULL;
    return lm_protect(metric->engine, run_result,
                      &(request){metric, .result = result, .is_provisional = true});
}

void lm_push_method(const lumet_metric *metric, const char *name) {
    lua_State *L = metric->engine->L;
    lua_rawgeti(L, LUA_REGISTRYINDEX, metric->collection);
    lua_getfield(L, -1, name);
    lua_insert(L, -2);
}

static void run_reset(lm_call *call, void *argument) {
    lm_push_method(argument, "reset");
    lua_call(call->L, 1, 0);
}

lumet_status lumet_metric_reset(lumet_metric *metric) {
    return lm_protect(metric->engine, run_reset, metric);
}
