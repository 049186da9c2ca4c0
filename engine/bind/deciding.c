/* The usual small batch of a classifier, decided without running any Lua: class ids, a score for
 * each class on the last axis, and nothing to weigh or leave out. Every other batch, and every
 * message, is left to lua/lumet/classification/reading.lua. */
#include "bind/binding.h"

#include "graph/build.h"
#include "graph/ranges.h"

#include <math.h>

enum { Y_TRUE = 1, Y_PRED, WEIGHT, OPTIONS };
enum { RESULTS = 5 };

/* The upvalues. KEPT is a weak list of the last predictions, and the rest are those words. */
enum { MEMORY = 1, GENERAL, KEPT, AXIS, IGNORE_INDEX, THRESHOLD, TASK, AUTO, MULTICLASS };

/* The last decision, which the other metrics of a collection will ask for. */
typedef struct memory {
    lm_binding *binding;
    uint64_t batch, labels, scores; /* ids */
    int64_t classes;
} memory;

static int push_option(lua_State *L, int name) {
    lua_pushvalue(L, lua_upvalueindex(name));
    return lua_gettable(L, OPTIONS);
}

static bool is_option_within(lua_State *L, int name, double low, double high) {
    const double value = push_option(L, name) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
    return value >= low && value <= high;
}

static bool are_options_plain(lua_State *L) {
    return lua_istable(L, OPTIONS) && is_option_within(L, AXIS, -1, -1) &&
           push_option(L, IGNORE_INDEX) == LUA_TNIL && is_option_within(L, THRESHOLD, 0.5, 0.5) &&
           push_option(L, TASK) == LUA_TSTRING &&
           (lua_rawequal(L, -1, lua_upvalueindex(AUTO)) ||
            lua_rawequal(L, -1, lua_upvalueindex(MULTICLASS)));
}

/* Pushes the predictions and gives the number of classes, or else gives 0. */
static int64_t push_predicted(lm_call *call, memory *last, lm_tensor *labels, lm_tensor *scores) {
    lua_State *L = call->L;
    lm_context *context = call->context;
    const lm_batch *batch = &context->batches[context->depth];
    if (batch->is_shared && last->batch == batch->id && last->labels == labels->id &&
        last->scores == scores->id && lua_rawgeti(L, lua_upvalueindex(KEPT), 1) != LUA_TNIL)
        return last->classes;
    const int64_t classes = lm_plain_score_count(context, labels, scores);
    const bool is_plain =
        classes > 0 && lm_is_plainly_within(context, scores, (lm_range){-INFINITY, INFINITY});
    if (is_plain)
        lm_push_result(call,
                       lm_find_extreme(context, LM_OP_ARGMAX, scores, labels->view.rank, false));
    if (is_plain && batch->is_shared) {
        *last = (memory){call->binding, batch->id, labels->id, scores->id, classes};
        lua_pushvalue(L, -1);
        lua_rawseti(L, lua_upvalueindex(KEPT), 1);
    }
    lm_end_call(call);
    return is_plain ? classes : 0;
}

static int decide(lua_State *L) {
    memory *last = lua_touserdata(L, lua_upvalueindex(MEMORY));
    lm_call call = lm_begin_call(L, last->binding, NULL);
    lm_tensor *labels = lm_to_tensor(&call, Y_TRUE), *scores = lm_to_tensor(&call, Y_PRED);
    const bool may_be_plain = labels && scores && labels->view.rank == 1 &&
                              scores->view.rank == 2 && !call.context->site &&
                              lua_isnil(L, WEIGHT) && are_options_plain(L);
    const int64_t classes = may_be_plain ? push_predicted(&call, last, labels, scores) : 0;
    if (classes > 0) {
        lua_replace(L, Y_PRED);
        lua_settop(L, WEIGHT);
        lua_pushnil(L);
        lua_pushinteger(L, classes);
    } else {
        lua_settop(L, OPTIONS);
        lua_pushvalue(L, lua_upvalueindex(GENERAL));
        lua_insert(L, 1);
        lua_call(L, OPTIONS, RESULTS);
    }
    return RESULTS;
}

/* core.quick_to_decide(general) */
static int quick_to_decide(lm_call *call) {
    static const char *const words[] = {"axis", "ignore_index", "threshold",
                                        "task", "auto",         "multiclass"};
    lua_State *L = call->L;
    lua_settop(L, 1);
    *(memory *)lua_newuserdata(L, sizeof(memory)) = (memory){call->binding};
    lua_insert(L, MEMORY);
    lm_push_weak_list(L, 1);
    for (size_t i = 0; i < LM_LENGTH(words); i++)
        lua_pushstring(L, words[i]);
    lua_pushcclosure(L, decide, MULTICLASS);
    return 1;
}

const lm_function lm_deciding_functions[] = {{"quick_to_decide", quick_to_decide}, {NULL}};
