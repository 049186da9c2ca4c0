/* Lua's allocator. Every update makes and drops a few small objects, so their blocks are recycled.
 */
#include "host/engine.h"

#include <stdlib.h>
#include <string.h>

enum { GRAIN = 16, LARGEST_RECYCLED = 8 * GRAIN };

static size_t size_class(size_t size) {
    return (size + GRAIN - 1) / GRAIN;
}

static void *take(lm_pool *memory, size_t size) {
    if (size > LARGEST_RECYCLED)
        return malloc(size);
    void *block = lm_pool_take(memory, size_class(size), GRAIN);
    return block ? block : malloc(size_class(size) * GRAIN);
}

static void give_back(lm_pool *memory, void *block, size_t size) {
    if (size > LARGEST_RECYCLED)
        free(block);
    else
        lm_pool_give(memory, block, size_class(size), GRAIN);
}

void *lm_lua_allocate(void *user, void *block, size_t old_size, size_t size) {
    lm_pool *memory = user;
    if (!block)
        return size ? take(memory, size) : NULL;
    if (old_size > LARGEST_RECYCLED && size > LARGEST_RECYCLED)
        return realloc(block, size);
    void *moved = size ? take(memory, size) : NULL;
    if (moved)
        memcpy(moved, block, size < old_size ? size : old_size);
    if (moved || !size)
        give_back(memory, block, old_size);
    return moved;
}
