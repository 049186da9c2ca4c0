/* Lending a host's arrays to Lua for the length of one call. */
#include "host/engine.h"

#include <string.h>

static void push_input(lm_call *call, const lumet_input *input, lm_storage *loan) {
    if (input->reserved[0] || input->reserved[1])
        lm_raise(call, LUMET_EUSAGE, "%s: set the fields that you do not use to zero", input->name);
    if (!input->texts) {
        lm_tensor *tensor = lm_borrow(call->context, &input->view, loan);
        if (!tensor)
            lm_raise(call, call->context->error.status, "%s: %s", input->name,
                     call->context->error.message);
        lm_push_tensor(call, tensor);
        return;
    }
    lua_newtable(call->L);
    for (int64_t i = 0; input->view.rank > 0 && i < input->view.shape[0]; i++) {
        lua_pushstring(call->L, input->texts[i]);
        lua_rawseti(call->L, -2, i + 1);
    }
}

void lm_push_batch(lm_call *call, lm_host_batch *batch) {
    static const char *const arguments[] = {"y_true", "y_pred", "sample_weight"};
    lua_State *L = call->L;
    lm_check(call, (batch->loan = lm_storage_borrow(&call->context->heap)) != NULL);
    const int first = lua_gettop(L) + 1, extra = first + 3;
    lua_settop(L, extra);
    for (const lumet_input *input = batch->inputs; input < batch->inputs + batch->count; input++) {
        int slot = first;
        while (slot < extra && strcmp(input->name, arguments[slot - first]) != 0)
            slot++;
        if (slot == extra && lua_isnil(L, extra)) {
            lua_newtable(L);
            lua_replace(L, extra);
        }
        push_input(call, input, batch->loan);
        if (slot == extra)
            lua_setfield(L, extra, input->name);
        else
            lua_replace(L, slot);
    }
}

lumet_status lm_with_batch(lumet_engine *engine, lm_host_batch *batch, lm_action *action,
                           void *argument) {
    if (lm_is_torn(engine))
        return LUMET_EUSAGE;
    const unsigned outer = lm_begin_use(engine);
    lm_begin_lease(engine->binding);
    const lumet_status status = lm_protect(engine, action, argument);
    lm_end_lease(engine->binding);
    lm_return_loan(engine->binding, batch->loan);
    engine->busy_in = outer;
    return status;
}
