/* The table of keys behind lumet.By and groups. */
#include "bind/binding.h"

#include "exec/eager/lists.h"
#include "state/keys.h"

static lm_keys *keys_argument(lm_call *call) {
    return *(lm_keys **)lm_to_object(call, 1, LM_KEYS);
}

/* core.keys() */
static int new_keys(lm_call *call) {
    lm_keys **handle = lm_push_object(call, LM_KEYS, sizeof(lm_keys *));
    lm_check(call, (*handle = lm_allocate(&call->context->heap, sizeof(lm_keys))) != NULL);
    **handle = (lm_keys){0};
    return 1;
}

static lm_tensor *number_texts(lm_call *call, lm_keys *keys) {
    lua_State *L = call->L;
    lm_tensor *ids = lm_empty(call->context, LUMET_INT64, 1, &(int64_t){(int64_t)lua_rawlen(L, 2)});
    for (int64_t i = 0; ids && i < ids->count; i++, lua_pop(L, 1)) {
        if (lua_rawgeti(L, 2, (lua_Integer)i + 1) != LUA_TSTRING)
            lm_raise(call, LUMET_EVALUE, "a list of keys must be all text, or all numbers");
        size_t length;
        const char *text = lua_tolstring(L, -1, &length);
        if ((((int64_t *)ids->view.data)[i] = lm_number_text(call->context, keys, text, length)) <
            0)
            return NULL;
    }
    return ids;
}

static lm_tensor *number_packed_texts(lm_call *call, lm_keys *keys) {
    lm_offsets texts;
    const char *bytes = lm_texts_argument(call, 2, &texts);
    lm_tensor *ids = lm_empty(call->context, LUMET_INT64, 1, &texts.rows);
    for (int64_t i = 0; ids && i < texts.rows; i++)
        if ((((int64_t *)ids->view.data)[i] =
                 lm_number_text(call->context, keys, bytes + texts.at[i],
                                (size_t)(texts.at[i + 1] - texts.at[i]))) < 0)
            return NULL;
    return ids;
}

/* core.number_keys(keys, given, offsets): the id of each, and how many keys there now are. With
 * offsets, the keys are texts, and `given` is their bytes. */
static int number_keys(lm_call *call) {
    lua_State *L = call->L;
    call->name = NULL;
    lm_keys *keys = keys_argument(call);
    const bool is_packed = !lua_isnoneornil(L, 3),
               is_text = lua_istable(L, 2) && lua_rawgeti(L, 2, 1) == LUA_TSTRING;
    lm_push_tensor(call, is_packed ? number_packed_texts(call, keys)
                         : is_text
                             ? number_texts(call, keys)
                             : lm_number_keys(call->context, keys, lm_tensor_argument(call, 2)));
    lua_pushinteger(L, (lua_Integer)keys->count);
    return 2;
}

/* core.keys_by_id(keys): a tensor, or a list of texts. */
static int keys_by_id(lm_call *call) {
    const lm_keys *keys = keys_argument(call);
    if (!(keys->kinds & 1U << LM_KEY_TEXT))
        return lm_push_tensor(call, lm_numbers_by_id(call->context, keys));
    lua_createtable(call->L, (int)keys->count, 0);
    for (int64_t id = 0; id < keys->count; id++) {
        size_t length;
        const char *text = lm_text_by_id(keys, id, &length);
        lua_pushlstring(call->L, text, length);
        lua_rawseti(call->L, -2, (lua_Integer)id + 1);
    }
    return 1;
}

const lm_function lm_key_functions[] = {
    {"keys", new_keys},
    {"number_keys", number_keys},
    {"keys_by_id", keys_by_id},
    {NULL},
};
