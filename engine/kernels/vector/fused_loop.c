/* An instruction for each row of ops.def, and the loop that sends strips down a fused loop of them.
 */
#include "base/heap.h"
#include "kernels/simd/formulas.h"
#include "kernels/simd/sums.h"

/* As many vectors as a call passes in registers. */
enum { HELD = 8, STRIP = HELD * LANES, FETCHES = STRIP * sizeof(lane) / LM_BYTES_PER_FETCH };
_Static_assert(STRIP * sizeof(lane) <= LM_WIDEST_STRIP, "see fused_loop.h");

#define EACH_HELD(k) _Pragma("GCC unroll 8") for (int64_t k = 0; k < HELD; k++)

/* `at` has the strip of each operand. Only the first `valid` lanes are data. */
#define HANDLER_PARAMETERS                                                                         \
    const lm_loop_instruction *current, lane *const *at, int64_t valid, lm_ahead *ahead, vec v0,   \
        vec v1, vec v2, vec v3, vec v4, vec v5, vec v6, vec v7
typedef void handler(HANDLER_PARAMETERS);

#define TAKE_HELD vec held[HELD] = {v0, v1, v2, v3, v4, v5, v6, v7}
#define OPERAND(which) at[current->operands[which]]

/* This comes last in an instruction, so it compiles to a jump. */
#define GO_ON                                                                                      \
    ((handler *)current[1].handler)(current + 1, at, valid, ahead, held[0], held[1], held[2],      \
                                    held[3], held[4], held[5], held[6], held[7])

static void run_load(HANDLER_PARAMETERS) {
    TAKE_HELD;
    EACH_HELD(k) {
        held[k] = v_in_turn(v_load(OPERAND(0) + k * LANES));
    }
    GO_ON;
}

static void run_store(HANDLER_PARAMETERS) {
    TAKE_HELD;
    lane *const strip = OPERAND(0);
    EACH_HELD(k) {
        v_store(strip + k * LANES, held[k]);
    }
    GO_ON;
}

static void run_stream(HANDLER_PARAMETERS) {
    TAKE_HELD;
    lane *const strip = OPERAND(0);
    const bool can_stream = valid == STRIP && (uintptr_t)strip % sizeof(vec) == 0;
    EACH_HELD(k) {
        if (can_stream)
            v_stream(strip + k * LANES, held[k]);
        else
            v_store(strip + k * LANES, held[k]);
    }
    GO_ON;
}

LM_INLINE void fetch(lm_cache cache, lm_ahead *ahead, uintptr_t times) {
    for (int i = 0; i < LM_STREAMS && ahead->step[i]; i++) {
        const uintptr_t at = ahead->at[i],
                        gap = ahead->step[i] * LM_CACHE_LINE / LM_BYTES_PER_FETCH;
        for (uintptr_t line = 0; line < times * LM_BYTES_PER_FETCH / LM_CACHE_LINE; line++)
            lm_prefetch_to(cache, at + line * gap);
        ahead->at[i] += ahead->step[i] * times;
    }
}

static void run_fetch(HANDLER_PARAMETERS) {
    TAKE_HELD;
    fetch(LM_FIRST_CACHE, ahead, 1);
    GO_ON;
}

static void run_end(HANDLER_PARAMETERS) {
    TAKE_HELD;
    (void)current, (void)at, (void)valid, (void)ahead, (void)held;
}

LM_INLINE void add_terms(const vec *held, int64_t valid, lane *totals) {
    enum { PARTS = LANES / WIDE_LANES };
    wide sums[RUNNING_SUMS];
    for (int64_t i = 0; i < RUNNING_SUMS; i++)
        sums[i] = (wide)v_load(totals + i * LANES);
    EACH_HELD(k) {
        const vec terms =
            valid == STRIP ? held[k] : v_unless(~lanes_before(valid - k * LANES), held[k]);
        for (int part = 0; part < PARTS; part++)
            sums[(k * PARTS + part) % RUNNING_SUMS] += v_widen(terms, part);
    }
    for (int64_t i = 0; i < RUNNING_SUMS; i++)
        v_store(totals + i * LANES, (vec)sums[i]);
}

static void run_sum(HANDLER_PARAMETERS) {
    TAKE_HELD;
    if (__builtin_expect(valid == STRIP, 1))
        add_terms(held, STRIP, OPERAND(0));
    else
        add_terms(held, valid, OPERAND(0));
    GO_ON;
}

