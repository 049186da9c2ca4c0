/* The radix sort for one type of item. It is stable. sort.c defines `item`, its `key`, KEY(item)
 * and NAME(), and includes this for each. With ARE_VALUES, items are values that it encodes as
 * keys. */

#ifdef ARE_VALUES
/* Keys order as unsigned integers do. Unlike those of order.c, they turn back into the values. */
LM_INLINE key NAME(encode)(lumet_dtype lane, key bits) {
    const key top = (key)1 << (8 * sizeof(key) - 1),
              infinity = (key)(sizeof(key) == 4 ? 0x7f800000 : UINT64_C(0x7ff) << 52);
    if (!lm_is_float(lane))
        return lane == LUMET_INT64 ? bits ^ top : bits;
    return (bits & ~top) > infinity ? bits | top
                                    : bits ^ (top | (0 - (bits >> (8 * sizeof(key) - 1))));
}

static void NAME(decode)(lumet_dtype lane, key *keys, int64_t count) {
    const key top = (key)1 << (8 * sizeof(key) - 1), flip = lane == LUMET_UINT64 ? 0 : top,
              of_negatives = lm_is_float(lane) ? ~(key)0 : 0;
    for (int64_t i = 0; i < count; i++)
        keys[i] ^= flip | (((keys[i] >> (8 * sizeof(key) - 1)) - 1) & of_negatives);
}
#else
LM_INLINE item NAME(encode)(lumet_dtype lane LM_UNUSED, item given) {
    return given;
}

static void NAME(decode)(lumet_dtype lane LM_UNUSED, item *items LM_UNUSED,
                         int64_t count LM_UNUSED) {}
#endif

static void NAME(insert)(item *items, int64_t count) {
    for (int64_t i = 1, at; i < count; i++) {
        const item moving = items[i];
        for (at = i; at > 0 && KEY(moving) < KEY(items[at - 1]); at--)
            items[at] = items[at - 1];
        items[at] = moving;
    }
}

LM_INLINE void NAME(deal_group)(dealing what, const item *from, int count, digit by,
                                int64_t *places, item *to) {
    int64_t at[DEALT_AT_ONCE];
    EACH_DEALT(k) {
        at[k] = (int64_t)((key)(KEY(from[k]) - (key)by.least) >> by.shift & by.mask);
    }
    lm_keep_order();
    EACH_DEALT(k) {
        at[k] = places[at[k]]++;
    }
    if (what == COUNT)
        return;
    lm_keep_order();
    EACH_DEALT(k) {
        if (what == MOVE_FAR) /* too many streams for the processor's own fetching */
            lm_prefetch((uintptr_t)(to + at[k]) + LM_CACHE_LINE);
        to[at[k]] = from[k];
    }
}

/* Each key takes the next place of its digit. */
LM_INLINE void NAME(deal)(dealing what, const item *from, int64_t count, digit by, int64_t *places,
                          item *to) {
    int64_t i = 0;
    for (; i + DEALT_AT_ONCE <= count; i += DEALT_AT_ONCE)
        NAME(deal_group)(what, from + i, DEALT_AT_ONCE, by, places, to);
    for (; i < count; i++)
        NAME(deal_group)(what, from + i, 1, by, places, to);
}

/* Moves the items in order of one digit. `ends` gets where each value of it ends. */
LM_INLINE void NAME(spread)(const item *from, item *to, int64_t count, key least, int shift,
                            int bits, int64_t *ends) {
    const digit by = {least, (1U << bits) - 1, shift};
    memset(ends, 0, sizeof *ends << bits);
    NAME(deal)(COUNT, from, count, by, ends, NULL);
    for (int64_t value = 0, start = 0; value < 1 << bits; value++) {
        const int64_t size = ends[value];
        ends[value] = start;
        start += size;
    }
    NAME(deal)(MOVE, from, count, by, ends, to);
}

