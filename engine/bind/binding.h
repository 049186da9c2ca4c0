/* The Lua face of the core: the module `lumet.core`, on which the library in lua/ is built. */
#ifndef LM_BINDING_H
#define LM_BINDING_H

#include "base/process.h"
#include "bind/limits.h"
#include "bind/userdata.h"
#include "graph/rewrites.h"
#include "state/batch.h"

#include <string.h>

typedef enum lm_class {
    LM_TENSOR,
    LM_ARENA_TENSOR,
    LM_BUFFER,
    LM_WRAPPED, /* it starts with a lumet_view */
    LM_ACCUMULATOR,
    LM_COUNTS,
    LM_KEYS,
    LM_LISTS,
    LM_INSTANCE,
    LM_CLASS_COUNT
} lm_class;

/* Values that the Lua library supplies with core.set_helper. */
typedef enum lm_helper {
    LM_EXPLAIN_MISSING_METHOD,
    LM_EXPLAIN_ERROR,
    LM_READ_EXTRA,
    LM_NO_EXTRA,
    LM_NOTES,
    LM_COLUMNS, /* lua/lumet/columns/engine.lua */
    LM_HELPER_COUNT
} lm_helper;

enum { LM_ARENA_SIZE = 256 };

/* One for each Lua state. */
typedef struct lm_binding {
    lm_context context;
    int metatables[LM_CLASS_COUNT]; /* registry references; their addresses tag our userdata */
    int helpers[LM_HELPER_COUNT];   /* registry references */
    size_t collect_at;              /* see lm_end_call */
    bool in_loss;                   /* whether a tracked value with no axes stays a tensor */
    bool keeps_scalars;             /* whether any such value does */
    bool hears_reading;             /* whether any batch may have a listener */
    bool is_eager;  /* whether no work waits for the batch's end, so that a fault finds its hook */
    bool has_lists; /* whether any have been made, so that operations must look for them */
    bool notes_lines;    /* whether every call has lm_note_line called first */
    bool muted;          /* whether messages are dropped */
    lumet_status raised; /* the kind of the last error that lumet itself raised */
    lm_limits limits;
    lm_modes *host_modes; /* see modes.c; NULL while they are in force */
    char *explained;      /* the text of the context's `explanation` */
    size_t explained_length;
    uint64_t rewrites_off_before; /* the context's, while it is lowering */
    uint64_t random_state;
    void (*on_message)(void *user, int is_warning, const char *text);
    void *user;
    uint64_t era;   /* ends whenever reading an element might need a check again; never 0 */
    uint64_t arena; /* see userdata.c; 0 for none */
    int arena_count;
    lm_tensor *arena_tensors[LM_ARENA_SIZE];
} lm_binding;

/* A call from Lua in progress. */
typedef struct lm_call {
    lua_State *L;
    lm_binding *binding;
    lm_context *context;
    const char *name; /* for messages, or NULL */
    int variant;      /* tells apart the functions that share one body */
    size_t mark;      /* of the context's temporaries, when it began */
    bool given_scalar_tensor;
} lm_call;

/* The body returns its number of results, like any Lua C function. Its temporaries go when it does.
 */
typedef struct lm_function {
    const char *name;
    int (*body)(lm_call *call);
    int variant;
    int most_arguments; /* if not 0, any more are refused */
} lm_function;

/* Another library's further argument, such as `descending`, must not be dropped. */
void lm_refuse_surplus(lm_call *call, int most);

/* Each list ends with a NULL name. */
extern const lm_function lm_constructor_functions[], lm_inspecting_functions[],
    lm_tensor_operations[], lm_tensor_operators[], lm_tensor_metamethods[], lm_buffer_metamethods[],
    lm_accumulator_functions[], lm_accumulator_methods[], lm_counts_methods[], lm_check_functions[],
    lm_message_functions[], lm_file_functions[], lm_update_functions[], lm_gradient_functions[],
    lm_saving_functions[], lm_limit_functions[], lm_wrapping_functions[], lm_debugging_functions[],
    lm_reading_functions[], lm_text_functions[], lm_scale_functions[], lm_key_functions[],
    lm_random_functions[], lm_column_functions[], lm_lowering_functions[], lm_source_functions[];

/* Pushes the module `lumet`, opening it if need be. May raise. */
lm_binding *lm_open_lumet(lua_State *L);
lm_binding *lm_binding_of(lua_State *L);
/* The same for a host's own Lua, as a lua_CFunction. */
int lm_open_module(lua_State *L);

/* library.c. Like luaL_loadbuffer, for one of lm_library_sources. */
struct lm_source;
int lm_load_source(lua_State *L, const struct lm_source *source, const char *chunk_name);

/* Starts a call from C, so that a host can use the helpers below. */
static inline lm_call lm_begin_call(lua_State *L, lm_binding *binding, const char *name) {
    return (lm_call){L,    binding, &binding->context, name, 0, binding->context.temporaries.count,
                     false};
}

/* Releases the call's temporaries. Lua cannot see the memory behind tensors, so this also runs the
 * collector whenever that memory has grown by enough to pay for it. */
void lm_end_call(lm_call *call);

/* errors.c. Messages start with the line of the nearest script, never one of lumet's library. */
_Noreturn void lm_raise(lm_call *call, lumet_status status, const char *format, ...)
    LM_PRINTF(3, 4);
