/* The bytes of state files. */
#include "bind/binding.h"

#include "graph/read.h"
#include "io/atomic_file.h"
#include "io/formats/state_file.h"

#include <string.h>

static const char *bytes_argument(lm_call *call, int index, size_t *size) {
    lm_string_argument(call, index, "the saved state");
    return lua_tolstring(call->L, index, size);
}

static int checksum(lm_call *call) {
    size_t size;
    const char *bytes = bytes_argument(call, 1, &size);
    lua_pushinteger(call->L, lm_checksum(bytes, size));
    return 1;
}

/* Memory that lasts to the end of the call. */
static void *scratch(lm_call *call, size_t size) {
    const lm_tensor *room =
        lm_empty(call->context, LUMET_INT64, 1, &(int64_t){(int64_t)size / 8 + 2});
    lm_check(call, room);
    return room->view.data;
}

static lumet_view array_argument(lm_call *call, int index) {
    if (lua_type(call->L, index) == LUA_TSTRING) {
        int64_t *length = scratch(call, sizeof *length);
        *length = (int64_t)lua_rawlen(call->L, index);
        return (lumet_view){(void *)lua_tostring(call->L, index), LUMET_UINT8, 1, length, NULL};
    }
    lm_tensor *x = lm_tensor_argument(call, index);
    lm_check(call, (x = lm_dense(call->context, x, x->view.dtype)) != NULL);
    return x->view;
}

/* core.write_state({ { name, tensor or string }, ... }, version) */
static int write_state(lm_call *call) {
    lua_State *L = call->L;
    const char *version = lm_string_argument(call, 2, "the version");
    const size_t count = lua_rawlen(L, 1);
    lm_named_array *arrays = scratch(call, count * sizeof *arrays);
    for (size_t i = 0; i < count; i++, lua_settop(L, 2)) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        lua_rawgeti(L, 3, 1);
        lua_rawgeti(L, 3, 2);
        arrays[i] = (lm_named_array){lua_tostring(L, 4), array_argument(call, 5)};
    }
    const size_t size = lm_state_file_write(arrays, count, version, NULL, 0);
    char *bytes = scratch(call, size);
    if (size == 0 || lm_state_file_write(arrays, count, version, bytes, size) != size)
        lm_raise(call, LUMET_ENOMEM, "out of memory");
    lua_pushlstring(L, bytes, size);
    return 1;
}

typedef struct reading {
    lm_call call;
    const char *bytes;
    lm_safetensors parsed;
} reading;

static int push_arrays(lua_State *L) {
    reading *task = lua_touserdata(L, 1);
    lua_newtable(L);
    for (size_t i = 0; i < task->parsed.count; i++) {
        const lm_safetensor *entry = &task->parsed.tensors[i];
        lm_tensor *x =
            lm_empty(task->call.context, entry->dtype, entry->shape.rank, entry->shape.sizes);
        if (x)
            memcpy(x->view.data, task->bytes + entry->begin, entry->end - entry->begin);
        lm_push_tensor(&task->call, x);
        lua_setfield(L, -2, entry->name);
    }
    lua_pushstring(L, lm_safetensors_metadata(&task->parsed, "version"));
    return 2;
}

/* core.read_state(bytes): the arrays by name and the format's version, or nil and what is wrong. */
static int read_state(lm_call *call) {
    lua_State *L = call->L;
    size_t size;
    call->name = NULL;
    reading task = {*call, bytes_argument(call, 1, &size)};
    lua_pushcfunction(L, push_arrays);
    lua_pushlightuserdata(L, &task);
    const char *fault = lm_state_file_parse(task.bytes, size, &task.parsed);
    const int status = fault ? LUA_OK : lua_pcall(L, 1, 2, 0);
    lm_safetensors_free(&task.parsed);
    if (status != LUA_OK) {
        call->binding->raised = LUMET_ENOMEM;
        lua_error(L);
    }
    if (fault == lm_no_memory_for_state)
        lm_raise(call, LUMET_ENOMEM, "%s", fault);
    if (fault) {
        lua_pushnil(L);
        lua_pushstring(L, fault);
    }
    return 2;
}

/* core.bytes_of(x), for a tensor of uint8. */
static int bytes_of(lm_call *call) {
    const lm_tensor *x = lm_dense(call->context, lm_tensor_argument(call, 1), LUMET_UINT8);
    lm_check(call, x);
    lua_pushlstring(call->L, x->view.data, (size_t)x->count);
    return 1;
}

/* core.write_file(path, bytes) */
static int write_file(lm_call *call) {
    call->name = NULL;
    size_t size;
    const char *path = lm_string_argument(call, 1, "the path"),
               *bytes = bytes_argument(call, 2, &size);
    lm_check(call, lm_write_atomically(path, bytes, size, &call->context->error));
    return 0;
}

const lm_function lm_saving_functions[] = {
    {"checksum", checksum}, {"write_state", write_state}, {"read_state", read_state},
    {"bytes_of", bytes_of}, {"write_file", write_file},   {NULL},
};
