/* The calls of lumet.h that merge, copy, save and load. */
#include "host/engine.h"

#include <string.h>

typedef struct request {
    lumet_metric *metric;
    const char *method;
    const char *text; /* a path or a saved state */
    size_t size;
    lumet_load_mode mode;
    const lumet_metric *other;
    const char *const *names;
} request;

static void run_method(lm_call *call, void *argument) {
    const request *task = argument;
    lua_State *L = call->L;
    lm_push_method(task->metric, task->method);
    if (task->other) {
        lua_rawgeti(L, LUA_REGISTRYINDEX, task->other->collection);
    } else if (task->names) {
        lm_push_texts(L, task->names, task->size);
    } else {
        lua_pushlstring(L, task->text, task->size);
    }
    lua_createtable(L, 0, 1);
    lua_pushboolean(L, task->mode == LUMET_MERGE);
    lua_setfield(L, -2, "merge");
    lua_call(L, 3, 0);
}

static lumet_status call_method(request task) {
    return lm_protect(task.metric->engine, run_method, &task);
}

lumet_status lumet_metric_save_state(lumet_metric *metric, const char *path) {
    return call_method((request){metric, "save", path, strlen(path)});
}

lumet_status lumet_metric_load_state(lumet_metric *metric, const char *path, lumet_load_mode mode) {
    return call_method((request){metric, "load", path, strlen(path), mode});
}

static void run_save_bytes(lm_call *call, void *argument) {
    request *task = argument;
    lm_push_method(task->metric, "save_bytes");
    lua_call(call->L, 1, 1);
    task->text = lua_tolstring(call->L, -1, &task->size);
    lm_keep_latest(call->L, &task->metric->result);
}

lumet_status lumet_metric_save_bytes(lumet_metric *metric, const void **bytes, size_t *size) {
    request task = {metric};
    const lumet_status status = lm_protect(metric->engine, run_save_bytes, &task);
    *bytes = status == LUMET_OK ? task.text : NULL;
    *size = status == LUMET_OK ? task.size : 0;
    return status;
}

lumet_status lumet_metric_load_bytes(lumet_metric *metric, const void *bytes, size_t size,
                                     lumet_load_mode mode) {
    return call_method((request){metric, "load_bytes", bytes, size, mode});
}

static void run_refusal(lm_call *call, void *argument LM_UNUSED) {
    lm_raise(
        call, LUMET_EUSAGE,
        "the two metrics belong to different engines; pass the state as bytes, with LUMET_MERGE");
}

lumet_status lumet_metric_merge(lumet_metric *metric, const lumet_metric *other) {
    if (other->engine != metric->engine)
        return lm_protect(metric->engine, run_refusal, NULL);
    return call_method((request){metric, "merge", .other = other});
}

lumet_status lumet_metric_name_classes(lumet_metric *metric, const char *const *names,
                                       size_t count) {
    return count ? call_method((request){metric, "name_classes", .size = count, .names = names})
                 : LUMET_OK;
}
