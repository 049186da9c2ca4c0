/* Lending a host's arrays to Lua for the length of one call. */
#include "host/engine.h"

#include "exec/eager/lists.h"
#include "graph/read.h"
#include "tensor/dlpack.h"

#include <string.h>

enum { DEEPEST = 17 }; /* the column itself, and its parts */

void lm_push_texts(lua_State *L, const char *const *texts, size_t count) {
    lua_createtable(L, (int)lm_min((int64_t)count, 1 << 30), 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushstring(L, texts[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

lm_tensor *lm_copy_from_host(lm_context *context, const lumet_view *view) {
    return lm_borrow(context, view, NULL) ? lm_copy(context, view, view->dtype) : NULL;
}

/* Pops a value into a lumet.Traits, which is the metatable of `extra`. */
static void set_trait(lua_State *L, int extra, const char *trait, const char *input) {
    if (!lua_getmetatable(L, extra)) {
        lua_newtable(L);
        lua_pushvalue(L, -1);
        lua_setmetatable(L, extra);
    }
    luaL_getsubtable(L, -1, trait);
    lua_pushvalue(L, -3);
    lua_setfield(L, -2, input);
    lua_pop(L, 3);
}

static void note_traits(lua_State *L, int extra, const lumet_input *input) {
    lumet_traits traits = {0};
    memcpy(&traits, input->traits, (size_t)lm_min((int64_t)input->traits->size, sizeof traits));
    if (traits.is_spare) {
        lua_pushboolean(L, true);
        set_trait(L, extra, "spare", input->name);
    }
    if (traits.is_sorted) {
        lua_pushboolean(L, true);
        set_trait(L, extra, "sorted", input->name);
    }
    if (traits.name_count > 0) {
        lm_push_texts(L, traits.names, traits.name_count);
        set_trait(L, extra, "names", input->name);
    }
}

_Noreturn static void refuse_input(lm_call *call, const char *input) {
    lm_raise(call, call->context->error.status, "%s: %s", input, call->context->error.message);
}

static void push_part(lm_call *call, const lumet_input *part, const char *input, int depth);

/* As a lumet.Described. */
static void push_nesting(lm_call *call, const lumet_input *column, const char *input, int depth) {
    lua_State *L = call->L;
    const lumet_nesting *nesting = column->nesting;
    if (depth == DEEPEST || column->view.rank < 1 || (nesting->offsets && nesting->part_count != 1))
        lm_raise(
            call, LUMET_ESHAPE,
            "%s: lists have one part, view.shape[0] is the rows, and parts nest %d deep at most",
            input, DEEPEST);
    luaL_checkstack(L, LUA_MINSTACK, "lists nest too deeply");
    lua_newtable(L);
    lua_newtable(L);
    lua_newtable(L);
    for (size_t i = 0; i < nesting->part_count; i++) {
        push_part(call, &nesting->parts[i], input, depth + 1);
        lua_rawseti(L, -3, (lua_Integer)i + 1);
        lua_pushstring(L, nesting->parts[i].name ? nesting->parts[i].name : "");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -3, "names");
    lua_setfield(L, -2, "parts");
    if (!nesting->offsets)
        return;
    const lumet_view *items = &nesting->parts->view,
                     given = {(void *)nesting->offsets, LUMET_INT64, 1,
                              &(int64_t){column->view.shape[0] + 1}};
    lm_tensor *offsets = lm_copy(call->context, &given, LUMET_INT64);
    if (!lm_read_offsets(call->context, offsets, items->shape[0], &(lm_offsets){0}))
        refuse_input(call, input);
    lm_push_tensor(call, offsets);
    lua_setfield(L, -2, "offsets");
}

static void push_text(lm_call *call, const lumet_input *input) {
    lm_push_texts(call->L, input->texts, input->view.rank > 0 ? (size_t)input->view.shape[0] : 0);
    lm_push_column_helper(call, "Text");
    lua_setmetatable(call->L, -2);
}

/* Parts are copied, so that a script may keep lists like any Lua value. */
static void push_part(lm_call *call, const lumet_input *part, const char *input, int depth) {
    lm_tensor *copy;
    if (part->view.rank < 1)
        lm_raise(call, LUMET_ESHAPE, "%s: each part needs an axis of rows", input);
    if (part->nesting)
        push_nesting(call, part, input, depth);
    else if (part->texts)
        push_text(call, part);
    else if ((copy = lm_copy_from_host(call->context, &part->view)))
        lm_push_tensor(call, copy);
    else
        refuse_input(call, input);
}

static void push_input(lm_call *call, const lumet_input *input, lm_storage *borrowed) {
    if (input->nesting) {
        lm_push_column_helper(call, "from_host");
        push_nesting(call, input, input->name, 0);
        lua_pushstring(call->L, input->name);
        lua_call(call->L, 2, 1);
    } else if (input->texts) {
        push_text(call, input);
    } else {
        lm_tensor *tensor = lm_borrow(call->context, &input->view, borrowed);
        if (!tensor)
            refuse_input(call, input->name);
        lm_push_tensor(call, tensor);
    }
}

void lm_push_batch(lm_call *call, lm_host_batch *batch) {
    static const char *const arguments[] = {"y_true", "y_pred", "sample_weight"};
    lua_State *L = call->L;
    lm_check(call, (batch->borrowed = lm_storage_borrow(&call->context->heap)) != NULL);
    const int first = lua_gettop(L) + 1, extra = first + 3;
    lua_settop(L, extra);
    for (const lumet_input *input = batch->inputs; input < batch->inputs + batch->count; input++) {
        int slot = first;
        while (slot < extra && strcmp(input->name, arguments[slot - first]) != 0)
            slot++;
        if ((slot == extra || input->traits) && lua_isnil(L, extra)) {
            lua_newtable(L);
            lua_replace(L, extra);
        }
        if (input->traits)
            note_traits(L, extra, input);
        push_input(call, input, batch->borrowed);
        if (slot == extra)
            lua_setfield(L, extra, input->name);
        else
            lua_replace(L, slot);
    }
}

lumet_status lm_with_batch(lumet_engine *engine, lm_host_batch *batch, lm_action *action,
                           void *argument) {
    if (lm_is_torn(engine))
        return LUMET_EUSAGE;
    const unsigned outer = lm_begin_use(engine);
    lm_open_arena(engine->binding);
    const lumet_status status = lm_protect(engine, action, argument);
    lm_close_arena(engine->binding);
    lm_return_buffer(engine->binding, batch->borrowed);
    engine->busy_in = outer;
    return status;
}

static void refuse_dlpack(lm_call *call, void *fault) {
    lm_raise(call, LUMET_EUSAGE, "the DLPack tensor %s", (const char *)fault);
}

lumet_status lumet_view_from_dlpack(lumet_engine *engine, const void *tensor, lumet_view *view) {
    lm_dl_tensor given; /* the host's has another type */
    memcpy(&given, tensor, sizeof given);
    *view = (lumet_view){0};
    const char *fault = lm_view_dlpack(&given, view);
    return fault ? lm_protect(engine, refuse_dlpack, (void *)fault) : LUMET_OK;
}
