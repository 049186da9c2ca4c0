#include "kernels/plain/compaction.h"

#include "base/threads.h"

#include <string.h>

enum { LEAST_TO_SHARE = 1 << 17 };

static int64_t start_of(const lm_compaction *compaction, int64_t part) {
    return compaction->count * part / compaction->parts;
}

static void count_part(void *job, int64_t part, int worker LM_UNUSED) {
    enum { PIECE = 240 }; /* so that a byte holds the count, and a vector adds many at once */
    lm_compaction *compaction = job;
    const int64_t end = start_of(compaction, part + 1);
    int64_t kept = 0;
    for (int64_t start = start_of(compaction, part); start < end; start += PIECE) {
        uint8_t in_piece = 0;
        for (int64_t i = start, past = lm_min(start + PIECE, end); i < past; i++)
            in_piece = (uint8_t)(in_piece + (compaction->keep[i] != 0));
        kept += in_piece;
    }
    compaction->starts[part + 1] = kept;
}

int64_t lm_plan_compaction(lm_compaction *compaction, const uint8_t *keep, int64_t count,
                           int threads) {
    *compaction = (lm_compaction){keep, count, count < LEAST_TO_SHARE ? 1 : LM_COMPACTION_PARTS};
    lm_parallel_for(threads, compaction->parts, count_part, compaction);
    for (int64_t part = 0; part < compaction->parts; part++)
        compaction->starts[part + 1] += compaction->starts[part];
    return compaction->starts[compaction->parts];
}

/* Every element is written, and the next covers it unless it is kept: a branch would be a toss. */
LM_INLINE int64_t compact_group(const lm_compaction *compaction, int64_t size, int64_t first,
                                int count, int64_t found) {
    uint64_t keeps = 0;
    memcpy(&keeps, compaction->keep + first, (size_t)count);
    for (int64_t i = first; i < first + count; i++, keeps >>= 8) {
        if (size == 0)
            ((int64_t *)compaction->out)[found] = i;
        else
            memcpy((char *)compaction->out + found * size, (const char *)compaction->in + i * size,
                   (size_t)size);
        found += (uint8_t)keeps != 0;
    }
    return found;
}

LM_INLINE void compact(lm_compaction compaction, int64_t part, int64_t size) {
    enum { GROUP = sizeof(uint64_t) }; /* one load, as each may wait for the stores before it */
    const int64_t past = compaction.starts[part + 1];
    int64_t i = start_of(&compaction, part), found = compaction.starts[part];
    for (; found + GROUP <= past; i += GROUP)
        found = compact_group(&compaction, size, i, GROUP, found);
    while (found < past)
        found = compact_group(&compaction, size, i++, 1, found);
}

static void compact_part(void *job, int64_t part, int worker LM_UNUSED) {
    const lm_compaction *compaction = job;
    switch (compaction->size) {
    case 0: compact(*compaction, part, 0); break;
    case 4: compact(*compaction, part, 4); break;
    default: compact(*compaction, part, 8); break;
    }
}

void lm_compact(lm_compaction *compaction, int64_t size, const void *in, void *out, int threads) {
    compaction->size = size, compaction->in = in, compaction->out = out;
    lm_parallel_for(threads, compaction->parts, compact_part, compaction);
}
