/* The userdata that hold tensors and our other objects.
 *
 * A finalizer costs more than a small operation does, and frees memory only after it has left the
 * cache. So while a host has lent its memory, small tensors made from that are leased instead: the
 * binding holds them, and lets them all go when the lease ends. Those that the metric keeps get a
 * finalizer before then, and using any other afterwards is an error. */
#include "bind/member.h"

enum { LARGEST_LEASED = 1 << 16 };

/* Our userdata start with a tag, which is quicker to test than a metatable. */
typedef const void *tag;

static const size_t box_size =
    LM_LUAJIT ? sizeof(lm_tensor_box) : offsetof(lm_tensor_box, elements);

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
    const int values = class == LM_MEMBER ? LM_MEMBER_VALUES : class == LM_WRAPPED;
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
    const lm_tensor_box *box = lm_to_object(call, index, LM_TENSOR);
    if (box && box->lease && box->lease != call->binding->lease)
        lm_raise(call, LUMET_EVALUE, "%s", lm_outlived_batch);
    return box ? box->tensor : NULL;
}

int lm_push_tensor(lm_call *call, lm_tensor *tensor) {
    lm_binding *binding = call->binding;
    lm_check(call, tensor);
    const bool leased = binding->lease && tensor->from_loan && tensor->count <= LARGEST_LEASED &&
                        binding->leased_count < LM_MOST_LEASED;
    lm_tensor_box *box = push_tagged(
        call, LM_TENSOR, binding->metatables[leased ? LM_LEASED_TENSOR : LM_TENSOR], box_size);
    box->tensor = lm_retain(tensor);
    box->lease = leased ? binding->lease : 0;
    if (LM_LUAJIT)
        box->elements = NULL, box->era = 0;
    if (leased)
        binding->leased[binding->leased_count++] = tensor;
    return 1;
}

void lm_buy_out(lm_call *call, int index) {
    lm_tensor_box *box = lm_to_object(call, index, LM_TENSOR);
    if (!box->lease)
        return;
    lua_rawgeti(call->L, LUA_REGISTRYINDEX, call->binding->metatables[LM_TENSOR]);
    lua_setmetatable(call->L, index);
    lm_retain(box->tensor);
    box->lease = 0;
}

void lm_begin_lease(lm_binding *binding) {
    binding->lease = ++binding->context.serial;
}

void lm_end_lease(lm_binding *binding) {
    binding->lease = 0;
    while (binding->leased_count > 0)
        lm_release(&binding->context, binding->leased[--binding->leased_count]);
}

void lm_return_loan(lm_binding *binding, lm_storage *loan) {
    binding->era++;
    if (loan)
        loan->tenure = LM_RETURNED;
    lm_storage_release(&binding->context.heap, loan);
}
