/* The memory behind tensors, shared by counting references. */
#ifndef LM_STORAGE_H
#define LM_STORAGE_H

#include "base/heap.h"

typedef enum lm_tenure {
    LM_OWNED,
    LM_BORROWED, /* a host's memory, for the length of one batch */
    LM_RETURNED  /* that batch is over, and the memory must not be read */
} lm_tenure;

typedef struct lm_storage {
    size_t references;
    lm_tenure tenure;
    char *bytes;     /* NULL unless owned */
    size_t capacity; /* in bytes */
    size_t filled;   /* no tensor sees past this, so the rest can be appended to */
} lm_storage;

lm_storage *lm_storage_new(lm_heap *heap, size_t capacity);
lm_storage *lm_storage_borrow(lm_heap *heap);

/* Both take NULL. */
lm_storage *lm_storage_retain(lm_storage *storage);
void lm_storage_release(lm_heap *heap, lm_storage *storage);

#endif
