#include "host/engine.h"

typedef struct request {
    lumet_metric *metric;
    lm_host_batch batch;
    const lumet_report *report;
} request;

static void run_check(lm_call *call, void *argument) {
    request *task = argument;
    lua_State *L = call->L;
    lm_push_host_function(task->metric->engine, "check");
    lua_rawgeti(L, LUA_REGISTRYINDEX, task->metric->collection);
    lm_push_batch(call, &task->batch);
    lua_call(L, 5, 1);
    const size_t count = lua_rawlen(L, -1);
    struct {
        lumet_report report;
        lumet_finding findings[];
    } *made = lua_newuserdata(L, sizeof *made + count * sizeof *made->findings);
    lua_setfield(L, -2, "structures");
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        made->findings[i] = (lumet_finding){lm_text_field(L, "law"), lm_text_field(L, "verdict"),
                                            lm_text_field(L, "detail")};
        lua_pop(L, 1);
    }
    made->report = (lumet_report){lm_text_field(L, "passed") != NULL, lm_text_field(L, "text"),
                                  made->findings, count};
    lm_keep_latest(L, &task->metric->result);
    task->report = &made->report;
}

lumet_status lumet_metric_check(lumet_metric *metric, const lumet_input *inputs, size_t count,
                                const lumet_report **report) {
    request task = {metric, {inputs, count}};
    const lumet_status status = lm_with_batch(metric->engine, &task.batch, run_check, &task);
    *report = task.report;
    return status;
}
