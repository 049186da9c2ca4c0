/* What lua/lumet/runtime/gradients/reading.lua needs from the core: to hear a loss read plain
 * numbers from its tape, and to move just those numbers when the loss is run again. */
#include "bind/binding.h"

#include "graph/build.h"
#include "graph/read.h"

#include <math.h>

static lm_listener *listener_of(const lm_call *call) {
    return &call->context->batches[call->context->depth].listener;
}

static uint64_t stir(uint64_t hash, double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    hash = (hash ^ bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static void note_place(lm_call *call, lm_listener *listener) {
    if (listener->has_read)
        return;
    listener->has_read = true;
    lm_push_helper(call, LM_NOTES);
    lm_push_place(call->L);
    lua_setfield(call->L, -2, "read_at");
    lua_pop(call->L, 1);
}

bool lm_note_reading(lm_call *call, const lm_tensor *x) {
    lm_listener *listener = listener_of(call);
    if (!listener->is_on || !lm_is_tracked(call->context, x))
        return false;
    note_place(call, listener);
    return listener->nudge != 0;
}

/* Equal numbers move alike, and unequal ones by unrelated shares, so that no moves cancel. */
double lm_nudge(const lm_call *call, double number) {
    const double share = 0.5 + (double)(stir(1, number) >> 11) * 0x1p-53;
    return number + listener_of(call)->nudge * share * (number != 0 ? number : 1);
}

static lm_tensor *nudged(lm_call *call, lm_tensor *x) {
    const lm_tensor *dense = lm_dense(call->context, x, LUMET_FLOAT64);
    lm_tensor *moved = dense ? lm_copy(call->context, &dense->view, LUMET_FLOAT64) : NULL;
    lm_check(call, moved);
    double *numbers = moved->view.data;
    for (int64_t i = 0; i < moved->count; i++)
        numbers[i] = lm_nudge(call, numbers[i]);
    return moved;
}

lm_tensor *lm_as_read(lm_call *call, lm_tensor *x) {
    return lm_note_reading(call, x) ? nudged(call, x) : x;
}

lm_tensor *lm_as_stored(lm_call *call, lm_tensor *x) {
    lm_listener *listener = listener_of(call);
    if (!listener->is_on || !x || !lm_is_tracked(call->context, x))
        return x;
    listener->has_stored = true;
    return listener->nudge != 0 ? nudged(call, x) : x;
}

void lm_note_fetching(lm_call *call) {
    lm_listener *listener = listener_of(call);
    if (!listener->is_on || !listener->has_stored)
        return;
    note_place(call, listener);
    lm_note_constant(call, NULL);
}

void lm_note_constant(lm_call *call, const lm_tensor *x) {
    lm_listener *listener = listener_of(call);
    if (listener->has_read)
        listener->constants = stir(listener->constants + 1, x && x->count == 1 && x->view.data
                                                                ? lm_read_real(call->context, x, 0)
                                                                : (double)++call->context->serial);
}

/* core.listen(nudge) */
static int start_listening(lm_call *call) {
    lm_batch *batch = &call->context->batches[call->context->depth];
    batch->listener = (lm_listener){.is_on = true, .nudge = lua_tonumber(call->L, 1)};
    batch->is_wide = batch->listener.nudge != 0;
    call->binding->hears_reading = true;
    call->binding->era++;
    return 0;
}

/* core.stop_listening() */
static int stop_listening(lm_call *call) {
    const lm_listener heard = *listener_of(call);
    *listener_of(call) = (lm_listener){0};
    if (!heard.has_read)
        return 0;
    lua_pushnumber(call->L, (double)(heard.constants >> 11));
    return 1;
}

/* core.stored(x) */
static int stored(lm_call *call) {
    return lm_push_tensor(
        call, lm_detach(call->context, lm_as_stored(call, lm_tensor_argument(call, 1))));
}

/* core.note_fetching() */
static int note_fetching(lm_call *call) {
    lm_note_fetching(call);
    return 0;
}

/* core.random_state(saved): gives the state of lumet.random, having put back any that it gave. */
static int random_state(lm_call *call) {
    uint64_t *state = &call->binding->random_state;
    if (lua_rawlen(call->L, 1) == sizeof *state && lua_type(call->L, 1) == LUA_TSTRING)
        memcpy(state, lua_tostring(call->L, 1), sizeof *state);
    lua_pushlstring(call->L, (const char *)state, sizeof *state);
    return 1;
}

const lm_function lm_reading_functions[] = {
    {"listen", start_listening},      {"stop_listening", stop_listening}, {"stored", stored},
    {"note_fetching", note_fetching}, {"random_state", random_state},     {NULL},
};
