#include "bind/binding.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

enum { INSTRUCTIONS_BETWEEN_LOOKS = 1000 };

static const double seconds_between_polls = 0.01;

static bool is_timed(const lm_limits *limits) {
    return limits->seconds > 0 || limits->should_stop || limits->profiles;
}

static void describe_stop(lm_binding *binding) {
    if (binding->limits.stopped == LUMET_ETIME)
        lm_set_error(&binding->context.error, LUMET_ETIME,
                     "stopped at the time limit of %g s; look for an endless loop, use smaller "
                     "batches, or raise the limit (--time-limit)",
                     binding->limits.seconds);
    else
        lm_set_error(&binding->context.error, LUMET_EINTERRUPTED, "interrupted");
}

static bool must_stop(void *owner) {
    lm_binding *binding = owner;
    lm_limits *limits = &binding->limits;
    if (limits->depth == 0)
        return false;
    const double time = lm_now();
    if (!limits->stopped && time > limits->deadline)
        limits->stopped = LUMET_ETIME;
    if (limits->next_poll == 0)
        limits->next_poll = time + seconds_between_polls;
    if (!limits->stopped && limits->should_stop && time > limits->next_poll) {
        limits->next_poll = time + seconds_between_polls;
        lm_lend_modes(binding);
        limits->stopped = limits->should_stop(binding->user) ? LUMET_EINTERRUPTED : LUMET_OK;
        lm_reclaim_modes(binding);
    }
    if (limits->stopped)
        describe_stop(binding);
    return limits->stopped;
}

/* The library's own code is left to run, since it may be cleaning up, and never loops for ever. */
static void look_in(lua_State *L, lua_Debug *frame) {
    lm_binding *binding = lm_binding_of(L);
    if (frame->event == LUA_HOOKLINE) {
        if (lua_getinfo(L, "S", frame) && !lm_is_library(frame))
            lm_charge_line(L, binding);
        return;
    }
    const bool stop = must_stop(binding);
    const int interval = stop ? 1 : INSTRUCTIONS_BETWEEN_LOOKS;
    if (interval != lua_gethookcount(L)) /* setting it walks the whole stack */
        lua_sethook(L, look_in, lua_gethookmask(L), interval);
    if (stop && lua_getinfo(L, "S", frame) && !lm_is_library(frame)) {
        lm_call call = lm_begin_call(L, binding, NULL);
        lm_raise_core_error(&call);
    }
}

void lm_restart_clock(lm_binding *binding) {
    lm_limits *limits = &binding->limits;
    if (limits->depth == 1 && is_timed(limits)) {
        limits->deadline = limits->seconds > 0 ? lm_now() + limits->seconds : INFINITY;
        limits->next_poll = 0; /* most hooks end before the first look, and so read no clock */
    }
}

/* LuaJIT does not collect when an allocation is refused, so earlier hooks' garbage goes first. */
static void clear_garbage(lua_State *L, lm_binding *binding, size_t limit) {
    const lm_heap *heap = &binding->context.heap;
    if (heap->used + heap->foreign <= binding->limits.collect_past)
        return;
    lua_gc(L, LUA_GCCOLLECT, 0);
    const size_t live = heap->used + heap->foreign;
    binding->limits.collect_past = live < limit ? live + (limit - live) / 4 : 0;
}

static void start(lua_State *L, lm_binding *binding) {
    lm_limits *limits = &binding->limits;
    const size_t limit = (size_t)(limits->megabytes * 1e6);
    limits->stopped = LUMET_OK;
    if (LM_LUAJIT && limit)
        clear_garbage(L, binding, limit);
    binding->context.heap.limit = limit;
    if (!is_timed(limits))
        return;
    lm_restart_clock(binding);
    if (limits->profiles)
        binding->context.charged_until = lm_now();
    limits->host_hook = lua_gethook(L);
    limits->host_mask = lua_gethookmask(L);
    limits->host_count = lua_gethookcount(L);
    lua_sethook(L, look_in, LUA_MASKCOUNT | (limits->profiles ? LUA_MASKLINE : 0),
                INSTRUCTIONS_BETWEEN_LOOKS);
}

static void finish(lua_State *L, lm_binding *binding) {
    const lm_limits *limits = &binding->limits;
    binding->context.heap.limit = 0;
    if (is_timed(limits) && lua_gethook(L) == look_in)
        lua_sethook(L, limits->host_hook, limits->host_mask, limits->host_count);
}

void lm_push_script_caller(lm_call *call, lua_CFunction caller) {
    lm_push_helper(call, LM_EXPLAIN_ERROR);
    lua_pushcfunction(call->L, caller);
}

int lm_call_script(lm_call *call, int arguments, int results) {
    lua_State *L = call->L;
    lm_binding *binding = call->binding;
    lm_limits *limits = &binding->limits;
    if (limits->depth++ == 0)
        start(L, binding);
    int status = lm_pcall_in_standard_modes(L, binding, arguments, results, -arguments - 2);
    if (limits->profiles && status == LUA_OK && lua_checkstack(L, LUA_MINSTACK))
        lm_charge_line(L, binding);
    if (--limits->depth == 0)
        finish(L, binding);
    if (status == LUA_ERRMEM)
        binding->raised = LUMET_ENOMEM;
    if (limits->stopped)
        binding->raised = limits->stopped;
    return status;
}

static void *allocate_within_limit(void *owner, void *block, size_t old_size, size_t size) {
    lm_binding *binding = owner;
    lm_heap *heap = &binding->context.heap;
    const size_t held = block ? old_size : 0;
    if (size > held && lm_would_pass_limit(heap, size - held))
        return NULL;
    void *moved = binding->limits.allocate(binding->limits.allocator, block, old_size, size);
    if (moved || size == 0)
        heap->foreign += size - held;
    return moved;
}

