/* Walks over a metric's `self`: to take it back after a failure, and to keep its tensors.
 *
 * Small state is logged before, and settled after, every update. Larger state is walked only as
 * often as updates have paid for it, which keeps a growing table from making them quadratic. State
 * that is just a few accumulators is *steady*: one log serves until it is seen to have changed. */
#include "bind/member.h"

#include "graph/batch.h"
#include "graph/build.h"

#include <string.h>

enum {
    FREE_ENTRIES = 256,
    CREDIT_PER_UPDATE = 8,
    ROWS_PER_CREDIT = 4,
    NUMBERS_PER_ENTRY = 32 /* copying this many from a buffer costs about as much as one entry */
};

typedef struct walk {
    lm_call *call;
    lm_member *member;
    int log;  /* a stack index, or 0 when settling */
    int seen; /* the index of a table that is both the set and the queue of nested tables */
    int64_t queued, entries, budget;
    bool is_light;
} walk;

bool lm_keep_value(lm_call *call, int index, bool detach) {
    lm_tensor *tensor = lm_to_tensor(call, index);
    if (!tensor)
        return false;
    lm_tensor *kept = detach ? lm_detach(call->context, tensor) : tensor;
    lm_check(call, kept && lm_keep(call->context, kept));
    if (kept != tensor)
        lm_push_tensor(call, kept);
    lm_buy_out(call, kept != tensor ? lua_gettop(call->L) : index);
    return kept != tensor;
}

static void log_value(const walk *visit, int index) {
    lua_pushvalue(visit->call->L, index);
    lua_rawseti(visit->call->L, visit->log, ++visit->member->logged);
}

static void enqueue(walk *visit, int index) {
    lua_State *L = visit->call->L;
    if (visit->queued == 0) {
        lua_createtable(L, 4, 4);
        lua_replace(L, visit->seen);
    }
    lua_pushvalue(L, index);
    const bool is_new = lua_rawget(L, visit->seen) == LUA_TNIL;
    lua_pop(L, 1);
    if (!is_new)
        return;
    lua_pushvalue(L, index);
    lua_pushboolean(L, true);
    lua_rawset(L, visit->seen);
    lua_pushvalue(L, index);
    lua_rawseti(L, visit->seen, ++visit->queued);
}

static size_t buffer_size(const lm_buffer *buffer) {
    return sizeof *buffer + (size_t)buffer->count * sizeof(double);
}

static void visit_buffer(walk *visit, const lm_buffer *buffer, int index) {
    visit->entries += buffer->count / NUMBERS_PER_ENTRY;
    if (!visit->log || visit->entries > visit->budget)
        return;
    lua_State *L = visit->call->L;
    memcpy(lm_push_object(visit->call, LM_BUFFER, buffer_size(buffer)), buffer,
           buffer_size(buffer));
    log_value(visit, index);
    log_value(visit, -1);
    log_value(visit, -1);
    lua_pop(L, 1);
}

/* The log keeps these two alive, so nothing else can come to have their addresses. */
static void note_steady(lua_State *L, lm_member *member, int key, bool is_accumulator) {
    const void *name = lua_topointer(L, key);
    member->is_steady &= is_accumulator && name && member->steady_entries < LM_MOST_STEADY;
    if (!member->is_steady)
        return;
    member->steady[member->steady_entries][0] = name;
    member->steady[member->steady_entries++][1] = lua_topointer(L, key + 1);
}

static bool is_still_steady(lua_State *L, lm_member *member, int index) {
    if (!member->is_steady)
        return false;
    int same = 0;
    lua_getiuservalue(L, index, LM_MEMBER_STATE);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1), same++) {
        if (same == member->steady_entries || lua_topointer(L, -2) != member->steady[same][0] ||
            lua_topointer(L, -1) != member->steady[same][1]) {
            lua_pop(L, 3);
            return member->is_steady = false;
        }
    }
    lua_pop(L, 1);
    return member->is_steady = same == member->steady_entries;
}

/* The log is triples: a table with a key and value; a table three times, to empty it; or a buffer
 * with its copy twice. */
static void visit_table(walk *visit, int table) {
    lm_call *call = visit->call;
    lua_State *L = call->L;
    const int key = table + 1, value = table + 2;
    for (lua_pushnil(L); visit->entries <= visit->budget && lua_next(L, table);
         lua_settop(L, key)) {
        visit->entries++;
        for (int index = table; visit->log && index <= value; index++)
            log_value(visit, index);
        const int type = lua_type(L, value), key_type = lua_type(L, key);
        const lm_class class = type == LUA_TUSERDATA ? lm_class_of(call, value) : LM_CLASS_COUNT;
        const bool is_accumulator = class == LM_ACCUMULATOR || class == LM_COUNTS;
        visit->is_light &= key_type == LUA_TSTRING &&
                           (type == LUA_TNUMBER || type == LUA_TBOOLEAN || is_accumulator);
        if (visit->log)
            note_steady(L, visit->member, key, is_accumulator && visit->is_light);
        if (type == LUA_TTABLE) {
            enqueue(visit, value);
        } else if (class == LM_BUFFER) {
            visit_buffer(visit, lm_to_object(call, value, LM_BUFFER), value);
        } else if (!visit->log && class == LM_TENSOR && lm_keep_value(call, value, true)) {
            lua_pushvalue(L, key);
            lua_insert(L, -2);
            lua_rawset(L, table);
        }
        if (key_type == LUA_TTABLE)
            enqueue(visit, key);
        else if (!visit->log && key_type == LUA_TUSERDATA)
            lm_keep_value(call, key, false);
    }
}

