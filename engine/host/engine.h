/* What the files behind lumet.h share. */
#ifndef LM_ENGINE_H
#define LM_ENGINE_H

#include "bind/binding.h"
#include "lumet.h"

struct lumet_engine {
    lua_State *L; /* the module lumet.host stays at the bottom of its stack */
    lm_binding *binding;
    bool trusted;
    char *message;
};

/* A userdata, anchored in the registry with the values that it refers to. */
struct lumet_metric {
    lumet_engine *engine;
    int anchor, runner, update, result; /* registry references */
    bool reads_extra;
};

typedef void lm_action(lm_call *call, void *argument);

/* Runs `action` so that no Lua error can escape. It finds lumet.host at index 1. */
lumet_status lm_protect(lumet_engine *engine, lm_action *action, void *argument);

/* Converts the result on top of the stack. The metric keeps it until the next. */
const lumet_value *lm_export_value(lm_call *call, lumet_metric *metric);

#endif