static void collect(void *owner) {
    lua_gc(((lm_binding *)owner)->limits.collector, LUA_GCCOLLECT, 0);
}

void lm_close_limits(lua_State *L, lm_binding *binding) {
    if (binding->limits.allocate)
        lua_setallocf(L, binding->limits.allocate, binding->limits.allocator);
    binding->limits.allocate = NULL;
}

void lm_apply_limits(lm_call *call) {
    lua_State *L = call->L;
    lm_binding *binding = call->binding;
    lm_limits *limits = &binding->limits;
    if (!(limits->seconds >= 0 && limits->megabytes >= 0 && limits->megabytes <= 1e12)) {
        limits->seconds = limits->megabytes = 0;
        lm_raise(call, LUMET_EUSAGE, "a limit must be a number above 0, or 0 for none");
    }
    binding->context.must_stop = is_timed(limits) ? must_stop : NULL;
    if (limits->interprets != is_timed(limits))
        lm_allow_compiling(L, limits->interprets);
    limits->interprets = is_timed(limits);
    binding->context.heap.owner = binding;
    lm_close_limits(L, binding);
    if (limits->megabytes == 0)
        return;
    if (!limits->collector) {
        lua_State *collector = lua_newthread(L);
        luaL_ref(L, LUA_REGISTRYINDEX);
        limits->collector = collector;
    }
    lm_heap *heap = &binding->context.heap;
    if (heap->used > 0) /* Lua's last-ditch collection would not free old tensors */
        collect(binding);
    heap->collect = collect;
    limits->collect_past = 0;
    heap->foreign = (size_t)lua_gc(L, LUA_GCCOUNT, 0) * 1024 + (size_t)lua_gc(L, LUA_GCCOUNTB, 0);
    limits->allocate = lua_getallocf(L, &limits->allocator);
    lua_setallocf(L, allocate_within_limit, binding);
}

void lm_refuse_if_stopped(lm_call *call) {
    if (call->binding->limits.stopped) {
        describe_stop(call->binding);
        lm_raise_core_error(call);
    }
}

void lm_explain_no_memory(lm_call *call) {
    lua_State *L = call->L;
    const double megabytes = call->binding->limits.megabytes;
    if (megabytes == 0 || lua_type(L, -1) != LUA_TSTRING ||
        strcmp(lua_tostring(L, -1), "not enough memory") != 0)
        return;
    lm_describe_limit(&call->context->error, megabytes);
    lua_pushstring(L, call->context->error.message);
    lua_replace(L, -2);
}

static int call_to_the_end(lua_State *L) {
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    lm_call call = lm_begin_call(L, lm_binding_of(L), NULL);
    lm_refuse_if_stopped(&call);
    return lua_gettop(L);
}

/* core.call_script(fn, ...) */
static int call_script(lm_call *call) {
    const int arguments = lua_gettop(call->L);
    lm_push_script_caller(call, call_to_the_end);
    lua_insert(call->L, 1);
    lua_insert(call->L, 1);
    if (lm_call_script(call, arguments, LUA_MULTRET) == LUA_OK)
        return lua_gettop(call->L) - 1;
    lm_explain_no_memory(call);
    return lua_error(call->L);
}

/* core.attempt(fn, ...): pcall, but a lack of memory is passed on. */
static int attempt(lm_call *call) {
    lua_State *L = call->L;
    lm_binding *binding = call->binding;
    binding->raised = LUMET_ESCRIPT;
    const int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    if (status == LUA_ERRMEM)
        binding->raised = LUMET_ENOMEM;
    if (status != LUA_OK && binding->raised == LUMET_ENOMEM)
        return lua_error(L);
    lua_pushboolean(L, status == LUA_OK);
    lua_insert(L, 1);
    return lua_gettop(L);
}

/* core.stopped(): whether the latest hook was stopped by the time limit or an interruption. */
static int stopped(lm_call *call) {
    lua_pushboolean(call->L, call->binding->limits.stopped != LUMET_OK);
    return 1;
}

/* core.refuse_in_script(what) */
static int refuse_in_script(lm_call *call) {
    call->name = NULL;
    if (call->binding->limits.depth > call->binding->limits.at_prompt)
        lm_raise(call, LUMET_ESCRIPT, "only the host may %s, not a script",
                 lm_string_argument(call, 1, "the action"));
    return 0;
}

/* core.at_prompt(fn) */
static int at_prompt(lm_call *call) {
    lm_limits *limits = &call->binding->limits;
    const lm_limits before = *limits;
    const size_t heap_limit = call->context->heap.limit;
    limits->depth = 0, limits->at_prompt = true, call->context->heap.limit = 0;
    const int status = lua_pcall(call->L, 0, 1, 0);
    limits->depth = 1, limits->stopped = LUMET_OK;
    lm_restart_clock(call->binding);
    limits->depth = before.depth, limits->at_prompt = before.at_prompt;
    limits->host_hook = before.host_hook;
    limits->host_mask = before.host_mask, limits->host_count = before.host_count;
    call->context->heap.limit = heap_limit;
    return status == LUA_OK ? 1 : lua_error(call->L);
}

/* core.set_limits(seconds, megabytes) */
static int set_limits(lm_call *call) {
    call->binding->limits.seconds = luaL_optnumber(call->L, 1, 0);
    call->binding->limits.megabytes = luaL_optnumber(call->L, 2, 0);
    lm_apply_limits(call);
    return 0;
}

const lm_function lm_limit_functions[] = {
    {"call_script", call_script},
    {"stopped", stopped},
    {"at_prompt", at_prompt},
    {"refuse_in_script", refuse_in_script},
    {"set_limits", set_limits},
    {"attempt", attempt},
    {NULL},
};
