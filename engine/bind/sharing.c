/* Lets the metrics of a collection share what a library function made of their batch. */
#include "bind/binding.h"

#include <math.h>

enum { TENSORS = 3, OPTIONS = TENSORS + 1, MOST_OPTIONS = 6, MOST_RESULTS = 8 };

/* The upvalues. The names of the options follow. */
enum { MEMORY = 1, FUNCTION, RESULTS, FIRST_NAME };

/* An option's value, in one word. */
typedef struct noted {
    int type;
    union {
        double number;
        const void *text; /* alive, since the results' table holds it */
        uint64_t bits;
    };
} noted;

typedef struct key {
    uint64_t tensors[TENSORS];
    noted options[MOST_OPTIONS];
} key;

typedef struct memory {
    lm_binding *binding;
    int options, results;
    uint64_t batch;   /* 0 if there are no results */
    unsigned present; /* a bit for each result that was not nil */
    key given;
} memory;

/* Pushes the option. These two give false for a value that could change, or be taken for another.
 */
static bool note_option(lua_State *L, int which, noted *note) {
    lua_pushvalue(L, lua_upvalueindex(FIRST_NAME + which));
    *note = (noted){lua_gettable(L, OPTIONS), {.bits = 0}};
    switch (note->type) {
    case LUA_TNIL: return true;
    case LUA_TBOOLEAN: note->bits = (uint64_t)lua_toboolean(L, -1); return true;
    case LUA_TNUMBER: return fabs(note->number = lua_tonumber(L, -1)) < 0x1p53;
    case LUA_TSTRING: note->text = lua_tostring(L, -1); return true;
    default: return false;
    }
}

static bool note_arguments(lm_call *call, const memory *last, key *given, bool *same) {
    uint64_t changes = 0;
    for (int i = 0; i < TENSORS; i++) {
        const lm_tensor *x = lm_to_tensor(call, i + 1);
        if (!x && !lua_isnil(call->L, i + 1))
            return false;
        changes |= (given->tensors[i] = x ? x->id : 0) ^ last->given.tensors[i];
    }
    for (int i = 0; i < last->options; i++) {
        noted *note = &given->options[i];
        if (!note_option(call->L, i, note))
            return false;
        changes |= (note->bits ^ last->given.options[i].bits) |
                   (uint64_t)(note->type ^ last->given.options[i].type);
    }
    *same = changes == 0;
    return true;
}

/* False if the collector has taken one. */
static bool push_results(lua_State *L, const memory *last) {
    for (int i = 0; i < last->results; i++) {
        if (!(last->present >> i & 1))
            lua_pushnil(L);
        else if (lua_rawgeti(L, lua_upvalueindex(RESULTS), i + 1) == LUA_TNIL)
            return false;
    }
    return true;
}

static void keep(lua_State *L, int index, int position) {
    lua_pushvalue(L, index);
    lua_rawseti(L, lua_upvalueindex(RESULTS), position);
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
    if (lua_gettop(L) != OPTIONS)
        lua_settop(L, OPTIONS);
    key given;
    bool same;
    if (!current->is_shared || !lua_istable(L, OPTIONS) ||
        !note_arguments(&call, last, &given, &same)) {
        call_function(L, last);
        return last->results;
    }
    if (same && last->batch == batch && push_results(L, last))
        return last->results;

    const int top = OPTIONS + last->options;
    lua_settop(L, top);
    call_function(L, last);
    last->batch = batch, last->present = 0, last->given = given;
    for (int i = 0; i < last->options; i++)
        if (given.options[i].type == LUA_TSTRING)
            keep(L, OPTIONS + 1 + i, MOST_RESULTS + 1 + i);
    for (int i = 0; i < last->results; i++) {
        if (!lua_isnil(L, top + 1 + i)) {
            last->present |= 1U << i;
            keep(L, top + 1 + i, i + 1);
        }
    }
    return last->results;
}

void lm_push_weak_list(lua_State *L, int length) {
    lua_createtable(L, length, 0);
    lua_newtable(L);
    lua_pushliteral(L, "v");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
}

/* core.shared(fn, results, option, ...) */
static int shared(lm_call *call) {
    lua_State *L = call->L;
    const int options = lua_gettop(L) - 2, results = (int)lua_tointeger(L, 2);
    luaL_argcheck(L, options <= MOST_OPTIONS && results <= MOST_RESULTS, 2, "too many");
    lm_push_weak_list(L, MOST_RESULTS + MOST_OPTIONS);
    lua_replace(L, 2);
    *(memory *)lua_newuserdata(L, sizeof(memory)) = (memory){call->binding, options, results};
    lua_insert(L, MEMORY);
    lua_pushcclosure(L, call_or_recall, lua_gettop(L));
    return 1;
}

const lm_function lm_sharing_functions[] = {{"shared", shared}, {NULL}};
