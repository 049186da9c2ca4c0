/* The calls of lumet.h that ask about a metric's script, or replace it. */
#include "host/engine.h"

typedef struct request {
    lumet_metric *metric;
    const char *source;
    bool kept;
    const lumet_description *description;
} request;

static void run_reload(lm_call *call, void *argument) {
    request *task = argument;
    lm_push_method(task->metric, "reload");
    lua_pushstring(call->L, task->source);
    lua_call(call->L, 2, 1);
    task->kept = lua_toboolean(call->L, -1);
}

lumet_status lumet_metric_reload(lumet_metric *metric, const char *source, int *kept) {
    request task = {metric, source, .kept = true};
    const lumet_status status = lm_protect(metric->engine, run_reload, &task);
    if (kept)
        *kept = task.kept;
    return status;
}

static int64_t number_field(lua_State *L, const char *name) {
    lua_getfield(L, -1, name);
    const int64_t number = lua_isnumber(L, -1) ? lua_tointeger(L, -1) : lua_toboolean(L, -1);
    lua_pop(L, 1);
    return number;
}

static void run_describe(lm_call *call, void *argument) {
    request *task = argument;
    lua_State *L = call->L;
    lm_push_host_function(task->metric->engine, "describe");
    lua_rawgeti(L, LUA_REGISTRYINDEX, task->metric->runner);
    lua_call(L, 1, 1);
    lumet_description *made = lua_newuserdata(L, sizeof *made);
    lua_setfield(L, -2, "structure");
    *made = (lumet_description){
        lm_text_field(L, "label"),           lm_text_field(L, "name"),
        lm_text_field(L, "source"),          lm_text_field(L, "better"),
        (int)number_field(L, "is_loss"),     (int)number_field(L, "batch_dependent"),
        (int)number_field(L, "reads_extra"), number_field(L, "rows"),
    };
    lm_keep_latest(L, &task->metric->result);
    task->description = made;
}

lumet_status lumet_metric_describe(lumet_metric *metric, const lumet_description **description) {
    request task = {metric};
    const lumet_status status = lm_protect(metric->engine, run_describe, &task);
    *description = task.description;
    return status;
}
