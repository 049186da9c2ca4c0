/* What the files behind lumet.h share. */
#ifndef LM_ENGINE_H
#define LM_ENGINE_H

#include "bind/binding.h"
#include "lumet.h"

/* A lua_Alloc, whose user data is an lm_pool. */
void *lm_lua_allocate(void *user, void *block, size_t old_size, size_t size);

struct lumet_engine {
    lm_pool memory;
    lua_State *L;
    int host; /* a registry reference to the module lumet.host */
    lm_binding *binding;
    bool trusted;
    char *message;
    unsigned busy_in; /* the fork generation in which a call began that has not ended, or 0 */
};

/* Whether this is a child of a fork that came in the middle of another thread's call. */
static inline bool lm_is_torn(const lumet_engine *engine) {
    return engine->busy_in && engine->busy_in != lm_fork_generation();
}

/* Gives what to put back in `busy_in` afterwards. */
static inline unsigned lm_begin_use(lumet_engine *engine) {
    const unsigned outer = engine->busy_in;
    engine->busy_in = lm_fork_generation();
    return outer;
}

/* A userdata, anchored in the registry with the values that it refers to. */
struct lumet_metric {
    lumet_engine *engine;
    int anchor, collection, result; /* registry references */
    bool has_members;               /* if not, it is an evaluation, which is updated in Lua */
};

/* Pops a collection, and gives it a handle. */
lumet_metric *lm_adopt_collection(lumet_engine *engine);

typedef void lm_action(lm_call *call, void *argument);

/* Runs `action` so that no Lua error can escape. It starts with an empty stack. */
lumet_status lm_protect(lumet_engine *engine, lm_action *action, void *argument);

/* Frees a handle's registry references. */
void lm_let_go(const lumet_engine *engine, const int references[3]);

/* Pushes a function of the module lumet.host. */
void lm_push_host_function(const lumet_engine *engine, const char *name);

typedef struct lm_host_batch {
    const lumet_input *inputs;
    size_t count;
    lm_storage *borrowed;
} lm_host_batch;

/* Pushes a list of strings. */
void lm_push_texts(lua_State *L, const char *const *texts, size_t count);

/* Like lm_copy, for a view that has to be checked first. */
lm_tensor *lm_copy_from_host(lm_context *context, const lumet_view *view);

/* Pushes y_true, y_pred, weight and extra, each perhaps nil. */
void lm_push_batch(lm_call *call, lm_host_batch *batch);

/* lm_protect for an action that pushes `batch`. It then takes the host's memory away from Lua. */
lumet_status lm_with_batch(lumet_engine *engine, lm_host_batch *batch, lm_action *action,
                           void *argument);

/* Pushes a method of the metric's collection, and the collection. */
void lm_push_method(const lumet_metric *metric, const char *name);

/* A string in the table on top of the stack, which keeps it alive; or NULL. */
const char *lm_text_field(lua_State *L, const char *name);

/* Pops a value. A registry reference keeps it, in place of what that kept before. */
void lm_keep_latest(lua_State *L, int *keeper);

/* Converts the value on top of the stack, and replaces it with what keeps the conversion alive. */
const lumet_value *lm_convert_value(lm_call *call);

/* Both of those, for a result. */
const lumet_value *lm_export_value(lm_call *call, int *keeper);

#endif