_Noreturn void lm_raise_core_error(lm_call *call);
/* Pushes "script.lua:7: ", or "". Gives the name of the library function that the script called. */
const char *lm_push_place(lua_State *L);
lm_placer lm_placer_for(const lm_call *call);
/* A function's name as a script writes it, or NULL if no script does. */
const char *lm_spelling(const char *name);

/* reading.c. To be called when a script reads numbers from `x`. If it gives true, they go through
 * lm_nudge; lm_as_read does both. */
bool lm_note_reading(lm_call *call, const lm_tensor *x);
double lm_nudge(const lm_call *call, double number);
lm_tensor *lm_as_read(lm_call *call, lm_tensor *x);
/* What goes into an accumulator counts as read once any is fetched from. Takes NULL. */
lm_tensor *lm_as_stored(lm_call *call, lm_tensor *x);
void lm_note_fetching(lm_call *call);
/* For each tensor that is made of plain numbers; NULL if they are not at hand. */
void lm_note_constant(lm_call *call, const lm_tensor *x);

/* gradients.c. To be called before each call, while tracing. */
void lm_note_site(lm_call *call);

/* modes.c. The first is like lua_pcall. The second calls the function on top of the stack with all
 * that lies below it, and gives the number of results. */
extern const lm_function lm_mode_functions[];
int lm_pcall_in_standard_modes(lua_State *L, lm_binding *binding, int arguments, int results,
                               int handler);
int lm_call_in_standard_modes(lua_State *L, lm_binding *binding);
/* A host's callback runs between these two, in the host's own modes. */
void lm_lend_modes(const lm_binding *binding);
void lm_reclaim_modes(const lm_binding *binding);

/* debugging.c. Has new nodes record the script's present line. */
void lm_note_line(lua_State *L, lm_binding *binding);
/* Adds the time so far to the last line, and moves on to the present one. */
void lm_charge_line(lua_State *L, lm_binding *binding);

/* userdata.c. The first two give NULL for a value of another class. */
void *lm_to_object(const lm_call *call, int index, lm_class class);
lm_tensor *lm_to_tensor(lm_call *call, int index);
/* Of a userdata; LM_CLASS_COUNT if it is not ours. */
lm_class lm_class_of(const lm_call *call, int index);
void *lm_push_object(lm_call *call, lm_class class, size_t size);
/* Raises the core's error if `tensor` is NULL, and returns 1; so do the other lm_push functions. */
int lm_push_tensor(lm_call *call, lm_tensor *tensor);
/* Lets the tensor at a positive index outlast the arena. */
void lm_move_out_of_arena(lm_call *call, int index);
void lm_open_arena(lm_binding *binding);
void lm_close_arena(lm_binding *binding);
/* Takes a host's memory away from the tensors that borrow it. Takes NULL. */
void lm_return_buffer(lm_binding *binding, lm_storage *borrowed);

/* arguments.c. These raise for a wrong argument. */
/* A tensor, buffer, number or nested table. */
lm_tensor *lm_tensor_argument(lm_call *call, int index);
lm_tensor *lm_optional_tensor(lm_call *call, int index);
int64_t lm_integer_argument(lm_call *call, int index, const char *what);
const char *lm_string_argument(lm_call *call, int index, const char *what);
lumet_dtype lm_dtype_argument(lm_call *call, int index);
int lm_axis_argument(lm_call *call, int index, const lm_tensor *x, int fallback);
/* A list of whole numbers, or one on its own; with `spread`, all the remaining arguments. */
lm_shape lm_list_argument(lm_call *call, int index, bool spread, const char *what);

/* A result with no axes becomes a Lua number, unless a loss's gradient depends on it. */
int lm_push_result(lm_call *call, lm_tensor *tensor);
int lm_push_element(lm_call *call, lm_tensor *tensor, int64_t position);

/* columns.c. The bytes of the texts at `index`, whose offsets come next. */
struct lm_offsets;
const char *lm_texts_argument(lm_call *call, int index, struct lm_offsets *offsets);

/* lowering.c. Pushes them as a list. */
void lm_push_lengths(lua_State *L, int count, const int64_t *lengths);

/* tables.c */
lm_tensor *lm_tensor_of_table(lm_call *call, int index, const lumet_dtype *dtype);
/* Raises if the value is a Lua integer that float64 would change. */
void lm_refuse_rounding(lm_call *call, int index);
lm_tensor *lm_join_list(lm_call *call, int index, int64_t axis, bool new_axis);
void lm_push_table(lm_call *call, lm_tensor *tensor);

/* The object in a userdata that is known to be ours. */
static inline void *lm_object_of(void *userdata) {
    return (void **)userdata + 1;
}

static inline void lm_push_helper(const lm_call *call, lm_helper helper) {
    lua_rawgeti(call->L, LUA_REGISTRYINDEX, call->binding->helpers[helper]);
}

static inline void lm_push_column_helper(const lm_call *call, const char *name) {
    lm_push_helper(call, LM_COLUMNS);
    lua_getfield(call->L, -1, name);
    lua_remove(call->L, -2);
}

/* Raises the core's error unless `ok`. */
static inline void lm_check(lm_call *call, bool ok) {
    if (!ok)
        lm_raise_core_error(call);
}

#define LM_LIBRARY_PREFIX "=[lumet] "

/* `frame` has been filled with "S". */
static inline bool lm_is_library(const lua_Debug *frame) {
    return strncmp(frame->source, LM_LIBRARY_PREFIX, sizeof LM_LIBRARY_PREFIX - 1) == 0;
}

#endif
