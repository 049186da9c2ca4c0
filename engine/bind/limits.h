/* Stopping a script that runs too long, takes too much memory, or is interrupted.
 *
 * Limits hold only while a hook runs, so the engine can always clean up after one. A script cannot
 * carry on by catching the error: it is raised again at each instruction, and when the hook ends.
 */
#ifndef LM_LIMITS_H
#define LM_LIMITS_H

#include "bind/runtime.h"
#include "lumet_types.h"

typedef struct lm_limits {
    double seconds, megabytes; /* 0 for no limit */
    int (*should_stop)(void *user);

    bool profiles;
    bool interprets; /* whether LuaJIT's compiler was turned off for their sake */

    bool at_prompt; /* whether the outermost call is a line that a person typed */
    int depth;      /* of hooks within hooks; the outermost one's clock counts */
    double deadline, next_poll;
    lumet_status stopped; /* why the latest hook was, if it was */
    lua_Hook host_hook;
    int host_mask, host_count;

    lua_Alloc allocate; /* the state's own, while ours stands in front of it */
    void *allocator;
    lua_State *collector; /* an idle thread to run the collector on */
    size_t collect_past;  /* bytes in use, from which a hook starts with a collection */
} lm_limits;

struct lm_binding;
struct lm_call;

/* Call this after setting the first three fields. It may raise. */
void lm_apply_limits(struct lm_call *call);
void lm_close_limits(lua_State *L, struct lm_binding *binding);

/* lua_pcall for what runs scripts, with the limits in force and errors explained. Push the function
 * with the first of these, which puts a message handler below it. That stays on the stack. */
void lm_push_script_caller(struct lm_call *call, lua_CFunction caller);
int lm_call_script(struct lm_call *call, int arguments, int results);

/* For the end of such a call, in case the script caught the error. */
void lm_refuse_if_stopped(struct lm_call *call);

/* If the error on top of the stack is Lua's own for a refused allocation, names the limit. */
void lm_explain_no_memory(struct lm_call *call);

/* Gives the next hook within that call its own time. */
void lm_restart_clock(struct lm_binding *binding);

#endif
