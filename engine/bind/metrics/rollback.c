/* Walks over a metric's `self`: to take it back after a failure, and to keep its tensors.
 *
 * Small state is logged before, and settled after, every update. Walking large state
 * each time would make a growing table quadratic, so it is settled only as often as updates have
 * paid for, and its way back is a *history* (lua/lumet/state/history.lua). Where a history cannot
 * be kept, it is logged like small state. */
#include "bind/metrics/instance.h"

#include "graph/build.h"
#include "state/batch.h"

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
    lm_instance *instance;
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
    lm_move_out_of_arena(call, kept != tensor ? lua_gettop(call->L) : index);
    return kept != tensor;
}

static void log_value(const walk *visit, int index) {
    lua_pushvalue(visit->call->L, index);
    lua_rawseti(visit->call->L, visit->log, ++visit->instance->logged);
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
        if (type == LUA_TTABLE) {
            enqueue(visit, value);
        } else if (class == LM_LISTS && !visit->log) { /* they never change, but hold tensors */
            lua_getiuservalue(L, value, 1);
            enqueue(visit, lua_gettop(L));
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

static int64_t walk_state(lm_call *call, lm_instance *instance, int index, bool logging,
                          int64_t budget) {
    lua_State *L = call->L;
    const int top = lua_gettop(L), table = top + 3;
    walk visit = {call,    instance,         logging ? top + 1 : 0,
                  top + 2, .budget = budget, .is_light = true};
    lua_getiuservalue(L, index, LM_INSTANCE_LOG);
    lua_pushnil(L);
    lua_getiuservalue(L, index, LM_INSTANCE_STATE);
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
        instance->log_is_light = visit.is_light;
    return visit.entries;
}

static const char history_key[] = "history"; /* in the log's table */

static void drop_history(lua_State *L, lm_instance *instance, int index) {
    if (!instance->has_history)
        return;
    lua_getiuservalue(L, index, LM_INSTANCE_LOG);
    lua_pushnil(L);
    lua_setfield(L, -2, history_key);
    lua_pop(L, 1);
    instance->has_history = false;
}

/* Pushes a method of the history, and its first four arguments. */
static void push_history_call(lua_State *L, lm_instance *instance, int index, const char *method) {
    lua_getiuservalue(L, index, LM_INSTANCE_LOG);
    if (!instance->has_history) {
        lua_getglobal(L, "require");
        lua_pushliteral(L, "lumet.state.history");
        lua_call(L, 1, 1);
        lua_call(L, 0, 1);
        lua_setfield(L, -2, history_key);
        instance->has_history = true;
    }
    lua_getfield(L, -1, history_key);
    lua_getfield(L, -1, method);
    lua_replace(L, -3);
    lua_getiuservalue(L, index, LM_INSTANCE_OWNER);
    lua_getiuservalue(L, index, LM_INSTANCE_STATE);
    lua_pushinteger(L, instance->rows);
}

static bool keep_in_history(lua_State *L, lm_instance *instance, int index) {
    push_history_call(L, instance, index, "keep");
    for (int input = LM_FIRST_INPUT; input < LM_FIRST_INPUT + 4; input++)
        lua_pushvalue(L, input);
    lua_call(L, 8, 1);
    const bool kept = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return kept;
}

/* These batches have run within the limits once, and to stop now would leave no state at all. */
void lm_mend_state(lm_call *call, lm_instance *instance, int index) {
    if (!instance->broken)
        return;
    lm_binding *binding = call->binding;
    push_history_call(call->L, instance, index, "mend");
    const lm_limits limits = binding->limits;
    const size_t heap_limit = call->context->heap.limit;
    binding->limits.depth += 2, binding->limits.stopped = LUMET_OK;
    binding->limits.deadline = binding->limits.next_poll = INFINITY;
    call->context->heap.limit = 0;
    instance->broken = false;
    instance->broken = lm_pcall_in_standard_modes(call->L, binding, 4, 0, 0) != LUA_OK;
    binding->limits = limits;
    call->context->heap.limit = heap_limit;
    if (instance->broken)
        lua_error(call->L);
}

/* A hook may update its own metric. That update's log goes above the one that is open. */
static void open_inner_log(lua_State *L, lm_instance *instance, int index) {
    lua_getiuservalue(L, index, LM_INSTANCE_LOG);
    *(lm_update_log *)lua_newuserdata(L, sizeof instance->log) = instance->log;
    const int64_t floor = lm_max(instance->logged, 0) + 1;
    lua_rawseti(L, -2, floor);
    lua_pop(L, 1);
    instance->log.outer_logged = instance->logged;
    instance->log.floor = instance->logged = floor;
}

static bool log_within(lm_call *call, lm_instance *instance, int index, int64_t budget) {
    instance->logged = instance->log.floor;
    instance->log_is_light = false;
    if (walk_state(call, instance, index, true, budget) <= budget)
        return true;
    instance->log_is_light = false;
    instance->entries = 2 * budget; /* a guess, until it is next settled */
    return false;
}

static void forget_log(lua_State *L, lm_instance *instance, int log) {
    for (; instance->logged > instance->log.floor; instance->logged--) {
        lua_pushboolean(L, false);
        lua_rawseti(L, log, instance->logged);
    }
}

bool lm_log_state(lm_call *call, lm_instance *instance, int index) {
    lua_State *L = call->L;
    const int depth = call->context->depth;
    if (depth > 0 && instance->log.depth > 0 && instance->log.depth <= depth) {
        open_inner_log(L, instance, index);
        instance->log.depth = depth + 1, instance->log.rows = instance->rows,
        instance->log.settles = true;
        log_within(call, instance, index, INT64_MAX);
        instance->log_is_light = false;
        return true;
    }
    instance->log = (lm_update_log){.depth = depth + 1, .rows = instance->rows, .settles = true};
    lm_mend_state(call, instance, index);
    /* An update inside another may be undone with that, which a history would not know. */
    const int64_t budget = depth > 0 ? INT64_MAX : FREE_ENTRIES + instance->last_credit;
    if (instance->entries <= budget && log_within(call, instance, index, budget)) {
        drop_history(L, instance, index);
        return true;
    }
    lua_getiuservalue(L, index, LM_INSTANCE_LOG);
    forget_log(L, instance, lua_gettop(L));
    lua_pop(L, 1);
    if (!keep_in_history(L, instance, index))
        return log_within(call, instance, index, INT64_MAX);
    instance->logged = -1;
    instance->log.settles = instance->entries <= FREE_ENTRIES + instance->credit;
    return false;
}

void lm_settle_state(lm_call *call, lm_instance *instance, int index) {
    if (instance->log.settles) {
        instance->entries = walk_state(call, instance, index, false, INT64_MAX);
        instance->credit = 0;
    }
    instance->last_credit =
        CREDIT_PER_UPDATE + call->context->batches[call->context->depth].rows / ROWS_PER_CREDIT;
    instance->credit += instance->last_credit;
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
    lua_getiuservalue(call->L, index, LM_INSTANCE_LOG);
    empty_table(call->L);
}

static void replay(lm_call *call, int log, const lm_instance *instance) {
    lua_State *L = call->L;
    for (int64_t at = instance->log.floor + 1; at <= instance->logged; at += 3) {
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

void lm_close_log(lm_call *call, lm_instance *instance, int index, bool restore) {
    lua_State *L = call->L;
    restore &=
        instance->log.depth > 0; /* or the hook has replaced the state, and its log with it */
    if (!restore && lm_forget_light_log(instance))
        return;
    lua_getiuservalue(L, index, LM_INSTANCE_LOG);
    const int log = lua_gettop(L);
    if (restore) {
        instance->rows = instance->log.rows;
        instance->broken = instance->logged < 0;
        lua_getiuservalue(L, index, LM_INSTANCE_STATE);
        empty_table(L);
        replay(call, log, instance);
    }
    forget_log(L, instance, log);
    instance->log.depth = 0;
    if (instance->log.floor > 0) {
        lua_rawgeti(L, log, instance->log.floor);
        instance->logged = instance->log.outer_logged;
        instance->log = *(lm_update_log *)lua_touserdata(L, -1);
    }
    lua_settop(L, log - 1);
}
