/* What the files behind lumet.h share. */
#ifndef LM_ENGINE_H
#define LM_ENGINE_H

#include "bind/binding.h"
#include "lumet.h"

enum { LM_LUA_SIZE_CLASSES = 9 };

typedef struct lm_lua_memory {
    void *spare[LM_LUA_SIZE_CLASSES];
    size_t spare_count;
} lm_lua_memory;

/* A lua_Alloc, whose user data is a zeroed lm_lua_memory. */
void *lm_lua_allocate(void *user, void *block, size_t old_size, size_t size);
void lm_lua_memory_close(lm_lua_memory *memory);

struct lumet_engine {
    lm_lua_memory memory;
    lua_State *L;
    int host; /* a registry reference to the module lumet.host */
    lm_binding *binding;
    bool trusted;
    char *message;
};

/* A userdata, anchored in the registry with the values that it refers to. */
struct lumet_metric {
    lumet_engine *engine;
    int anchor, runner, result; /* registry references */
    bool reads_extra;
};

typedef void lm_action(lm_call *call, void *argument);

/* Runs `action` so that no Lua error can escape. It starts with an empty stack. */
lumet_status lm_protect(lumet_engine *engine, lm_action *action, void *argument);

/* Pushes a function of the module lumet.host. */
void lm_push_host_function(const lumet_engine *engine, const char *name);

/* Converts the result on top of the stack. The metric keeps it until the next. */
const lumet_value *lm_export_value(lm_call *call, lumet_metric *metric);

#endif
