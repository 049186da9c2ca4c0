/* The userdata that hold tensors and our other objects.
 *
 * A finalizer costs more than a small operation does, and frees memory only after it has left the
 * cache. So while a host has lent its memory, small tensors made from that get arena handles
 * instead: the binding holds them, and lets them all go when the arena ends. Those that the metric
 * keeps get a finalizer before then, and using any other afterwards is an error. */
#include "bind/metrics/instance.h"

enum { LARGEST_IN_ARENA = 1 << 16 };

/* Our userdata start with a tag, which is quicker to test than a metatable. */
typedef const void *tag;

static const size_t handle_size =
    LM_LUAJIT ? sizeof(lm_tensor_handle) : offsetof(lm_tensor_handle, elements);

void *lm_to_object(const lm_call *call, int index, lm_class class) {
    tag *object = lua_touserdata(call->L, index);
    const bool ours = object && lua_rawlen(call->L, index) > sizeof(tag) &&
                      *object == &call->binding->metatables[class];
    return ours ? object + 1 : NULL;
}

lm_class lm_class_of(const lm_call *call, int index) {
    const tag *object = lua_touserdata(call->L, index);
    const uintptr_t offset = lua_rawlen(call->L, index) > sizeof(tag)
                                 ? (uintptr_t)*object - (uintptr_t)call->binding->metatables
                                 : UINTPTR_MAX;
    return offset < sizeof call->binding->metatables ? (lm_class)(offset / sizeof(int))
                                                     : LM_CLASS_COUNT;
}

static void *push_tagged(lm_call *call, lm_class class, int metatable, size_t size) {
    const int values =
        class == LM_INSTANCE ? LM_INSTANCE_VALUES : class == LM_WRAPPED || class == LM_LISTS;
    tag *object = lua_newuserdatauv(call->L, sizeof(tag) + size, values);
    object[0] = &call->binding->metatables[class];
    object[1] = NULL;
    lua_rawgeti(call->L, LUA_REGISTRYINDEX, metatable);
    lua_setmetatable(call->L, -2);
    return object + 1;
}

void *lm_push_object(lm_call *call, lm_class class, size_t size) {
    return push_tagged(call, class, call->binding->metatables[class], size);
}

lm_tensor *lm_to_tensor(lm_call *call, int index) {
    const lm_tensor_handle *handle = lm_to_object(call, index, LM_TENSOR);
    if (handle && handle->arena && handle->arena != call->binding->arena)
        lm_raise(call, LUMET_EVALUE, "%s", lm_outlived_batch);
    return handle ? handle->tensor : NULL;
}

int lm_push_tensor(lm_call *call, lm_tensor *tensor) {
    lm_binding *binding = call->binding;
    lm_check(call, tensor);
    const bool in_arena = binding->arena && LM_IS_ON(call->context, arena_handles) &&
                          tensor->is_borrowed && tensor->count <= LARGEST_IN_ARENA &&
                          binding->arena_count < LM_ARENA_SIZE;
    lm_tensor_handle *handle = push_tagged(
        call, LM_TENSOR, binding->metatables[in_arena ? LM_ARENA_TENSOR : LM_TENSOR], handle_size);
    handle->tensor = lm_retain(tensor);
    handle->arena = in_arena ? binding->arena : 0;
    if (LM_LUAJIT)
        handle->elements = NULL, handle->era = 0;
    if (in_arena)
        binding->arena_tensors[binding->arena_count++] = tensor;
    return 1;
}

void lm_move_out_of_arena(lm_call *call, int index) {
    lm_tensor_handle *handle = lm_to_object(call, index, LM_TENSOR);
    if (!handle->arena)
        return;
    lua_rawgeti(call->L, LUA_REGISTRYINDEX, call->binding->metatables[LM_TENSOR]);
    lua_setmetatable(call->L, index);
    lm_retain(handle->tensor);
    handle->arena = 0;
}

void lm_open_arena(lm_binding *binding) {
    binding->arena = ++binding->context.serial;
}

void lm_close_arena(lm_binding *binding) {
    binding->arena = 0;
    while (binding->arena_count > 0)
        lm_release(&binding->context, binding->arena_tensors[--binding->arena_count]);
}

void lm_return_buffer(lm_binding *binding, lm_storage *borrowed) {
    binding->era++;
    if (borrowed)
        borrowed->tenure = LM_RETURNED;
    lm_storage_release(&binding->context.heap, borrowed);
}
