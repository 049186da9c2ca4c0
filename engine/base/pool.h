/* Freed small blocks, kept by size for reuse, since a small update makes and drops them by the
 * dozen. Zero is an empty pool. Not thread-safe. */
#ifndef LM_POOL_H
#define LM_POOL_H

#include "base/compiler.h"

#include <stdlib.h>

enum { LM_SIZE_CLASSES = 258 };

/* Recycling would hide a use after free from the sanitizer. */
#ifdef LM_SANITIZED
#define LM_MOST_POOLED_BYTES 0
#else
#define LM_MOST_POOLED_BYTES (1 << 20)
#endif

typedef struct lm_pool {
    size_t bytes;
    void *blocks[LM_SIZE_CLASSES]; /* linked through their first word */
} lm_pool;

/* A block of class n has n grains. Gives NULL if there is none. */
static inline void *lm_pool_take(lm_pool *pool, size_t class, size_t grain) {
    void *block = pool->blocks[class];
    if (block) {
        pool->blocks[class] = *(void **)block;
        pool->bytes -= class * grain;
    }
    return block;
}

/* Keeps the block, or frees it if the pool is full. */
static inline void lm_pool_give(lm_pool *pool, void *block, size_t class, size_t grain) {
    if (pool->bytes + grain > LM_MOST_POOLED_BYTES) {
        free(block);
        return;
    }
    *(void **)block = pool->blocks[class];
    pool->blocks[class] = block;
    pool->bytes += class * grain;
}

static inline void lm_pool_empty(lm_pool *pool) {
    for (size_t class = 0; class < LM_SIZE_CLASSES; class ++)
        while (pool->blocks[class])
            free(lm_pool_take(pool, class, 0));
}

#endif
