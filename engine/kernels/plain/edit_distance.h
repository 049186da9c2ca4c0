/* The fewest insertions, deletions and substitutions that turn one sequence into another. */
#ifndef LM_EDIT_DISTANCE_H
#define LM_EDIT_DISTANCE_H

#include "base/compiler.h"

/* Takes a_count * b_count / 64 steps. `slopes` has room for b_count. */
int64_t lm_edit_distance_block(const uint64_t *a, int64_t a_count, const uint64_t *b,
                               int64_t b_count, int8_t *slopes);

#endif
