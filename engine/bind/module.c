/* Opens `lumet.core` and the Lua library that is compiled in beside it. */
#include "bind/binding.h"

#include "bind/sources.h"
#include "state/accumulator.h"
#include "state/batch.h"
#include "state/counts.h"
#include "state/keys.h"
#include "state/lifetime.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LEAST_GARBAGE = 2 << 20 };

static const char binding_key[] = "lumet.binding";

void lm_end_call(lm_call *call) {
    lm_drain(call->context, call->mark);
    const lm_heap *heap = &call->context->heap;
    if (heap->used <= call->binding->collect_at)
        return;
    lua_gc(call->L, LUA_GCSTEP, 0); /* in generational mode, this looks only at what is new */
    if (heap->used + LEAST_GARBAGE / 2 <= call->binding->collect_at)
        return;
    lua_gc(call->L, LUA_GCCOLLECT, 0);
    const int64_t lua_bytes = (int64_t)lua_gc(call->L, LUA_GCCOUNT, 0) * 1024;
    int64_t garbage = lm_max((int64_t)heap->used / 2, 4 * lua_bytes);
    if (heap->limit) /* Lua's own last-ditch collection frees no tensors, so leave it room */
        garbage = lm_min(garbage, ((int64_t)heap->limit - (int64_t)heap->used - lua_bytes) / 2);
    call->binding->collect_at = heap->used + (size_t)lm_max(LEAST_GARBAGE, garbage);
}

typedef struct bound_function {
    lm_binding *binding;
    lm_function function;
} bound_function;

LM_INLINE int run_body(lua_State *L, const bound_function *bound) {
    lm_call call = lm_begin_call(L, bound->binding, bound->function.name);
    call.variant = bound->function.variant;
    if (call.context->site)
        lm_note_site(&call);
    if (call.binding->notes_lines)
        lm_note_line(L, call.binding);
    if (bound->function.most_arguments && lua_gettop(L) > bound->function.most_arguments)
        lm_refuse_surplus(&call, bound->function.most_arguments);
    const int results = bound->function.body(&call);
    if (call.binding->is_eager && !call.binding->limits.at_prompt) {
        call.binding->is_eager = lm_batch_flush(call.context); /* or it would fail at every call */
        lm_check(&call, call.binding->is_eager);
    }
    lm_end_call(&call);
    return results;
}

static int enter_original(lua_State *L) {
    return run_body(L, lua_touserdata(L, lua_upvalueindex(1)));
}

/* While a script is lowered, notes.stand_ins may have a function of the same name. That is called
 * with the original, and then the arguments. */
static int enter_stand_in(lua_State *L, const bound_function *bound) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, bound->binding->helpers[LM_NOTES]);
    lua_getfield(L, -1, "stand_ins");
    lua_getfield(L, -1, bound->function.name);
    if (lua_isnil(L, -1)) {
        lua_pop(L, 3);
        return enter_original(L);
    }
    lua_insert(L, 1);
    lua_pop(L, 2);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushcclosure(L, enter_original, 1);
    lua_insert(L, 2);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

static int enter(lua_State *L) {
    const bound_function *bound = lua_touserdata(L, lua_upvalueindex(1));
    if (!bound->binding->host_modes && !lm_numbers_are_standard()) {
        lua_pushvalue(L, lua_upvalueindex(1));
        lua_pushcclosure(L, enter, 1);
        return lm_call_in_standard_modes(L, bound->binding);
    }
    return bound->binding->context.lowering.is_on ? enter_stand_in(L, bound) : run_body(L, bound);
}

/* Adds functions to the table on top of the stack. */
static void add_functions(lua_State *L, lm_binding *binding, const lm_function *functions) {
    for (; functions->name; functions++) {
        *(bound_function *)lua_newuserdata(L, sizeof(bound_function)) =
            (bound_function){binding, *functions};
        lua_pushcclosure(L, enter, 1);
        lua_setfield(L, -2, functions->name);
    }
}

/* Our userdata start with a tag, and those with a finalizer then hold one pointer. */
static void *take_pointer(lua_State *L) {
    void **fields = lua_touserdata(L, 1), *pointer = fields[1];
    fields[1] = NULL;
    return pointer;
}

