/* Operations on rows of unequal length. They have no gradient, and are computed as they are built.
 */
#ifndef LM_LISTS_H
#define LM_LISTS_H

#include "graph/tensor.h"

/* Row i is the items from offsets[i] up to offsets[i + 1]. */
typedef struct lm_offsets {
    const int64_t *at;
    int64_t rows;
} lm_offsets;

/* False, with an error, unless they rise from 0 to the number of items. */
bool lm_read_offsets(lm_context *context, lm_tensor *offsets, int64_t items, lm_offsets *read);

/* For each row, so many values from its start, `step` apart. With no `starts`, from its position.
 */
lm_tensor *lm_ranges(lm_context *context, lm_tensor *starts, lm_tensor *lengths, int64_t step);

/* For each id and column of a matrix, the row of the least or greatest value, or of a NaN; else -1.
 */
lm_tensor *lm_find_segment_extremes(lm_context *context, lm_tensor *values, lm_tensor *ids,
                                    int64_t segments, bool is_max);

/* A sequence of tokens in each row. */
typedef struct lm_sequences {
    lm_tensor *values;       /* numbers, or the bytes of texts */
    lm_tensor *text_offsets; /* of each token's bytes; NULL for numbers */
    lm_tensor *offsets;      /* of each sequence's tokens */
    lm_tensor *alternatives; /* of each row's sequences; NULL if a row is one sequence */
} lm_sequences;

typedef enum lm_comparison {
    LM_EDIT_DISTANCE,
    LM_EDIT_COUNTS, /* four for each row */
    LM_LCS_LENGTH,
    LM_LCS_MASK,     /* one for each token of `a` */
    LM_NGRAM_OVERLAP /* `orders` for each row; only here may `b` have alternatives */
} lm_comparison;

/* sequences.c */
lm_tensor *lm_compare_sequences(lm_context *context, lm_comparison comparison, lm_sequences a,
                                lm_sequences b, int64_t orders);

/* The same between rows along the last axis, without what a mask (or NULL) leaves out. */
lm_tensor *lm_edit_distance(lm_context *context, lm_tensor *a, lm_tensor *b, lm_tensor *a_mask,
                            lm_tensor *b_mask);

/* Goes through pairs of ids in order, and takes each whose two are still free. Every column of the
 * mask `allowed`, which has a row for each pair, is a matching of its own. Gives the pairs taken.
 */
lm_tensor *lm_match_greedily(lm_context *context, lm_tensor *left, lm_tensor *right,
                             lm_tensor *allowed);

#endif
