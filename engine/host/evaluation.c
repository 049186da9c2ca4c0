#include "host/engine.h"

#include <string.h>

typedef struct request {
    lumet_metric *metric, **out;
    lumet_plan plan;
} request;

static void set_text(lua_State *L, const char *name, const char *text) {
    lua_pushstring(L, text);
    lua_setfield(L, -2, name);
}

static void set_number(lua_State *L, const char *name, double number) {
    if (number == 0)
        return;
    lua_pushnumber(L, number);
    lua_setfield(L, -2, name);
}

static void set_list(lua_State *L, const char *name, const char *const *texts, size_t count) {
    if (count == 0)
        return;
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        lua_pushstring(L, texts[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, name);
}

static void run_start(lm_call *call, void *argument) {
    const request *task = argument;
    lua_State *L = call->L;
    lm_push_host_function(task->metric->engine, "start_evaluation");
    lua_rawgeti(L, LUA_REGISTRYINDEX, task->metric->collection);
    lua_newtable(L);
    set_text(L, "by", task->plan.by);
    set_text(L, "baseline", task->plan.baseline);
    set_text(L, "resample", task->plan.resample);
    set_number(L, "ci", task->plan.ci);
    set_number(L, "resamples", (double)task->plan.resamples);
    set_number(L, "seed", (double)task->plan.seed);
    set_list(L, "by", task->plan.keys, task->plan.key_count);
    set_list(L, "baseline", task->plan.baselines, task->plan.baseline_count);
    set_number(L, "worst", (double)task->plan.worst);
    lua_call(L, 2, 1);
    *task->out = lm_adopt_collection(task->metric->engine);
}

lumet_status lumet_metric_evaluate(lumet_metric *metric, const lumet_plan *plan,
                                   lumet_metric **evaluation) {
    request task = {metric, evaluation};
    memcpy(&task.plan, plan, plan->size < sizeof task.plan ? plan->size : sizeof task.plan);
    *evaluation = NULL;
    return lm_protect(metric->engine, run_start, &task);
}