static int64_t walk_state(lm_call *call, lm_member *member, int index, bool logging,
                          int64_t budget) {
    lua_State *L = call->L;
    const int top = lua_gettop(L), table = top + 3;
    walk visit = {call, member, logging ? top + 1 : 0, top + 2, .budget = budget, .is_light = true};
    lua_getiuservalue(L, index, LM_MEMBER_LOG);
    lua_pushnil(L);
    lua_getiuservalue(L, index, LM_MEMBER_STATE);
    visit_table(&visit, table);
    for (int64_t next = 1; next <= visit.queued && visit.entries <= budget; next++) {
        lua_settop(L, visit.seen);
        lua_rawgeti(L, visit.seen, next);
        for (int i = 0; logging && i < 3; i++)
            log_value(&visit, table);
        visit_table(&visit, table);
    }
    lua_settop(L, top);
    if (logging)
        member->log_is_light = visit.is_light;
    return visit.entries;
}

bool lm_log_state(lm_call *call, lm_member *member, int index, bool is_untouched) {
    if (is_untouched ? member->is_steady : is_still_steady(call->L, member, index)) {
        member->logged = 3 * (int64_t)member->steady_entries;
        return true;
    }
    member->logged = member->steady_entries = 0;
    member->log_is_light = false;
    const int64_t budget = FREE_ENTRIES + member->credit;
    member->is_steady = member->walked = member->entries <= budget;
    if (member->walked && walk_state(call, member, index, true, budget) > budget) {
        lm_close_log(call, member, index, false);
        member->entries = 2 * budget; /* a guess, doubling until a walk gets through */
        member->walked = false;
    }
    member->logged = member->walked ? member->logged : -1;
    return member->walked;
}

void lm_settle_state(lm_call *call, lm_member *member, int index) {
    if (member->walked) {
        member->entries = is_still_steady(call->L, member, index)
                              ? member->steady_entries
                              : walk_state(call, member, index, false, INT64_MAX);
        member->credit = 0;
    }
    member->credit +=
        CREDIT_PER_UPDATE + call->context->batches[call->context->depth].rows / ROWS_PER_CREDIT;
}

/* Pops a table, having removed all that is in it. */
static void empty_table(lua_State *L) {
    for (lua_pushnil(L); lua_next(L, -2);) {
        lua_pop(L, 1);
        lua_pushvalue(L, -1);
        lua_pushnil(L);
        lua_rawset(L, -4);
    }
    lua_pop(L, 1);
}

void lm_empty_log(lm_call *call, int index) {
    lua_getiuservalue(call->L, index, LM_MEMBER_LOG);
    empty_table(call->L);
}

static void replay(lm_call *call, int log, int64_t logged) {
    lua_State *L = call->L;
    for (int64_t at = 1; at <= logged; at += 3) {
        for (int i = 0; i < 3; i++)
            lua_rawgeti(L, log, at + i);
        lm_buffer *buffer = lm_to_object(call, -3, LM_BUFFER);
        if (buffer)
            memcpy(buffer, lm_to_object(call, -1, LM_BUFFER), buffer_size(buffer));
        else if (!lua_istable(L, -3)) /* a hook that updates its own metric has used the log */
            break;
        else if (lua_rawequal(L, -3, -2) && lua_rawequal(L, -3, -1))
            empty_table(L);
        else
            lua_rawset(L, -3);
        lua_settop(L, log);
    }
}

void lm_close_log(lm_call *call, lm_member *member, int index, bool restore) {
    lua_State *L = call->L;
    if (restore ? member->logged < 0 : lm_forget_light_log(member))
        return;
    lua_getiuservalue(L, index, LM_MEMBER_LOG);
    const int log = lua_gettop(L);
    member->is_steady = false;
    if (restore) {
        lua_getiuservalue(L, index, LM_MEMBER_STATE);
        empty_table(L);
        replay(call, log, member->logged);
    }
    for (; member->logged > 0; member->logged--) {
        lua_pushboolean(L, false);
        lua_rawseti(L, log, member->logged);
    }
    lua_pop(L, 1);
}
