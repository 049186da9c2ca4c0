/* What lua/lumet/tensor/scales.lua needs from the core. */
#include "bind/binding.h"

#include "exec/extended.h"
#include "graph/read.h"

/* Whether its values are those of float32 or narrower, or sums and differences of such. */
static bool is_narrow(const lm_tensor *x, int depth) {
    const lm_op op = x->recipe.op;
    if (x->view.dtype != LUMET_FLOAT64)
        return true;
    if (depth == 0 || !x->recipe.inputs[0])
        return false;
    if (op == LM_OP_add || op == LM_OP_subtract)
        return is_narrow(x->recipe.inputs[0], depth - 1) &&
               is_narrow(x->recipe.inputs[1], depth - 1);
    return op >= LM_OP_CAST && op <= LM_OP_WINDOW && is_narrow(x->recipe.inputs[0], depth - 1);
}

/* core.are_narrow(x, ...) */
static int are_narrow(lm_call *call) {
    bool all = true;
    for (int i = 1; i <= lua_gettop(call->L); i++)
        all &= is_narrow(lm_tensor_argument(call, i), 4);
    lua_pushboolean(call->L, all);
    return 1;
}

/* core.are_moderate(x, y, beside): it computes all that are given, in one pass. */
static int are_moderate(lm_call *call) {
    const size_t count = (size_t)lm_min(lua_gettop(call->L), 3);
    lm_request requests[3];
    for (size_t i = 0; i < count; i++)
        requests[i] = (lm_request){lm_tensor_argument(call, (int)i + 1), NULL};
    lm_check(call, lm_evaluate(call->context, requests, count));
    bool all = true;
    for (size_t i = 0; i < count && i < 2; i++) {
        const lm_tensor *dense = lm_dense(call->context, requests[i].tensor, LUMET_FLOAT64);
        lm_check(call, dense);
        all &= call->context->kernels->lanes[LUMET_FLOAT64].within(dense->count, dense->view.data,
                                                                   (lm_range){LM_FAINT, 0x1p500});
    }
    lua_pushboolean(call->L, all);
    return 1;
}

const lm_function lm_scale_functions[] = {
    {"are_narrow", are_narrow}, {"are_moderate", are_moderate}, {NULL}};
