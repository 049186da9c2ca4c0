/* Walks over a metric's `self`: to take it back after a failure, and to keep its tensors.
 *
 * Small state is logged before, and settled after, every update. State that is just a few
 * accumulators is *steady*: one log serves until it is seen to have changed. Walking large state
 * each time would make a growing table quadratic, so it is settled only as often as updates have
 * paid for, and its way back is a *history* (lua/lumet/state/history.lua). Where a history cannot
 * be kept, it is logged like small state. */
#include "bind/member.h"

#include "graph/batch.h"
#include "graph/build.h"

#include <math.h>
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

static const char history_key[] = "history"; /* in the log's table */

static void drop_history(lua_State *L, lm_member *member, int index) {
    if (!member->has_history)
        return;
    lua_getiuservalue(L, index, LM_MEMBER_LOG);
    lua_pushnil(L);
    lua_setfield(L, -2, history_key);
    lua_pop(L, 1);
    member->has_history = false;
}

/* Pushes a method of the history, and its first four arguments. */
static void push_history_call(lua_State *L, lm_member *member, int index, const char *method) {
    lua_getiuservalue(L, index, LM_MEMBER_LOG);
    if (!member->has_history) {
        lua_getglobal(L, "require");
        lua_pushliteral(L, "lumet.state.history");
        lua_call(L, 1, 1);
        lua_call(L, 0, 1);
        lua_setfield(L, -2, history_key);
        member->has_history = true;
    }
    lua_getfield(L, -1, history_key);
    lua_getfield(L, -1, method);
    lua_replace(L, -3);
    lua_getiuservalue(L, index, LM_MEMBER_OWNER);
    lua_getiuservalue(L, index, LM_MEMBER_STATE);
    lua_pushinteger(L, member->rows);
}

static bool keep_in_history(lua_State *L, lm_member *member, int index) {
    push_history_call(L, member, index, "keep");
    for (int input = LM_FIRST_INPUT; input < LM_FIRST_INPUT + 4; input++)
        lua_pushvalue(L, input);
    lua_call(L, 8, 1);
    const bool kept = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return kept;
}

/* These batches have run within the limits once, and to stop now would leave no state at all. */
void lm_mend_state(lm_call *call, lm_member *member, int index) {
    if (!member->broken)
        return;
    lm_binding *binding = call->binding;
    push_history_call(call->L, member, index, "mend");
    const lm_limits limits = binding->limits;
    const size_t heap_limit = call->context->heap.limit;
    binding->limits.depth += 2, binding->limits.stopped = LUMET_OK;
    binding->limits.deadline = binding->limits.next_poll = INFINITY;
    call->context->heap.limit = 0;
    member->broken = false;
    member->broken = lm_pcall_in_standard_modes(call->L, binding, 4, 0, 0) != LUA_OK;
    binding->limits = limits;
    call->context->heap.limit = heap_limit;
    if (member->broken)
        lua_error(call->L);
}

/* A hook may update its own metric. That update's log goes above the one that is open. */
static void open_inner_log(lua_State *L, lm_member *member, int index) {
    lua_getiuservalue(L, index, LM_MEMBER_LOG);
    *(lm_update_log *)lua_newuserdata(L, sizeof member->log) = member->log;
    const int64_t floor = lm_max(member->logged, 0) + 1;
    lua_rawseti(L, -2, floor);
    lua_pop(L, 1);
    member->log.outer_logged = member->logged;
    member->log.floor = member->logged = floor;
}

static bool log_within(lm_call *call, lm_member *member, int index, int64_t budget) {
    member->logged = member->log.floor;
    member->steady_entries = 0;
    member->is_steady = member->log.floor == 0;
    member->log_is_light = false;
    if (walk_state(call, member, index, true, budget) <= budget)
        return true;
    member->is_steady = member->log_is_light = false;
    member->entries = 2 * budget; /* a guess, until it is next settled */
    return false;
}

static void forget_log(lua_State *L, lm_member *member, int log) {
    for (; member->logged > member->log.floor; member->logged--) {
        lua_pushboolean(L, false);
        lua_rawseti(L, log, member->logged);
    }
}

bool lm_log_state(lm_call *call, lm_member *member, int index, bool is_untouched) {
    lua_State *L = call->L;
    const int depth = call->context->depth;
    if (depth > 0 && member->log.depth > 0 && member->log.depth <= depth) {
        open_inner_log(L, member, index);
        member->log.depth = depth + 1, member->log.rows = member->rows, member->log.settles = true;
        log_within(call, member, index, INT64_MAX);
        member->log_is_light = false;
        return true;
    }
    member->log = (lm_update_log){.depth = depth + 1, .rows = member->rows, .settles = true};
    if (is_untouched ? member->is_steady : is_still_steady(L, member, index)) {
        member->logged = 3 * (int64_t)member->steady_entries;
        return true;
    }
    lm_mend_state(call, member, index);
    /* An update inside another may be undone with that, which a history would not know. */
    const int64_t budget = depth > 0 ? INT64_MAX : FREE_ENTRIES + member->last_credit;
    if (member->entries <= budget && log_within(call, member, index, budget)) {
        drop_history(L, member, index);
        return true;
    }
    lua_getiuservalue(L, index, LM_MEMBER_LOG);
    forget_log(L, member, lua_gettop(L));
    lua_pop(L, 1);
    if (!keep_in_history(L, member, index))
        return log_within(call, member, index, INT64_MAX);
    member->logged = -1;
    member->log.settles = member->entries <= FREE_ENTRIES + member->credit;
    return false;
}

void lm_settle_state(lm_call *call, lm_member *member, int index) {
    if (member->log.settles) {
        member->entries = is_still_steady(call->L, member, index)
                              ? member->steady_entries
                              : walk_state(call, member, index, false, INT64_MAX);
        member->credit = 0;
    }
    member->last_credit =
        CREDIT_PER_UPDATE + call->context->batches[call->context->depth].rows / ROWS_PER_CREDIT;
    member->credit += member->last_credit;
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

static void replay(lm_call *call, int log, const lm_member *member) {
    lua_State *L = call->L;
    for (int64_t at = member->log.floor + 1; at <= member->logged; at += 3) {
        for (int i = 0; i < 3; i++)
            lua_rawgeti(L, log, at + i);
        lm_buffer *buffer = lm_to_object(call, -3, LM_BUFFER);
        if (buffer)
            memcpy(buffer, lm_to_object(call, -1, LM_BUFFER), buffer_size(buffer));
        else if (lua_rawequal(L, -3, -2) && lua_rawequal(L, -3, -1))
            empty_table(L);
        else
            lua_rawset(L, -3);
        lua_settop(L, log);
    }
}

void lm_close_log(lm_call *call, lm_member *member, int index, bool restore) {
    lua_State *L = call->L;
    restore &= member->log.depth > 0; /* or the hook has replaced the state, and its log with it */
    if (!restore && lm_forget_light_log(member))
        return;
    lua_getiuservalue(L, index, LM_MEMBER_LOG);
    const int log = lua_gettop(L);
    member->is_steady = false;
    if (restore) {
        member->rows = member->log.rows;
        member->broken = member->logged < 0;
        lua_getiuservalue(L, index, LM_MEMBER_STATE);
        empty_table(L);
        replay(call, log, member);
    }
    forget_log(L, member, log);
    member->log.depth = 0;
    if (member->log.floor > 0) {
        lua_rawgeti(L, log, member->log.floor);
        member->logged = member->log.outer_logged;
        member->log = *(lm_update_log *)lua_touserdata(L, -1);
    }
    lua_settop(L, log - 1);
}
