#include "base/heap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, FIRST_CAPACITY = 16, LEAST_ALIGNED_CLASS = 20 };

static const size_t largest_block = (size_t)1 << 40;

static size_t size_class(size_t size) {
    return (size + LM_CACHE_LINE - 1) / LM_CACHE_LINE;
}

static void *allocate_large(size_t size) {
    const bool huge = size >= 2 * (size_t)HUGE_PAGE;
    void *block = NULL;
    if (size > largest_block || posix_memalign(&block, huge ? HUGE_PAGE : LM_CACHE_LINE, size) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    if (huge) /* faulting in small pages costs more than most kernels do */
        madvise(block, size, MADV_HUGEPAGE);
#endif
    return block;
}

void lm_describe_limit(lm_error *error, double megabytes) {
    lm_set_error(error, LUMET_ENOMEM,
                 "stopped at the memory limit of %g MB; keep less state, use smaller batches, or "
                 "raise the limit (--memory-limit)",
                 megabytes);
}

static bool make_room(lm_heap *heap, size_t size) {
    heap->collect(heap->owner);
    if (!lm_would_pass_limit(heap, size))
        return true;
    lm_describe_limit(heap->error, (double)heap->limit / 1e6);
    return false;
}

void *lm_allocate(lm_heap *heap, size_t size) {
    if (lm_would_pass_limit(heap, size) && !make_room(heap, size))
        return NULL;
    const size_t class = size_class(size);
    void *block;
    if (class >= LM_SIZE_CLASSES || size > largest_block)
        block = allocate_large(size);
    else if (!(block = lm_pool_take(&heap->pool, class, LM_CACHE_LINE)))
        block = class >= LEAST_ALIGNED_CLASS
                    ? allocate_large(class * LM_CACHE_LINE)
                    : malloc(class ? class * LM_CACHE_LINE : sizeof(void *));
    if (!block) {
        lm_set_error(heap->error, LUMET_ENOMEM,
                     "out of memory: %.0f MB more were needed; use smaller batches or tensors",
                     (double)size / 1e6);
        return NULL;
    }
    heap->used += size;
    heap->peak = heap->used > heap->peak ? heap->used : heap->peak;
    return block;
}

void lm_free(lm_heap *heap, void *block, size_t size) {
    if (!block)
        return;
    const size_t class = size_class(size);
    heap->used -= size;
    if (class >= LM_SIZE_CLASSES)
        free(block);
    else
        lm_pool_give(&heap->pool, block, class, LM_CACHE_LINE);
}

bool lm_list_grow(lm_heap *heap, void *items_address, size_t *capacity, size_t item_size) {
    const size_t grown = *capacity ? 2 * *capacity : FIRST_CAPACITY;
    void *items = lm_allocate(heap, grown * item_size);
    if (!items)
        return false;
    void *old;
    memcpy(&old, items_address, sizeof old);
    if (old)
        memcpy(items, old, *capacity * item_size);
    lm_free(heap, old, *capacity * item_size);
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}
