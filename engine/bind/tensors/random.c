/* Random numbers and resamples. */
#include "bind/binding.h"

#include "exec/evaluate.h"

/* The SplitMix64 generator. */
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static double next_uniform(uint64_t *state) {
    return (double)(int64_t)(next_random(state) >> 11) * 0x1p-53;
}

static uint64_t seed_argument(lm_call *call, int index) {
    return next_random(&(uint64_t){(uint64_t)lm_integer_argument(call, index, "the seed")});
}

/* core.random(shape, seed) */
static int uniform_random(lm_call *call) {
    const lm_shape shape = lua_isnoneornil(call->L, 1)
                               ? (lm_shape){0}
                               : lm_list_argument(call, 1, false, "each length");
    uint64_t seeded, *state = &call->binding->random_state;
    if (!lua_isnoneornil(call->L, 2)) {
        seeded = seed_argument(call, 2);
        state = &seeded;
    }
    lm_tensor *x = lm_empty(call->context, LUMET_FLOAT64, shape.rank, shape.sizes);
    for (int64_t i = 0; x && i < x->count; i++)
        ((double *)x->view.data)[i] = next_uniform(state);
    return lm_push_result(call, x);
}

/* core.resample(count, seed): how often each of so many things comes, in as many draws. */
static int resample(lm_call *call) {
    enum { AT_ONCE = 64 };
    const int64_t count = lm_integer_argument(call, 1, "the count");
    uint64_t state = seed_argument(call, 2);
    lm_tensor *times = lm_empty(call->context, LUMET_UINT8, 1, &count);
    lm_check(call, times);
    uint8_t *counts = memset(times->view.data, 0, (size_t)count); /* 256 has a chance of 1e-500 */
    for (int64_t done = 0; done < count; done += AT_ONCE) {
        int64_t drawn[AT_ONCE];
        const int64_t some = lm_min(count - done, AT_ONCE);
        for (int64_t i = 0; i < some; i++)
            drawn[i] = (int64_t)(next_uniform(&state) * (double)count);
        for (int64_t i = 0; i < some; i++)
            counts[drawn[i]]++;
    }
    return lm_push_tensor(call, times);
}

/* core.positions_drawn(counts): each position of such a resample, as often as it came. */
static int positions_drawn(lm_call *call) {
    enum { USUAL = 4 }; /* so many are written unasked, which saves a branch */
    const lm_tensor *times = lm_dense(call->context, lm_tensor_argument(call, 1), LUMET_UINT8);
    lm_tensor *positions = times ? lm_empty(call->context, LUMET_INT64, 1, &times->count) : NULL;
    lm_check(call, positions);
    const uint8_t *counts = times->view.data;
    int64_t *out = positions->view.data, *const end = out + times->count;
    for (int64_t i = 0; i < times->count; out += counts[i++]) {
        const bool is_usual = counts[i] <= USUAL && end - out >= USUAL;
        for (int k = 0; is_usual && k < USUAL; k++)
            out[k] = i;
        for (int k = 0; !is_usual && k < counts[i]; k++)
            out[k] = i;
    }
    positions->classes = times->count < UINT32_MAX ? (uint32_t)times->count : 0;
    return lm_push_tensor(call, positions);
}

const lm_function lm_random_functions[] = {
    {"random", uniform_random},
    {"resample", resample},
    {"positions_drawn", positions_drawn},
    {NULL},
};