static int collect_tensor(lua_State *L) {
    lm_release(lua_touserdata(L, lua_upvalueindex(1)), take_pointer(L));
    return 0;
}

static int collect_accumulator(lua_State *L) {
    lm_accumulator_release(lua_touserdata(L, lua_upvalueindex(1)), take_pointer(L));
    return 0;
}

static int collect_counts(lua_State *L) {
    lm_counts_release(lua_touserdata(L, lua_upvalueindex(1)), take_pointer(L));
    return 0;
}

static int collect_keys(lua_State *L) {
    lm_heap *heap = &((lm_context *)lua_touserdata(L, lua_upvalueindex(1)))->heap;
    lm_keys *keys = take_pointer(L);
    if (keys)
        lm_keys_free(heap, keys);
    lm_free(heap, keys, sizeof *keys);
    return 0;
}

static int collect_binding(lua_State *L) {
    lm_binding *binding = lua_touserdata(L, 1);
    lm_close_limits(L, binding);
    if (binding->context.explanation)
        fclose(binding->context.explanation);
    free(binding->explained);
    lm_context_close(&binding->context);
    return 0;
}

/* Pushes the class's metatable. getmetatable() gives only the name, which keeps __gc out of reach.
 */
static void new_class(lua_State *L, lm_binding *binding, lm_class class, const char *name,
                      lua_CFunction collect) {
    lua_newtable(L);
    lua_pushstring(L, name);
    lua_setfield(L, -2, "__name");
    lua_pushstring(L, name);
    lua_setfield(L, -2, "__metatable");
    if (collect) {
        lua_pushlightuserdata(L, &binding->context);
        lua_pushcclosure(L, collect, 1);
        lua_setfield(L, -2, "__gc");
    }
    lua_pushvalue(L, -1);
    binding->metatables[class] = luaL_ref(L, LUA_REGISTRYINDEX);
}

/* Methods are found here; anything else goes on to the function that indexes elements. */
static int find_method(lua_State *L) {
    if (lua_type(L, 2) == LUA_TSTRING) {
        lua_pushvalue(L, 2);
        if (lua_rawget(L, lua_upvalueindex(2)) != LUA_TNIL)
            return 1;
    }
    return enter(L);
}

static void open_array_class(lua_State *L, lm_binding *binding, lm_class class, int methods) {
    new_class(L, binding, class, class == LM_BUFFER ? "lumet.Buffer" : "lumet.Tensor",
              class == LM_TENSOR ? collect_tensor : NULL);
    add_functions(L, binding, lm_tensor_operators);
    add_functions(L, binding, lm_tensor_metamethods);
    if (class == LM_BUFFER)
        add_functions(L, binding, lm_buffer_metamethods);
    lua_getfield(L, -1, "__index");
    lua_getupvalue(L, -1, 1);
    lua_pushvalue(L, methods);
    lua_pushcclosure(L, find_method, 2);
    lua_setfield(L, -3, "__index");
    lua_pop(L, 1);
}

