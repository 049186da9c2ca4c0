/* One engine's allocator. It counts what is in use, so that a garbage collector can be told, and
 * recycles small blocks. Not thread-safe. */
#ifndef LM_HEAP_H
#define LM_HEAP_H

#include "base/error.h"
#include "base/pool.h"

enum { LM_CACHE_LINE = 64 };

typedef struct lm_heap {
    size_t used, peak;
    size_t limit;                 /* on `used` and `foreign` together, or 0 */
    size_t foreign;               /* what the owner holds elsewhere */
    void (*collect)(void *owner); /* frees what it can, before the limit refuses anything */
    void *owner;
    lm_error *error;
    lm_pool pool;
} lm_heap;

static inline bool lm_would_pass_limit(const lm_heap *heap, size_t size) {
    return heap->limit && (size > heap->limit || heap->used + heap->foreign + size > heap->limit);
}

void lm_describe_limit(lm_error *error, double megabytes);

/* Gives NULL, with the heap's error set, when there is no memory. Blocks of some kilobytes
 * start on a cache line. */
void *lm_allocate(lm_heap *heap, size_t size);

/* `size` is the size that the block was allocated with. */
void lm_free(lm_heap *heap, void *block, size_t size);

/* A growable array. Zero is an empty one. */
#define LM_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

bool lm_list_grow(lm_heap *heap, void *items_address, size_t *capacity, size_t item_size);

#define LM_ITEM_SIZE(list) sizeof *(list).items /* NOLINT(bugprone-sizeof-expression) */

/* Makes room for one more item; false when there is no memory. */
#define LM_LIST_ROOM(heap, list)                                                                   \
    ((list).count < (list).capacity ||                                                             \
     lm_list_grow(heap, &(list).items, &(list).capacity, LM_ITEM_SIZE(list)))

#define LM_LIST_FREE(heap, list) lm_free(heap, (list).items, (list).capacity *LM_ITEM_SIZE(list))

#endif
