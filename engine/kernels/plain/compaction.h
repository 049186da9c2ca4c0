/* Keeping the elements that a mask marks. The threads each take a part. */
#ifndef LM_COMPACTION_H
#define LM_COMPACTION_H

#include "base/compiler.h"

enum { LM_COMPACTION_PARTS = 8 };

typedef struct lm_compaction {
    const uint8_t *keep;
    int64_t count, parts;
    int64_t starts[LM_COMPACTION_PARTS + 1]; /* of each part, among the kept */
    int64_t size;
    const void *in;
    void *out;
} lm_compaction;

/* Gives how many are kept. */
int64_t lm_plan_compaction(lm_compaction *compaction, const uint8_t *keep, int64_t count,
                           int threads);

/* Writes the kept elements of 4 or 8 bytes, or with `size` 0 their positions as int64. */
void lm_compact(lm_compaction *compaction, int64_t size, const void *in, void *out, int threads);

#endif
