/* What lua/lumet/lowering needs from the core: placeholders, and the recipes of nodes. */
#include "bind/binding.h"

#include "graph/build.h"

/* The other rewrites suit this engine's kernels, or depend on lengths. */
static const uint64_t kept_rewrites = UINT64_C(1) << LM_REWRITE_small_powers |
                                      UINT64_C(1) << LM_REWRITE_shifted_exp |
                                      UINT64_C(1) << LM_REWRITE_quick_checks;

/* core.lower(on): gives whether a placeholder's values were asked for since the last call. */
static int lower(lm_call *call) {
    lm_context *context = call->context;
    const lm_lowering before = context->lowering;
    if (!before.is_on)
        call->binding->rewrites_off_before = context->rewrites_off;
    context->lowering = (lm_lowering){.is_on = lua_toboolean(call->L, 1)};
    context->rewrites_off =
        call->binding->rewrites_off_before | (context->lowering.is_on ? ~kept_rewrites : 0);
    context->takes_curvature = call->binding->keeps_scalars = false;
    lua_pushboolean(call->L, before.has_read);
    return 1;
}

enum { SCALARS, CURVATURE };

/* core.keep_scalars(on) and core.take_curvature(on): each gives whether it was. */
static int set_mode(lm_call *call) {
    bool *mode =
        call->variant == SCALARS ? &call->binding->keeps_scalars : &call->context->takes_curvature;
    const bool was = *mode;
    *mode = lua_toboolean(call->L, 1);
    lua_pushboolean(call->L, was);
    return 1;
}

/* core.placeholder(shape, dtype) */
static int placeholder(lm_call *call) {
    const lm_shape shape = lm_list_argument(call, 1, false, "each length");
    lm_tensor *x = lm_node_new(call->context, lm_dtype_argument(call, 2), shape.rank, shape.sizes);
    lm_check(call, x);
    x->is_symbolic = true;
    return lm_push_tensor(call, x);
}

void lm_push_lengths(lua_State *L, int count, const int64_t *lengths) {
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_pushinteger(L, lengths[i]);
        lua_rawseti(L, -2, i + 1);
    }
}

static void set_text(lua_State *L, const char *field, const char *text) {
    lua_pushstring(L, text);
    lua_setfield(L, -2, field);
}

static void set_integer(lua_State *L, const char *field, int64_t number) {
    lua_pushinteger(L, number);
    lua_setfield(L, -2, field);
}

static void set_window(lua_State *L, const lm_window *window) {
    int64_t sources[LUMET_MAX_RANK], steps[LUMET_MAX_RANK];
    for (int axis = 0; axis < LUMET_MAX_RANK; axis++)
        sources[axis] = (int64_t)window->source[axis], steps[axis] = (int64_t)window->step[axis];
    set_integer(L, "offset", window->offset);
    lm_push_lengths(L, LUMET_MAX_RANK, sources);
    lua_setfield(L, -2, "sources");
    lm_push_lengths(L, LUMET_MAX_RANK, steps);
    lua_setfield(L, -2, "steps");
}

static const char *const kinds[] = {
    [LM_KIND_MATH] = "math", [LM_KIND_INNER] = "math",  [LM_KIND_CHOICE] = "choice",
    [LM_KIND_TEST] = "test", [LM_KIND_LOGIC] = "logic", [LM_KIND_BLOCK] = "block"};

/* core.node(x): a lumet.Recipe. */
static int node(lm_call *call) {
    lua_State *L = call->L;
    const lm_tensor *x = lm_tensor_argument(call, 1);
    const lm_recipe *recipe = &x->recipe;
    const lm_op_info *op = &lm_ops[x->view.data ? LM_OP_VALUE : recipe->op];
    lua_newtable(L);
    set_integer(L, "id", (int64_t)x->id);
    lua_pushboolean(L, x->is_symbolic);
    lua_setfield(L, -2, "is_symbolic");
    set_text(L, "op", x->view.data ? "constant" : op->name);
    set_text(L, "kind", kinds[op->kind]);
    set_text(L, "dtype", lm_dtypes[x->view.dtype].name);
    set_text(L, "reads", lm_dtypes[recipe->reads_as[0]].name);
    lm_push_lengths(L, x->view.rank, x->dims);
    lua_setfield(L, -2, "shape");
    if (lm_has_window(recipe->op)) {
        set_window(L, &recipe->parameters.window);
    } else {
        set_integer(L, "axis", recipe->parameters.along.axis);
        set_integer(L, "extent", recipe->parameters.along.extent);
        set_integer(L, "length", recipe->parameters.along.length);
        set_integer(L, "inner", recipe->parameters.along.inner);
        set_integer(L, "flag", recipe->parameters.along.flag);
    }
    for (int i = 0; i < op->arity; i++) {
        lm_push_tensor(call, recipe->inputs[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* core.primitives(): the kind of each of the engine's operations, by name. */
static int primitives(lm_call *call) {
    lua_newtable(call->L);
    for (int op = LM_OP_COUNT; op-- > 0;)
        set_text(call->L, lm_ops[op].name, kinds[lm_ops[op].kind]);
    return 1;
}

const lm_function lm_lowering_functions[] = {
    {"lower", lower},
    {"keep_scalars", set_mode, SCALARS},
    {"take_curvature", set_mode, CURVATURE},
    {"placeholder", placeholder},
    {"node", node},
    {"primitives", primitives},
    {NULL},
};
