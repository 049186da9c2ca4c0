/* Numbers the tokens of one pair of rows. Ids that are small let the algorithms index by them, and
 * no table is shared between rows, so threads never wait. */
#include "kernels/plain/sequences.h"

#include "base/hash.h"

enum { LONGEST_IN_KEY = 7 };

typedef struct token {
    uint64_t key;     /* a number's bits, a short text and its length, or a longer one's hash */
    const char *text; /* NULL if equal keys mean equal tokens */
    size_t size;
} token;

LM_INLINE token token_at(const lm_tokens *tokens, int number_size, int64_t at) {
    token found = {0};
    if (number_size) {
        memcpy(&found.key, (const char *)tokens->data + at * number_size, (size_t)number_size);
        return found;
    }
    const char *text = (const char *)tokens->data + tokens->text_offsets[at];
    found.size = (size_t)(tokens->text_offsets[at + 1] - tokens->text_offsets[at]);
    if (found.size > LONGEST_IN_KEY)
        return (token){lm_hash_bytes(text, found.size) | UINT64_C(1) << 63, text, found.size};
    uint64_t bytes = 0;
    if (tokens->text_offsets[at] + (int64_t)sizeof bytes <= tokens->count)
        memcpy(&bytes, text, sizeof bytes); /* one load, whatever the length */
    else if (found.size > 0)
        memcpy(&bytes, text, found.size);
    found.key = (bytes & ((UINT64_C(1) << 8 * found.size) - 1)) | (uint64_t)found.size << 56;
    return found;
}

typedef struct table {
    token *known; /* by id */
    uint32_t *slots;
    int bits;
} table;

LM_INLINE uint32_t *slot_of(const table *ids, token wanted) {
    const uint64_t last = (UINT64_C(1) << ids->bits) - 1;
    for (uint64_t at = lm_hash_word(wanted.key) >> (64 - ids->bits);; at = (at + 1) & last) {
        const token *known = &ids->known[ids->slots[at]];
        if (!ids->slots[at] ||
            (known->key == wanted.key &&
             (!wanted.text ||
              (known->size == wanted.size && memcmp(known->text, wanted.text, wanted.size) == 0))))
            return &ids->slots[at];
    }
}

int64_t lm_numbering_scratch(int64_t a_count, int64_t b_count) {
    return (a_count + 1) * (int64_t)sizeof(token) +
           (8 * a_count + 2 + a_count + b_count) * (int64_t)sizeof(uint32_t);
}

LM_INLINE lm_pair number(const lm_tokens *a, int64_t a_first, int64_t a_count, const lm_tokens *b,
                         int64_t b_first, int64_t b_count, void *scratch, int number_size) {
    token *known = scratch;
    uint32_t *a_ids = (uint32_t *)(known + a_count + 1), *b_ids = a_ids + a_count, vocabulary = 0;
    const table ids = {known, b_ids + b_count, lm_table_bits(a_count)};
    memset(ids.slots, 0, sizeof *ids.slots << ids.bits);
    for (int64_t i = 0; i < a_count; i++) {
        const token next = token_at(a, number_size, a_first + i);
        uint32_t *slot = slot_of(&ids, next);
        if (!*slot)
            known[ *slot = ++vocabulary] = next;
        a_ids[i] = *slot;
    }
    for (int64_t i = 0; i < b_count; i++)
        b_ids[i] = *slot_of(&ids, token_at(b, number_size, b_first + i));
    return (lm_pair){a_ids, b_ids, a_count, b_count, vocabulary};
}

lm_pair lm_number_pair(const lm_tokens *a, int64_t a_first, int64_t a_count, const lm_tokens *b,
                       int64_t b_first, int64_t b_count, void *scratch) {
    return a->text_offsets       ? number(a, a_first, a_count, b, b_first, b_count, scratch, 0)
           : a->number_size == 4 ? number(a, a_first, a_count, b, b_first, b_count, scratch, 4)
                                 : number(a, a_first, a_count, b, b_first, b_count, scratch, 8);
}
