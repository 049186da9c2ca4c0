#include "ops/sieve.h"

#include "base/threads.h"

#include <string.h>

enum { LEAST_TO_SHARE = 1 << 17 };

static int64_t start_of(const lm_sieve *sieve, int64_t part) {
    return sieve->count * part / sieve->parts;
}

static void count_part(void *job, int64_t part, int worker LM_UNUSED) {
    enum { PIECE = 240 }; /* so that a byte holds the count, and a vector adds many at once */
    lm_sieve *sieve = job;
    const int64_t end = start_of(sieve, part + 1);
    int64_t kept = 0;
    for (int64_t start = start_of(sieve, part); start < end; start += PIECE) {
        uint8_t in_piece = 0;
        for (int64_t i = start, past = lm_min(start + PIECE, end); i < past; i++)
            in_piece = (uint8_t)(in_piece + (sieve->keep[i] != 0));
        kept += in_piece;
    }
    sieve->starts[part + 1] = kept;
}

int64_t lm_measure_sieve(lm_sieve *sieve, const uint8_t *keep, int64_t count, int threads) {
    *sieve = (lm_sieve){keep, count, count < LEAST_TO_SHARE ? 1 : LM_SIEVE_PARTS};
    lm_parallel_for(threads, sieve->parts, count_part, sieve);
    for (int64_t part = 0; part < sieve->parts; part++)
        sieve->starts[part + 1] += sieve->starts[part];
    return sieve->starts[sieve->parts];
}

/* Every element is written, and the next covers it unless it is kept: a branch would be a toss. */
LM_INLINE int64_t sift_group(const lm_sieve *sieve, int64_t size, int64_t first, int count,
                             int64_t found) {
    uint64_t keeps = 0;
    memcpy(&keeps, sieve->keep + first, (size_t)count);
    for (int64_t i = first; i < first + count; i++, keeps >>= 8) {
        if (size == 0)
            ((int64_t *)sieve->out)[found] = i;
        else
            memcpy((char *)sieve->out + found * size, (const char *)sieve->in + i * size,
                   (size_t)size);
        found += (uint8_t)keeps != 0;
    }
    return found;
}

LM_INLINE void sift(lm_sieve sieve, int64_t part, int64_t size) {
    enum { GROUP = sizeof(uint64_t) }; /* one load, as each may wait for the stores before it */
    const int64_t past = sieve.starts[part + 1];
    int64_t i = start_of(&sieve, part), found = sieve.starts[part];
    for (; found + GROUP <= past; i += GROUP)
        found = sift_group(&sieve, size, i, GROUP, found);
    while (found < past)
        found = sift_group(&sieve, size, i++, 1, found);
}

static void sift_part(void *job, int64_t part, int worker LM_UNUSED) {
    const lm_sieve *sieve = job;
    switch (sieve->size) {
    case 0: sift(*sieve, part, 0); break;
    case 4: sift(*sieve, part, 4); break;
    default: sift(*sieve, part, 8); break;
    }
}

void lm_sift(lm_sieve *sieve, int64_t size, const void *in, void *out, int threads) {
    sieve->size = size, sieve->in = in, sieve->out = out;
    lm_parallel_for(threads, sieve->parts, sift_part, sieve);
}