LM_INLINE void add_hits(test *holds, const vec *held, const lane *other, int64_t valid,
                        lane *totals) {
    mask hits[2] = {(mask)v_load(totals), {0}};
    comparison hit;
    EACH_HELD(k) {
        hit = holds(held[k], v_load(other + k * LANES));
        hits[k % 2] = v_count_up(hits[k % 2], hit);
    }
    if (__builtin_expect(valid < STRIP, 0) && bits_of(hit) >> (LANES - 1))
        hits[0][0] -= (lane_bits)(STRIP - valid); /* all the padding is like the last lane */
    v_store(totals, (vec)(hits[0] + hits[1]));
}

#define COUNT_HANDLER(name)                                                                        \
    static void run_count_##name(HANDLER_PARAMETERS) {                                             \
        TAKE_HELD;                                                                                 \
        add_hits(holds_##name, held, OPERAND(0), valid, OPERAND(1));                               \
        GO_ON;                                                                                     \
    }

/* The operands that are not held. */
typedef struct others {
    vec firsts[HELD], seconds[HELD];
} others;

/* A load takes longer than most operations, so the operand numbered `uniform` gets just one. */
LM_INLINE void load_others(others *to, const lm_loop_instruction *current, lane *const *at,
                           int uniform) {
    EACH_HELD(k) {
        to->firsts[k] = v_load(OPERAND(0) + (uniform == 0 ? 0 : k * LANES));
        to->seconds[k] = v_load(OPERAND(1) + (uniform == 1 ? 0 : k * LANES));
    }
}

LM_INLINE vec apply(formula *value, int position, const vec *held, const others *with, int64_t k,
                    slow_path_flags *flags) {
    const vec first = with->firsts[k], second = with->seconds[k];
    return position == 0   ? value(held[k], first, second, flags)
           : position == 1 ? value(first, held[k], second, flags)
                           : value(first, second, held[k], flags);
}

LM_INLINE void compute(formula *value, int position, vec *held, const others *with,
                       slow_path_flags *flags) {
    EACH_HELD(k) {
        held[k] = v_in_turn(apply(value, position, held, with, k, flags));
    }
}

/* The compiler drops the values here, and the slow-path flags from the real run. Its barrier keeps
 * that run after the branch, where it needs no copy of what is held. */
LM_INLINE bool needs_slow_path(formula *value, int position, const vec *held, const others *with) {
    slow_path_flags flags = {{0}};
    EACH_HELD(k) {
        (void)apply(value, position, held, with, k, &flags);
    }
    lm_keep_order();
    return any_flagged(flags);
}

#define CAREFUL_HANDLER(name, position)                                                            \
    __attribute__((noinline)) static void careful_##name##_##position(HANDLER_PARAMETERS) {        \
        TAKE_HELD;                                                                                 \
        others with;                                                                               \
        load_others(&with, current, at, LM_NONE_UNIFORM);                                          \
        compute(name, position, held, &with, NULL);                                                \
        GO_ON;                                                                                     \
    }

#define MAP_HANDLER(name, position, uniform)                                                       \
    static void run_##name##_##position##_##uniform(HANDLER_PARAMETERS) {                          \
        TAKE_HELD;                                                                                 \
        others with;                                                                               \
        load_others(&with, current, at, uniform);                                                  \
        if (needs_slow_path(name, position, held, &with)) {                                        \
            careful_##name##_##position(current, at, valid, ahead, v0, v1, v2, v3, v4, v5, v6,     \
                                        v7);                                                       \
            return;                                                                                \
        }                                                                                          \
        load_others(&with, current, at,                                                            \
                    uniform); /* again, since there are no registers for them */                   \
        compute(name, position, held, &with, &(slow_path_flags){{0}});                             \
        GO_ON;                                                                                     \
    }

#define EACH_POSITION_1(X, name) X(name, 0)
#define EACH_POSITION_2(X, name) EACH_POSITION_1(X, name) X(name, 1)
#define EACH_POSITION_3(X, name) EACH_POSITION_2(X, name) X(name, 2)
#define VARIANTS_1(X, name, position) X(name, position, LM_NONE_UNIFORM)
#define VARIANTS_2(X, name, position) VARIANTS_1(X, name, position) X(name, position, 0)
#define VARIANTS_3(X, name, position) VARIANTS_2(X, name, position) X(name, position, 1)
#define EACH_HANDLER_1(X, name) VARIANTS_1(X, name, 0)
#define EACH_HANDLER_2(X, name) VARIANTS_2(X, name, 0) VARIANTS_2(X, name, 1)
#define EACH_HANDLER_3(X, name) VARIANTS_3(X, name, 0) VARIANTS_3(X, name, 1) VARIANTS_3(X, name, 2)

#define OP(name, arity, kind, ...)                                                                 \
    EACH_POSITION_##arity(CAREFUL_HANDLER, value_##name)                                           \
        EACH_HANDLER_##arity(MAP_HANDLER, value_##name) IF_##kind##_IS_TEST(COUNT_HANDLER(name))
