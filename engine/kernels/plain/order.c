#include "kernels/plain/order.h"

#include "kernels/plain/sort.h"
#include "tensor/layout.h"

#include <math.h>
#include <string.h>

#define TOP_BIT (UINT64_C(1) << 63)

/* Up to this many of the best are found by insertion, without sorting the rest. */
enum { FEW = 24 };

/* The low bits of a float64 that no float32 sets. */
enum { UNUSED_BITS = 29 };

LM_INLINE uint64_t key_of_double(double value) {
    uint64_t bits;
    value += 0.0; /* turns -0 into 0 */
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? UINT64_MAX : bits ^ ((uint64_t)((int64_t)bits >> 63) | TOP_BIT);
}

/* An unsigned integer that orders as the value does. */
LM_INLINE uint64_t key_at(lumet_dtype lane, const void *values, int64_t at) {
    switch (lane) {
    case LUMET_FLOAT32: return key_of_double(((const float *)values)[at]);
    case LUMET_FLOAT64: return key_of_double(((const double *)values)[at]);
    case LUMET_INT64: return ((const uint64_t *)values)[at] ^ TOP_BIT;
    default: return ((const uint64_t *)values)[at];
    }
}

size_t lm_sort_scratch(int64_t extent) {
    return 2 * (size_t)extent * sizeof(lm_keyed);
}

static int64_t line_start(lm_block block, int64_t line, int64_t extent) {
    return block.inner == 1 ? line * extent
                            : line / block.inner * extent * block.inner + line % block.inner;
}

static void load_positions(lm_block block, int64_t line, lumet_dtype lane, bool descending,
                           const void *in, lm_keyed *items) {
    const int64_t start = line_start(block, line, block.extent);
    const uint64_t flip = descending ? UINT64_MAX : 0;
    const int unused = lane == LUMET_FLOAT32 ? UNUSED_BITS : 0;
    for (int64_t k = 0; k < block.extent; k++)
        items[k] =
            (lm_keyed){(key_at(lane, in, start + k * block.inner) ^ flip) >> unused, (uint64_t)k};
}

void lm_sort_block(lm_block block, lumet_dtype lane, const void *in, void *out, void *scratch,
                   lm_workers *workers) {
    const int64_t size = lm_dtype_size(lane), bytes = block.extent * size;
    char *const line = (char *)scratch + bytes;
    lm_layout layout;
    lm_layout_init(&layout, 1, &block.extent, &block.inner);
    for (int64_t index = 0; index < block.slabs * block.inner; index++) {
        const int64_t start = line_start(block, index, block.extent) * size;
        if (block.inner == 1) {
            lm_sort_values(lane, block.extent, (const char *)in + start, (char *)out + start,
                           scratch, workers);
            continue;
        }
        lm_move(LM_GATHER, &layout, size, (char *)in + start, 0, block.extent, line);
        lm_sort_values(lane, block.extent, line, line, scratch, workers);
        lm_move(LM_SCATTER, &layout, size, (char *)out + start, 0, block.extent, line);
    }
}

/* Leaves the least `wanted` items in order at the front. The rest are then of no use. */
static void keep_least(lm_keyed *items, int64_t count, int64_t wanted) {
    for (int64_t i = 1; wanted > 0 && i < count; i++) {
        const lm_keyed item = items[i];
        int64_t at = lm_min(i, wanted);
        if (item.order >= items[at - 1].order)
            continue;
        for (; at > 0 && item.order < items[at - 1].order; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

void lm_argsort_block(lm_block block, lumet_dtype lane, bool descending, const void *in,
                      int64_t *out, void *scratch, lm_workers *workers) {
    lm_keyed *items = scratch;
    for (int64_t line = 0; line < block.slabs * block.inner; line++) {
        load_positions(block, line, lane, descending, in, items);
        if (block.length <= FEW)
            keep_least(items, block.extent, block.length);
        else
            lm_sort_keyed(block.extent, items, items + block.extent, workers);
        const int64_t start = line_start(block, line, block.length);
        for (int64_t k = 0; k < block.length; k++)
            out[start + k * block.inner] = (int64_t)items[k].position;
    }
}

void lm_rank_block(lm_block block, lumet_dtype lane, const void *in, double *out, void *scratch,
                   lm_workers *workers) {
    lm_keyed *items = scratch;
    const uint64_t nan = UINT64_MAX >> (lane == LUMET_FLOAT32 ? UNUSED_BITS : 0);
    for (int64_t line = 0; line < block.slabs * block.inner; line++) {
        load_positions(block, line, lane, false, in, items);
        lm_sort_keyed(block.extent, items, items + block.extent, workers);
        if (workers->stopped)
            return;
        double *ranks = out + line_start(block, line, block.extent);
        for (int64_t first = 0, past = 0; first < block.extent; first = past) {
            while (past < block.extent && items[past].order == items[first].order)
                past++;
            const double rank = lm_is_float(lane) && items[first].order == nan
                                    ? NAN
                                    : (double)(first + past + 1) / 2;
            for (int64_t k = first; k < past; k++)
                ranks[(int64_t)items[k].position * block.inner] = rank;
        }
    }
}

/* Each step waits for the one before, so several searches go side by side. */
LM_INLINE void search_all(lumet_dtype lane, const void *sorted, int64_t extent, bool right,
                          const void *values, int64_t count, int64_t *out) {
    enum { ABREAST = 16 };
    for (int64_t first = 0; first < count; first += ABREAST) {
        const int64_t taken = lm_min(count - first, ABREAST);
        uint64_t keys[ABREAST];
        int64_t *const lows = out + first;
        for (int64_t i = 0; i < taken; i++)
            keys[i] = key_at(lane, values, first + i), lows[i] = 0;
        for (int64_t span = extent; span > 0; span /= 2) {
            for (int64_t i = 0; i < taken; i++) {
                const uint64_t middle = key_at(lane, sorted, lows[i] + span / 2);
                lows[i] += ((middle < keys[i]) | (right & (middle == keys[i]))) * (span - span / 2);
            }
        }
    }
}

void lm_search_block(lumet_dtype lane, const void *sorted, int64_t extent, bool right,
                     const void *values, int64_t count, int64_t *out) {
    if (lane == LUMET_FLOAT32)
        search_all(LUMET_FLOAT32, sorted, extent, right, values, count, out);
    else
        search_all(lane, sorted, extent, right, values, count, out);
}

void lm_argcummax_block(lm_block block, lumet_dtype lane, const void *in, int64_t *out) {
    for (int64_t line = 0; line < block.slabs * block.inner; line++) {
        uint64_t greatest = 0;
        int64_t found = 0, at = line_start(block, line, block.extent);
        for (int64_t k = 0; k < block.extent; k++, at += block.inner) {
            const uint64_t key = key_at(lane, in, at);
            if (key > greatest) {
                greatest = key;
                found = k;
            }
            out[at] = found;
        }
    }
}
