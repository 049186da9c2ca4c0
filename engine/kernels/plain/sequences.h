/* Comparing two sequences of tokens. */
#ifndef LM_SEQUENCES_H
#define LM_SEQUENCES_H

#include "base/compiler.h"

/* Tokens are ids from 1 to `vocabulary`. One that only `b` has is 0. */
typedef struct lm_pair {
    const uint32_t *a, *b;
    int64_t a_count, b_count, vocabulary;
} lm_pair;

/* Numbers of 4 or 8 bytes, which are equal where their bits are, or else texts, end to end. */
typedef struct lm_tokens {
    const void *data;
    const int64_t *text_offsets; /* NULL for numbers */
    int number_size;
    int64_t count; /* of the numbers or bytes */
} lm_tokens;

/* Each function takes scratch memory, aligned for 64 bits, of the size that the one above it gives.
 */

/* token_ids.c. The pair lies in the scratch. */
int64_t lm_numbering_scratch(int64_t a_count, int64_t b_count);
lm_pair lm_number_pair(const lm_tokens *a, int64_t a_first, int64_t a_count, const lm_tokens *b,
                       int64_t b_first, int64_t b_count, void *scratch);

/* edit_distance.c */
int64_t lm_edit_scratch(int64_t a_count, int64_t b_count, bool aligns);
int64_t lm_edit_distance_of(lm_pair pair, void *scratch);
/* The hits, substitutions, deletions and insertions that make `b` of `a`. */
void lm_count_edits(lm_pair pair, void *scratch, int64_t counts[4]);

/* subsequence.c. The length of the longest common one; `marks`, unless NULL, gets which of `a`. */
int64_t lm_subsequence_scratch(int64_t a_count, int64_t b_count, bool marks);
int64_t lm_common_subsequence(lm_pair pair, void *scratch, uint8_t *marks);

/* ngrams.c. For each n up to `orders`, how many n-grams of `a` are in `b`, none counted more often
 * than one part of `b` has it. The parts lie between `bounds`, which may count from anywhere. */
int64_t lm_ngram_scratch(int64_t a_count, int64_t b_count);
void lm_count_shared_ngrams(lm_pair pair, const int64_t *bounds, int64_t parts, int64_t orders,
                            void *scratch, int64_t *counts);

/* How many bits index a hash table for so many keys. A small one is kept emptier, since each
 * collision is a branch that nobody can predict. */
static inline int lm_table_bits(int64_t keys) {
    return 64 - __builtin_clzll((uint64_t)(keys < 1024 ? 4 : 2) * (uint64_t)keys | 1);
}

#endif
