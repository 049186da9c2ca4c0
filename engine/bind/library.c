/* The Lua library and the stock scripts. Compiling the library is most of what opening an engine
 * costs, so a process that opens a second keeps the bytecode. */
#include "bind/binding.h"

#include "bind/sources.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_MODULES = 512 };

typedef enum progress { UNSEEN, SEEN, CLAIMED, KEPT } progress;

static struct {
    _Atomic progress state;
    char *bytes;
    size_t size;
} compiled[MOST_MODULES];

static int write_piece(lua_State *L LM_UNUSED, const void *piece, size_t size, void *stream) {
    return size > 0 && fwrite(piece, size, 1, stream) != 1;
}

int lm_load_source(lua_State *L, const lm_source *source, const char *chunk_name) {
    const ptrdiff_t at = source - lm_library_sources;
    if (at < MOST_MODULES && compiled[at].state == KEPT)
        return luaL_loadbufferx(L, compiled[at].bytes, compiled[at].size, chunk_name, "b");
    const int status =
        luaL_loadbufferx(L, (const char *)source->text, source->length, chunk_name, "t");
    if (status != 0 || at >= MOST_MODULES ||
        atomic_compare_exchange_strong(&compiled[at].state, &(progress){UNSEEN}, SEEN) ||
        !atomic_compare_exchange_strong(&compiled[at].state, &(progress){SEEN}, CLAIMED))
        return status;
    FILE *stream = open_memstream(&compiled[at].bytes, &compiled[at].size);
    const bool is_written = stream && lm_dump(L, write_piece, stream) == 0;
    if (stream && fclose(stream) == 0 && is_written)
        compiled[at].state = KEPT;
    return status;
}

/* core.stock_names(): each stock script's path under scripts/, with dots and no extension. */
static int stock_names(lm_call *call) {
    lua_newtable(call->L);
    for (int i = 0; lm_stock_sources[i].name; i++) {
        lua_pushstring(call->L, lm_stock_sources[i].name);
        lua_rawseti(call->L, -2, i + 1);
    }
    return 1;
}

/* core.stock_source(name) and core.library_source(name) */
static int source_of(lm_call *call) {
    const char *name = lm_string_argument(call, 1, "the name");
    const lm_source *source = call->variant ? lm_library_sources : lm_stock_sources;
    while (source->name && strcmp(source->name, name) != 0)
        source++;
    if (source->name)
        lua_pushlstring(call->L, (const char *)source->text, source->length);
    return source->name != NULL;
}

const lm_function lm_source_functions[] = {{"stock_names", stock_names},
                                           {"stock_source", source_of, false},
                                           {"library_source", source_of, true},
                                           {NULL}};
