/* Lets the metrics of a collection share what a library function made of their batch. */
#include "bind/binding.h"

#include <math.h>

enum { TENSORS = 3, OPTIONS = TENSORS + 1, MOST_OPTIONS = 6, MOST_RESULTS = 8 };

/* The upvalues. The names of the options follow. */
enum { MEMORY = 1, FUNCTION, RESULTS, FIRST_NAME };

typedef struct noted {
    uint64_t id; /* of a tensor; for anything else, its type */
    double number;
    const char *text; /* alive, since the results' table holds it */
} noted;

typedef struct memory {
    lm_binding *binding;
    int options, results;
    uint64_t batch;   /* 0 if there are no results */
    unsigned present; /* a bit for each result that was not nil */
    noted key[TENSORS + MOST_OPTIONS];
} memory;

/* These two give false for a value that could change, or be taken for another. */
static bool note_tensor(lm_call *call, int index, noted *note) {
    const lm_tensor *x = lm_to_tensor(call, index);
    *note = (noted){x ? x->id : 0};
    return x || lua_isnil(call->L, index);
}

static bool note_option(lua_State *L, int which, noted *note) {
    lua_pushvalue(L, lua_upvalueindex(FIRST_NAME + which));
    const int type = lua_gettable(L, OPTIONS);
    *note = (noted){(uint64_t)type};
    switch (type) {
    case LUA_TNIL: return true;
    case LUA_TBOOLEAN: note->number = lua_toboolean(L, -1); return true;
    case LUA_TNUMBER: return fabs(note->number = lua_tonumber(L, -1)) < 0x1p53;
    case LUA_TSTRING: note->text = lua_tostring(L, -1); return true;
    default: return false;
    }
}

/* False if the collector has taken one. */
static bool push_results(lua_State *L, const memory *last) {
    bool whole = true;
    for (int i = 0; i < last->results; i++)
        whole &= (lua_rawgeti(L, lua_upvalueindex(RESULTS), i + 1) != LUA_TNIL) ==
                 (last->present >> i & 1);
    return whole;
}

static void call_function(lua_State *L, const memory *last) {
    lua_pushvalue(L, lua_upvalueindex(FUNCTION));
    for (int index = 1; index <= OPTIONS; index++)
        lua_pushvalue(L, index);
    lua_call(L, OPTIONS, last->results);
}

static int call_or_recall(lua_State *L) {
    memory *last = lua_touserdata(L, lua_upvalueindex(MEMORY));
    lm_call call = lm_begin_call(L, last->binding, NULL);
    const lm_batch *current = &call.context->batches[call.context->depth];
    const uint64_t batch = current->id;
    lua_settop(L, OPTIONS);
    if (!current->is_shared) {
        call_function(L, last);
        return last->results;
    }
    noted key[LM_LENGTH(last->key)];
    const int count = TENSORS + last->options, top = OPTIONS + last->options;
    bool can_keep = lua_istable(L, OPTIONS), same = last->batch == batch;
    for (int i = 0; can_keep && i < count; i++) {
        can_keep =
            i < TENSORS ? note_tensor(&call, i + 1, &key[i]) : note_option(L, i - TENSORS, &key[i]);
        same &= key[i].id == last->key[i].id && key[i].number == last->key[i].number &&
                key[i].text == last->key[i].text;
    }
    if (can_keep && same && push_results(L, last))
        return last->results;

    lua_settop(L, top);
    call_function(L, last);
    last->batch = can_keep ? batch : 0, last->present = 0;
    for (int i = 0; can_keep && i < count; i++) {
        last->key[i] = key[i];
        if (key[i].text) {
            lua_pushvalue(L, i + 2);
            lua_rawseti(L, lua_upvalueindex(RESULTS), MOST_RESULTS + 1 + i - TENSORS);
        }
    }
    for (int i = 0; can_keep && i < last->results; i++) {
        last->present |= (unsigned)!lua_isnil(L, top + 1 + i) << i;
        lua_pushvalue(L, top + 1 + i);
        lua_rawseti(L, lua_upvalueindex(RESULTS), i + 1);
    }
    return last->results;
}

/* core.shared(fn, results, option, ...) */
static int shared(lm_call *call) {
    lua_State *L = call->L;
    const int options = lua_gettop(L) - 2, results = (int)lua_tointeger(L, 2);
    luaL_argcheck(L, options <= MOST_OPTIONS && results <= MOST_RESULTS, 2, "too many");
    lua_createtable(L, MOST_RESULTS + MOST_OPTIONS, 0); /* so that filling it cannot fail */
    lua_newtable(L);
    lua_pushliteral(L, "v");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    lua_replace(L, 2);
    *(memory *)lua_newuserdata(L, sizeof(memory)) = (memory){call->binding, options, results};
    lua_insert(L, MEMORY);
    lua_pushcclosure(L, call_or_recall, lua_gettop(L));
    return 1;
}

const lm_function lm_sharing_functions[] = {{"shared", shared}, {NULL}};
