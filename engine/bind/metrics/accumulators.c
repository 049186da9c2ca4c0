/* The accumulators that the core keeps. lua/lumet/state/accumulators.lua has the rest. */
#include "bind/binding.h"

#include "graph/build.h"
#include "state/accumulator.h"
#include "state/counts.h"

static const char *const statistics[] = {"Sum", "Mean", "Min", "Max", NULL};

static void *self_argument(lm_call *call, lm_class class) {
    void **handle = lm_to_object(call, 1, class);
    if (!handle || !*handle)
        lm_raise(call, LUMET_ESCRIPT, "call it with a colon, as in self.total:%s(...)", call->name);
    return *handle;
}

/* core.accumulator(statistic, by_column) */
static int new_accumulator(lm_call *call) {
    const lm_statistic statistic = (lm_statistic)luaL_checkoption(call->L, 1, NULL, statistics);
    const bool by_column = lua_toboolean(call->L, 2);
    lm_accumulator **handle = lm_push_object(call, LM_ACCUMULATOR, sizeof(lm_accumulator *));
    lm_check(call, (*handle = lm_accumulator_new(call->context, statistic, by_column)) != NULL);
    return 1;
}

/* The ids at `index` come from core.number_keys, and so does their count, which follows. */
static lm_groups groups_argument(lm_call *call, int index) {
    lm_tensor *ids = lm_optional_tensor(call, index);
    lm_check(call, !ids || (ids = lm_dense(call->context, ids, LUMET_INT64)));
    return (lm_groups){ids, lua_tointeger(call->L, index + 1)};
}

enum { TOGETHER, BY_GROUP };

/* accumulator:add(values, weight, mask); core.add_by then takes groups. */
static int add(lm_call *call) {
    lm_accumulator *accumulator = self_argument(call, LM_ACCUMULATOR);
    lm_tensor *given[] = {lm_tensor_argument(call, 2), lm_optional_tensor(call, 3),
                          lm_optional_tensor(call, 4)};
    for (int i = 0; call->binding->hears_reading && i < 3; i++)
        given[i] = lm_as_stored(call, given[i]);
    const lm_groups groups = call->variant == BY_GROUP ? groups_argument(call, 5) : (lm_groups){0};
    lm_check(call,
             lm_accumulator_feed(call->context, accumulator, groups, given[0], given[1], given[2]));
    return 0;
}

/* core.contribution(accumulator, values, weight, mask): the total and the weight that `add` would
 * add. */
static int contribution(lm_call *call) {
    const lm_accumulator *accumulator = self_argument(call, LM_ACCUMULATOR);
    lm_tensor *values = lm_tensor_argument(call, 2), *weight = lm_optional_tensor(call, 3),
              *mask = lm_optional_tensor(call, 4);
    const lm_contribution made =
        lm_contribution_of(call->context, accumulator, values, weight, mask);
    lm_push_tensor(call, made.total);
    return 1 + lm_push_tensor(call, made.weight);
}

/* core.centred_sums(x, y, centres): each total of lm_moments, as one row. It gives nothing unless
 * there is one column, nor while a NaN is being traced to its operation. */
static int centred_sums(lm_call *call) {
    lm_tensor *x = lm_tensor_argument(call, 1), *y = lm_optional_tensor(call, 2),
              *centres = lm_tensor_argument(call, 3);
    if (x->view.rank == 0 || x->count == 0 || x->count != x->dims[0] ||
        (y && y->count != x->count) || centres->count != 1 + (y != NULL) ||
        !LM_IS_ON(call->context, moment_sums))
        return 0;
    lm_tensor *sums = lm_moments(call->context, x, y, centres);
    lm_check(call, sums);
    for (int64_t i = 0; i < sums->count; i++)
        lm_push_tensor(call, lm_slice(call->context, sums, 0, i, 1));
    return (int)sums->count;
}

static int value(lm_call *call) {
    lm_note_fetching(call);
    return lm_push_result(call,
                          lm_accumulator_value(call->context, self_argument(call, LM_ACCUMULATOR)));
}

enum { OVER, ROOT };

