/* Lua's allocator. Every update makes and drops a few small objects, so their blocks are recycled.
 */
#include "host/engine.h"

#include <stdlib.h>
#include <string.h>

enum { GRAIN = 16, LARGEST_RECYCLED = (LM_LUA_SIZE_CLASSES - 1) * GRAIN };

static size_t size_class(size_t size) {
    return (size + GRAIN - 1) / GRAIN;
}

static void *take(lm_lua_memory *memory, size_t size) {
    if (size > LARGEST_RECYCLED)
        return malloc(size);
    void **spare = &memory->spare[size_class(size)], *block = *spare;
    if (!block)
        return malloc(size_class(size) * GRAIN);
    *spare = *(void **)block;
    memory->spare_count--;
    return block;
}

static void give_back(lm_lua_memory *memory, void *block, size_t size) {
    if (size > LARGEST_RECYCLED ||
        (memory->spare_count + 1) * LARGEST_RECYCLED > LM_MOST_SPARE_BYTES) {
        free(block);
        return;
    }
    *(void **)block = memory->spare[size_class(size)];
    memory->spare[size_class(size)] = block;
    memory->spare_count++;
}

void *lm_lua_allocate(void *user, void *block, size_t old_size, size_t size) {
    lm_lua_memory *memory = user;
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

void lm_lua_memory_close(lm_lua_memory *memory) {
    for (size_t class = 0; class < LM_LUA_SIZE_CLASSES; class ++)
        lm_free_chain(memory->spare[class]);
}
