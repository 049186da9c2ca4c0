#include "tensor/storage.h"

/* The bytes follow the header in one block, a cache line in. */
_Static_assert(sizeof(lm_storage) <= LM_CACHE_LINE, "the header must fit before the bytes");

lm_storage *lm_storage_new(lm_heap *heap, size_t capacity) {
    lm_storage *storage = lm_allocate(heap, LM_CACHE_LINE + capacity);
    if (storage)
        *storage = (lm_storage){1, LM_OWNED, (char *)storage + LM_CACHE_LINE, capacity, capacity};
    return storage;
}

lm_storage *lm_storage_borrow(lm_heap *heap) {
    lm_storage *storage = lm_allocate(heap, LM_CACHE_LINE);
    if (storage)
        *storage = (lm_storage){.references = 1, .tenure = LM_BORROWED};
    return storage;
}

lm_storage *lm_storage_retain(lm_storage *storage) {
    if (storage)
        storage->references++;
    return storage;
}

void lm_storage_release(lm_heap *heap, lm_storage *storage) {
    if (storage && --storage->references == 0)
        lm_free(heap, storage, LM_CACHE_LINE + storage->capacity);
}
