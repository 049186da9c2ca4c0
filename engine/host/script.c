/* The calls of lumet.h that ask about a metric's script, or replace it. */
#include "host/engine.h"

typedef struct request {
    lumet_metric *metric;
    const char *text; /* a source, or an input's name */
    bool flag;
    const lumet_description *description;
} request;

static void run_reload(lm_call *call, void *argument) {
    request *task = argument;
    lm_push_method(task->metric, "reload");
    lua_pushstring(call->L, task->text);
    lua_call(call->L, 2, 1);
    task->flag = lua_toboolean(call->L, -1);
}

lumet_status lumet_metric_reload(lumet_metric *metric, const char *source, int *kept) {
    request task = {metric, source, .flag = true};
    const lumet_status status = lm_protect(metric->engine, run_reload, &task);
    if (kept)
        *kept = task.flag;
    return status;
}

static int64_t number_field(lua_State *L, const char *name) {
    lua_getfield(L, -1, name);
    const int64_t number = lua_isnumber(L, -1) ? lua_tointeger(L, -1) : lua_toboolean(L, -1);
    lua_pop(L, 1);
    return number;
}

/* A list of strings in the table on top of the stack, which keeps the array alive. */
static const char *const *texts_field(lua_State *L, const char *name, size_t *count) {
    lua_getfield(L, -1, name);
    *count = lua_rawlen(L, -1);
    const char **texts = lua_newuserdata(L, *count * sizeof *texts);
    lua_setfield(L, -2, "array");
    for (size_t i = 0; i < *count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        texts[i] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return texts;
}

static void run_describe(lm_call *call, void *argument) {
    request *task = argument;
    lua_State *L = call->L;
    lm_push_host_function(task->metric->engine, "describe");
    lua_rawgeti(L, LUA_REGISTRYINDEX, task->metric->collection);
    lua_call(L, 1, 1);
    lumet_description *made = lua_newuserdata(L, sizeof *made);
    lua_setfield(L, -2, "structure");
    *made = (lumet_description){
        lm_text_field(L, "label"),           lm_text_field(L, "name"),
        lm_text_field(L, "source"),          lm_text_field(L, "better"),
        (int)number_field(L, "is_loss"),     (int)number_field(L, "batch_dependent"),
        (int)number_field(L, "reads_extra"), number_field(L, "rows"),
        (int)number_field(L, "has_state"),
    };
    made->inputs = texts_field(L, "inputs", &made->input_count);
    made->input_count /= 2;
    made->classes = texts_field(L, "classes", &made->class_count);
    made->classes_are_numbers = (int)number_field(L, "classes_are_numbers");
    lm_keep_latest(L, &task->metric->result);
    task->description = made;
}

lumet_status lumet_metric_describe(lumet_metric *metric, const lumet_description **description) {
    request task = {metric};
    const lumet_status status = lm_protect(metric->engine, run_describe, &task);
    *description = task.description;
    return status;
}

static void run_reads(lm_call *call, void *argument) {
    request *task = argument;
    lm_push_host_function(task->metric->engine, "reads");
    lua_rawgeti(call->L, LUA_REGISTRYINDEX, task->metric->collection);
    lua_pushstring(call->L, task->text);
    lua_call(call->L, 2, 1);
    task->flag = lua_toboolean(call->L, -1);
}

lumet_status lumet_metric_reads(lumet_metric *metric, const char *name, int *reads) {
    request task = {metric, name};
    const lumet_status status = lm_protect(metric->engine, run_reads, &task);
    *reads = task.flag;
    return status;
}

static void run_set_training(lm_call *call, void *argument) {
    const request *task = argument;
    lm_push_method(task->metric, "set_training");
    lua_pushboolean(call->L, task->flag);
    lua_call(call->L, 2, 0);
}

lumet_status lumet_metric_set_training(lumet_metric *metric, int training) {
    return lm_protect(metric->engine, run_set_training, &(request){metric, .flag = training});
}