/* Sorts items that are within 2^bits of `least`, and leaves them in `home`: `from` or `other`. */
static void NAME(sort)(item *from, item *other, item *home, int64_t count, key least, int bits) {
    int64_t ends[1 << DIGIT_BITS];
    const int widest = (int)lm_min(DIGIT_BITS, bit_length((uint64_t)count));
    const int passes = count <= FEW ? 0 : (int)lm_divide_up(bits, widest);
    if (passes > MOST_PASSES) { /* then the top digit goes first, as it leaves less to do */
        NAME(spread)(from, other, count, least, bits - widest, widest, ends);
        const int rest = bits - widest;
        for (int64_t value = 0, at = 0; value < 1 << widest; at = ends[value++]) {
            const key first = least + ((key)value << rest);
            if (ends[value] - at > FEW)
                NAME(sort)(other + at, from + at, other + at, ends[value] - at, first, rest);
        }
        if (other != home)
            memcpy(home, other, (size_t)count * sizeof *home);
        NAME(insert)(home, count); /* one pass finishes all the small buckets */
        return;
    }
    for (int pass = 0, shift = 0; pass < passes; pass++) {
        const int width = (int)lm_divide_up(bits - shift, passes - pass);
        item *const spread = other;
        NAME(spread)(from, spread, count, least, shift, width, ends);
        other = from, from = spread, shift += width;
    }
    if (from != home)
        memcpy(home, from, (size_t)count * sizeof *from);
    if (count <= FEW)
        NAME(insert)(home, count);
}

static void NAME(encode_part)(void *job, int64_t part, int worker LM_UNUSED) {
    sorting *task = job;
    const item *in = task->in;
    item *items = task->spare;
    key least = ~(key)0, greatest = 0;
    const lumet_dtype lane = sizeof(key) == 4 ? LUMET_FLOAT32 : task->lane;
    for (int64_t i = start_of(task, part), past = start_of(task, part + 1); i < past; i++) {
        items[i] = NAME(encode)(lane, in[i]);
        least = KEY(items[i]) < least ? KEY(items[i]) : least;
        greatest = KEY(items[i]) > greatest ? KEY(items[i]) : greatest;
    }
    task->least[part] = least, task->greatest[part] = greatest;
}

LM_INLINE void NAME(deal_part)(dealing what, sorting *task, int64_t part) {
    const int64_t start = start_of(task, part), count = start_of(task, part + 1) - start;
    const digit by = {task->least[0], UINT32_MAX, task->shift};
    NAME(deal)(what, (const item *)task->spare + start, count, by, task->places[part], task->out);
}

static void NAME(count_part)(void *job, int64_t part, int worker LM_UNUSED) {
    sorting *task = job;
    memset(task->places[part], 0, sizeof task->places[part]);
    NAME(deal_part)(COUNT, task, part);
}

static void NAME(move_part)(void *job, int64_t part, int worker LM_UNUSED) {
    NAME(deal_part)(MOVE_FAR, job, part);
}

static void NAME(finish_bucket)(void *job, int64_t bucket, int worker LM_UNUSED) {
    const sorting *task = job;
    if (lm_must_stop(task->workers))
        return;
    const int64_t *ends = task->places[task->parts - 1], start = bucket ? ends[bucket - 1] : 0;
    item *home = (item *)task->out + start;
    NAME(sort)
    (home, (item *)task->spare + start, home, ends[bucket] - start,
     (key)task->least[0] + ((key)bucket << task->shift), task->shift);
    NAME(decode)(task->lane, home, ends[bucket] - start);
}

static void NAME(sort_values)(sorting *task) {
    const int threads = task->workers->threads;
    lm_parallel_for(threads, task->parts, NAME(encode_part), task);
    const int bits = find_range(task);
    const item *items = task->spare;
    int64_t in_order = 1;
    while (in_order < task->count && KEY(items[in_order - 1]) <= KEY(items[in_order]))
        in_order++;
    if (in_order == task->count) {
        NAME(decode)
        (task->lane, memcpy(task->out, items, (size_t)task->count * sizeof *items), task->count);
        return;
    }
    if (task->count < LEAST_FOR_BUCKETS) {
        NAME(sort)(task->spare, task->out, task->out, task->count, (key)task->least[0], bits);
        NAME(decode)(task->lane, task->out, task->count);
        return;
    }
    task->shift = (int)lm_max(0, bits - DIGIT_BITS);
    lm_parallel_for(threads, task->parts, NAME(count_part), task);
    if (lm_must_stop(task->workers))
        return;
    find_places(task);
    lm_parallel_for(threads, task->parts, NAME(move_part), task);
    lm_parallel_for(threads, 1 << DIGIT_BITS, NAME(finish_bucket), task);
}

#undef item
#undef key
#undef KEY
#undef ARE_VALUES
#undef NAME
