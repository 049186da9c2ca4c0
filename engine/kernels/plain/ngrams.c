/* Shared n-grams. An n-gram's id is found from that of its first n - 1 tokens and its last token,
 * so a step costs the same at every order. Only those that both sides have go on to the next. */
#include "kernels/plain/sequences.h"

#include <string.h>

typedef struct occurrence {
    uint32_t id, next; /* the second is the position just past it */
    uint32_t end;      /* of its part */
} occurrence;

typedef struct gram {
    uint64_t key;
    uint32_t in_a, matched;
    uint32_t in_part, part; /* the first counts in the part of `b` that ends at the second */
} gram;

int64_t lm_ngram_scratch(int64_t a_count, int64_t b_count) {
    return (a_count + 1) * (int64_t)sizeof(gram) +
           (a_count + b_count) * (int64_t)sizeof(occurrence) +
           (8 * a_count + 2) * (int64_t)sizeof(uint32_t);
}

static int64_t match(gram *grams, const occurrence *in_b, int64_t count) {
    int64_t matches = 0;
    for (int64_t j = 0; j < count; j++) {
        gram *found = &grams[in_b[j].id];
        found->in_part = found->part == in_b[j].end ? found->in_part + 1 : 1;
        found->part = in_b[j].end;
        const bool counts = (found->in_part > found->matched) & (found->matched < found->in_a);
        found->matched += counts, matches += counts;
    }
    return matches;
}

/* Keeps those that were matched, and that can grow by a token. */
static int64_t survivors(const gram *grams, occurrence *list, int64_t count) {
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        const occurrence each = list[i];
        list[kept] = each;
        kept += (grams[each.id].matched > 0) & (each.next < each.end);
    }
    return kept;
}

LM_INLINE uint32_t *slot_of(const gram *grams, uint32_t *slots, int bits, uint64_t key) {
    uint64_t at = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
    while (slots[at] && grams[slots[at]].key != key)
        at = (at + 1) & ((UINT64_C(1) << bits) - 1);
    return &slots[at];
}

void lm_count_shared_ngrams(lm_pair pair, const int64_t *bounds, int64_t parts, int64_t orders,
                            void *scratch, int64_t *counts) {
    gram *grams = memset(scratch, 0, (size_t)(pair.vocabulary + 1) * sizeof(gram));
    occurrence *in_a = (occurrence *)(grams + pair.a_count + 1), *in_b = in_a + pair.a_count;
    uint32_t *slots = (uint32_t *)(in_b + pair.b_count);
    int64_t a_count = pair.a_count, b_count = pair.b_count;
    for (uint32_t i = 0; i < a_count; i++) {
        in_a[i] = (occurrence){pair.a[i], i + 1, (uint32_t)a_count};
        grams[pair.a[i]].in_a++;
    }
    for (int64_t part = 0, j = 0; part < parts; part++)
        for (const int64_t end = bounds[part + 1] - bounds[0]; j < end; j++)
            in_b[j] = (occurrence){pair.b[j], (uint32_t)j + 1, (uint32_t)end};
    for (int64_t order = 1;; order++) {
        counts[order - 1] = match(grams, in_b, b_count);
        if (order == orders)
            return;
        a_count = survivors(grams, in_a, a_count), b_count = survivors(grams, in_b, b_count);
        const int bits = lm_table_bits(a_count);
        memset(slots, 0, sizeof *slots << bits);
        for (uint32_t i = 0, known = 0; i < a_count; i++) {
            const uint64_t key = (uint64_t)in_a[i].id << 32 | pair.a[in_a[i].next++];
            uint32_t *slot = slot_of(grams, slots, bits, key);
            if (!*slot)
                grams[ *slot = ++known] = (gram){key};
            grams[in_a[i].id = *slot].in_a++;
        }
        for (int64_t j = 0; j < b_count; j++)
            in_b[j].id =
                *slot_of(grams, slots, bits, (uint64_t)in_b[j].id << 32 | pair.b[in_b[j].next++]);
    }
}