static int quotient(lm_call *call) {
    enum { MOST_DIVISORS = 4 };
    const lm_accumulator *accumulator = self_argument(call, LM_ACCUMULATOR);
    const int count = lua_gettop(call->L) - 1;
    if (count > MOST_DIVISORS)
        lm_raise(call, LUMET_ESCRIPT, "it takes at most %d divisors", MOST_DIVISORS);
    lm_divisor divisors[MOST_DIVISORS];
    for (int i = 0; i < count; i++) {
        lm_accumulator **other = lm_to_object(call, i + 2, LM_ACCUMULATOR);
        divisors[i] = other
                          ? (lm_divisor){*other, NULL}
                          : (lm_divisor){NULL, lm_as_stored(call, lm_tensor_argument(call, i + 2))};
    }
    lm_note_fetching(call);
    call->given_scalar_tensor = false;
    return lm_push_result(call, lm_accumulator_quotient(call->context, accumulator, divisors, count,
                                                        call->variant == ROOT));
}

/* core.pack_totals(accumulator): its statistic, whether it is by column, and its totals or nil. */
static int pack_totals(lm_call *call) {
    lm_note_fetching(call);
    lm_packed packed;
    lm_check(call,
             lm_accumulator_pack(call->context, self_argument(call, LM_ACCUMULATOR), &packed));
    lua_pushstring(call->L, statistics[packed.statistic]);
    lua_pushboolean(call->L, packed.by_column);
    return 2 + (packed.totals ? lm_push_tensor(call, packed.totals) : 0);
}

/* core.absorb_totals(accumulator, totals), and perhaps groups. */
static int absorb_totals(lm_call *call) {
    call->name = "merge";
    lm_accumulator *accumulator = self_argument(call, LM_ACCUMULATOR);
    lm_check(call, lm_accumulator_absorb(call->context, accumulator, groups_argument(call, 3),
                                         lm_tensor_argument(call, 2)));
    return 0;
}

static int new_counts(lm_call *call) {
    lm_counts **handle = lm_push_object(call, LM_COUNTS, sizeof(lm_counts *));
    lm_check(call, (*handle = lm_counts_new(call->context)) != NULL);
    return 1;
}

enum { ROWS, EACH, PAIRS };

static int add_keys(lm_call *call) {
    lm_context *context = call->context;
    lm_counts *counts = self_argument(call, LM_COUNTS);
    lm_tensor *keys = lm_tensor_argument(call, 2),
              *partners = call->variant == PAIRS ? lm_tensor_argument(call, 3) : NULL,
              *weight = lm_as_stored(call, lm_optional_tensor(call, partners ? 4 : 3));
    if (call->variant == ROWS && keys->view.rank > 1) {
        if (keys->view.rank > 2 || keys->dims[1] < 1 || keys->dims[1] > 2)
            lm_raise(call, LUMET_ESHAPE,
                     "it takes keys of shape (N) or pairs of shape (N, 2), not %s; to count every "
                     "element, use add_each",
                     LM_SHAPE_TEXT(keys->view));
        lm_check(call, keys->dims[1] == 1 || (partners = lm_select(context, keys, 1, 1)));
        keys = lm_select(context, keys, 1, 0);
    }
    lm_check(call, lm_counts_add(context, counts, keys, partners, weight, lm_placer_for(call)));
    return 0;
}

static int counts_value(lm_call *call) {
    lm_note_fetching(call);
    const lm_counts *counts = self_argument(call, LM_COUNTS);
    const lm_shape least = lua_isnoneornil(call->L, 2)
                               ? (lm_shape){0}
                               : lm_list_argument(call, 2, true, "each least length");
    return lm_push_tensor(call, lm_counts_value(call->context, counts, least));
}

const lm_function lm_accumulator_functions[] = {
    {"accumulator", new_accumulator}, {"contribution", contribution},
    {"add_by", add, BY_GROUP},        {"pack_totals", pack_totals},
    {"absorb_totals", absorb_totals}, {"counts", new_counts},
    {"centred_sums", centred_sums},   {NULL},
};

const lm_function lm_accumulator_methods[] = {
    {"add", add}, {"value", value}, {"over", quotient, OVER}, {"root", quotient, ROOT}, {NULL}};

const lm_function lm_counts_methods[] = {
    {"add", add_keys, ROWS},
    {"add_each", add_keys, EACH},
    {"add_pairs", add_keys, PAIRS},
    {"value", counts_value},
    {NULL},
};