static void push_core(lua_State *L, lm_binding *binding) {
    lua_newtable(L);
    const int core = lua_gettop(L);
    add_functions(L, binding, lm_constructor_functions);
    add_functions(L, binding, lm_accumulator_functions);
    add_functions(L, binding, lm_key_functions);
    add_functions(L, binding, lm_random_functions);
    add_functions(L, binding, lm_check_functions);
    add_functions(L, binding, lm_message_functions);
    add_functions(L, binding, lm_source_functions);
    add_functions(L, binding, lm_file_functions);
    add_functions(L, binding, lm_text_functions);
    add_functions(L, binding, lm_column_functions);
    add_functions(L, binding, lm_update_functions);
    add_functions(L, binding, lm_gradient_functions);
    add_functions(L, binding, lm_reading_functions);
    add_functions(L, binding, lm_scale_functions);
    add_functions(L, binding, lm_lowering_functions);
    add_functions(L, binding, lm_saving_functions);
    add_functions(L, binding, lm_limit_functions);
    add_functions(L, binding, lm_mode_functions);
    add_functions(L, binding, lm_debugging_functions);
    if (LM_LUAJIT)
        add_functions(L, binding, lm_wrapping_functions);

    lua_newtable(L);
    const int methods = lua_gettop(L);
    add_functions(L, binding, lm_tensor_operations);
    add_functions(L, binding, lm_inspecting_functions);
    lua_newtable(L);
    for (lm_class class = LM_TENSOR; class <= LM_WRAPPED; class ++) {
        open_array_class(L, binding, class, methods);
        lua_rawseti(L, -2, (lua_Integer) class + 1);
    }
    lua_setfield(L, core, "array_metatables");
    lua_setfield(L, core, "methods");

    new_class(L, binding, LM_ACCUMULATOR, "lumet.Accumulator", collect_accumulator);
    lua_newtable(L);
    add_functions(L, binding, lm_accumulator_methods);
    lua_setfield(L, -2, "__index");
    lua_setfield(L, core, "accumulator_metatable");

    new_class(L, binding, LM_COUNTS, "lumet.Counts", collect_counts);
    lua_newtable(L);
    add_functions(L, binding, lm_counts_methods);
    lua_setfield(L, -2, "__index");
    lua_setfield(L, core, "counts_metatable");

    new_class(L, binding, LM_LISTS, "lumet.Lists", NULL);
    lua_setfield(L, core, "lists_metatable");

    new_class(L, binding, LM_INSTANCE, "lumet.Instance", NULL);
    new_class(L, binding, LM_KEYS, "lumet.Keys", collect_keys);
    lua_pop(L, 2);

    lua_pushliteral(L, LUMET_VERSION);
    lua_setfield(L, core, "version");
    lua_pushstring(L, binding->context.kernels->name);
    lua_setfield(L, core, "instruction_set");
}

static int run_library_module(lua_State *L) {
    const lm_source *source = lua_touserdata(L, 1);
    const char *chunk_name = lua_pushfstring(L, LM_LIBRARY_PREFIX "%s", source->name);
    if (lm_load_source(L, source, chunk_name) != 0)
        return lua_error(L);
    lua_call(L, 0, 1);
    return 1;
}

/* The modes decide how the numbers in a source are read. */
static int load_library_module(lua_State *L) {
    lua_settop(L, 0);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushcfunction(L, run_library_module);
    return lm_call_in_standard_modes(L, lm_binding_of(L));
}

static void write_message(void *user LM_UNUSED, int is_warning, const char *text) {
    fprintf(stderr, "%s%s\n", is_warning ? "lumet: warning: " : "", text);
}

static void install(lua_State *L) {
    lm_binding *binding = lua_newuserdata(L, sizeof *binding);
    memset(binding, 0, sizeof *binding);
    lm_context_open(&binding->context);
    binding->collect_at = LEAST_GARBAGE;
    binding->era = 1;
    binding->on_message = write_message;
    lua_newtable(L); /* marked for finalizing before any tensor, so finalized after them all */
    lua_pushcfunction(L, collect_binding);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    lua_setfield(L, LUA_REGISTRYINDEX, binding_key);

    lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
    push_core(L, binding);
    lua_setfield(L, -2, "lumet.core");
    lua_getfield(L, LUA_REGISTRYINDEX, "_PRELOAD");
    for (const lm_source *source = lm_library_sources; source->name; source++) {
        lua_pushlightuserdata(L, (void *)source);
        lua_pushcclosure(L, load_library_module, 1);
        lua_setfield(L, -2, source->name);
    }
    lua_pop(L, 2);
}

lm_binding *lm_binding_of(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, binding_key);
    lm_binding *binding = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return binding;
}

lm_binding *lm_open_lumet(lua_State *L) {
    if (!lm_binding_of(L))
        install(L);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "lumet.init");
    lua_call(L, 1, 1);
    return lm_binding_of(L);
}

int lm_open_module(lua_State *L) {
    luaL_checkversion(L);
    lm_open_lumet(L);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "lumet.runtime.module");
    lua_call(L, 1, 1);
    lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
    lua_getfield(L, -1, "lumet.core");
    lua_pushboolean(L, isatty(STDIN_FILENO) && isatty(STDERR_FILENO));
    lua_setfield(L, -2, "on_terminal");
    lua_pop(L, 2);
    return 1;
}
