/* The calls of lumet.h that export a script's program, and take in what it has counted. */
#include "host/engine.h"

#include <string.h>

typedef struct request {
    lumet_metric *metric;
    const lumet_input *inputs;
    size_t count;
    lumet_lowering lowering;
    const char *text; /* the program, or a layout */
    const double *totals;
} request;

static void push_placeholder(lm_call *call, const lumet_input *input) {
    lua_State *L = call->L;
    const lumet_view *view = &input->view;
    if (input->texts || (unsigned)view->dtype >= LM_DTYPE_COUNT || view->rank < 0 ||
        view->rank > LUMET_MAX_RANK)
        lm_raise(call, LUMET_EUSAGE, "%s: a placeholder needs a lumet_dtype, and at most %d axes",
                 input->name, LUMET_MAX_RANK);
    lua_newtable(L);
    lua_pushstring(L, input->name);
    lua_setfield(L, -2, "name");
    lua_pushstring(L, lm_dtypes[view->dtype].name);
    lua_setfield(L, -2, "dtype");
    lm_push_lengths(L, view->rank, view->shape);
    lua_setfield(L, -2, "shape");
}

static void run_lower(lm_call *call, void *argument) {
    request *task = argument;
    const lumet_lowering *lowering = &task->lowering;
    lua_State *L = call->L;
    lm_push_host_function(task->metric->engine, "lower");
    lua_rawgeti(L, LUA_REGISTRYINDEX, task->metric->collection);
    lua_newtable(L);
    lua_newtable(L);
    for (size_t i = 0; i < task->count; i++) {
        push_placeholder(call, &task->inputs[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "inputs");
    lua_pushstring(L, lowering->reduction);
    lua_setfield(L, -2, "reduction");
    lua_pushinteger(L, lowering->order);
    lua_setfield(L, -2, "order");
    lm_push_texts(L, lowering->names, lowering->name_count);
    lua_setfield(L, -2, "names");
    lm_push_texts(L, lowering->ids, lowering->id_count);
    lua_setfield(L, -2, "ids");
    lua_pushboolean(L, lowering->is_wide);
    lua_setfield(L, -2, "is_wide");
    lua_call(L, 2, 1);
    task->text = lua_tostring(L, -1);
    lm_keep_latest(L, &task->metric->result);
}

lumet_status lumet_metric_lower(lumet_metric *metric, const lumet_input *inputs, size_t count,
                                const lumet_lowering *lowering, const char **program) {
    request task = {metric, inputs, count};
    memcpy(&task.lowering, lowering, (size_t)lm_min((int64_t)lowering->size, sizeof *lowering));
    const lumet_status status = lm_protect(metric->engine, run_lower, &task);
    *program = status == LUMET_OK ? task.text : NULL;
    return status;
}

static void run_absorb(lm_call *call, void *argument) {
    const request *task = argument;
    const int64_t count = (int64_t)task->count;
    lm_push_host_function(task->metric->engine, "absorb");
    lua_rawgeti(call->L, LUA_REGISTRYINDEX, task->metric->collection);
    lua_pushstring(call->L, task->text);
    lm_push_tensor(call, lm_copy(call->context,
                                 &(lumet_view){(void *)task->totals, LUMET_FLOAT64, 1, &count},
                                 LUMET_FLOAT64));
    lua_call(call->L, 3, 0);
}

lumet_status lumet_metric_absorb(lumet_metric *metric, const char *layout, const double *totals,
                                 size_t count) {
    request task = {metric, .count = count, .text = layout, .totals = totals};
    return lm_protect(metric->engine, run_absorb, &task);
}