#include "ops/ops.def"

/* Every fused loop starts with a load, which is done here to save a jump. */
LM_INLINE void send_strip(const lm_loop_instruction *current, lane *const *at, int64_t valid,
                          lm_ahead *ahead) {
    vec held[HELD];
    EACH_HELD(k) {
        held[k] = v_in_turn(v_load(OPERAND(0) + k * LANES));
    }
    GO_ON;
}

LM_INLINE void fill(lane *strip, vec value) {
    EACH_HELD(k) {
        v_store(strip + k * LANES, value);
    }
}

LM_INLINE void copy_some(lane *to, const lane *from, int64_t count) {
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        v_store(to + i, v_load(from + i));
    v_store_some(to + i, v_load_some(from + i, count - i), count - i);
}

/* The last strip is worked on in `room`. Its padding is real data, which needs no slow path. */
LM_INLINE void send_rest(const lm_loop_code *code, lane **at, lane *room, int64_t rest,
                         lm_ahead *ahead) {
    for (int64_t i = 0; i < code->operand_count; i++) {
        if (code->operand_kinds[i] == LM_OPERAND_INPUT) {
            fill(room + i * STRIP, v_splat(*at[i]));
            copy_some(room + i * STRIP, at[i], rest);
        }
        at[i] = room + i * STRIP;
    }
    send_strip(code->items, at, rest, ahead);
}

LM_INLINE void fetch_for_strip(const lm_loop_code *code, lm_ahead *ahead) {
    if (code->spreads_fetching)
        fetch(LM_FIRST_CACHE, ahead, 1);
    else if (code->cache == LM_FIRST_CACHE)
        fetch(LM_FIRST_CACHE, ahead, FETCHES);
    else
        fetch(LM_SECOND_CACHE, ahead, FETCHES);
}

static void run(const lm_loop_code *code, int64_t count, void *const *data, char *bytes,
                lm_ahead *ahead) {
    lane *const room = (lane *)bytes, *at[LM_MOST_OPERANDS];
    uint8_t streams[LM_MOST_OPERANDS];
    int stream_count = 0;
    for (int64_t i = 0; i < code->operand_count; i++) {
        const lm_operand_kind kind = code->operand_kinds[i];
        at[i] = kind <= LM_OPERAND_OUTPUT ? data[i] : room + i * STRIP;
        if (kind <= LM_OPERAND_OUTPUT)
            streams[stream_count++] = (uint8_t)i;
        else if (kind != LM_OPERAND_SPILL)
            fill(at[i], kind == LM_OPERAND_UNIFORM ? v_splat(*(const lane *)data[i]) : ZERO);
    }
    int64_t done = 0;
    for (; done + STRIP <= count; done += STRIP) {
        fetch_for_strip(code, ahead);
        send_strip(code->items, at, STRIP, ahead);
        for (int i = 0; i < stream_count; i++)
            at[streams[i]] += STRIP;
    }
    if (code->streams)
        v_end_streaming();
    if (done < count) {
        fetch_for_strip(code, ahead);
        send_rest(code, at, room, count - done, ahead);
    }
    for (int64_t i = 0; i < code->operand_count; i++) {
        const lm_operand_kind kind = code->operand_kinds[i];
        if (kind == LM_OPERAND_OUTPUT && done < count) {
            copy_some((lane *)data[i] + done, at[i], count - done);
        } else if (kind == LM_OPERAND_SUM) {
            wide sums[RUNNING_SUMS];
            memcpy(sums, at[i], sizeof sums);
            *(double *)data[i] += total_of_sums(sums);
        } else if (kind == LM_OPERAND_COUNT) {
            *(double *)data[i] += (double)v_total((mask)v_load(at[i]));
        }
    }
}

#define CODE(current) (lm_loop_handler *)(current)
#define MAP_ENTRY(name, position, uniform)                                                         \
    [position][uniform] = CODE(run_##name##_##position##_##uniform),
const lm_loop_kernels PER_BUILD(lm_loop) = {
    .run = run,
    .load = CODE(run_load),
    .store = CODE(run_store),
    .stream = CODE(run_stream),
    .sum = CODE(run_sum),
    .end = CODE(run_end),
    .fetch = CODE(run_fetch),
    .fetches = FETCHES,
#define OP(name, arity, kind, ...)                                                                 \
    .map[LM_OP_##name] = {EACH_HANDLER_##arity(MAP_ENTRY, value_##name)},                          \
    IF_##kind##_IS_TEST(.count[LM_OP_##name] = CODE(run_count_##name), )
#include "ops/ops.def"
};
