/* Running weighted totals: one, or one for each column. */
#ifndef LM_ACCUMULATOR_H
#define LM_ACCUMULATOR_H

#include "state/contribution.h"

typedef struct lm_accumulator lm_accumulator;

lm_accumulator *lm_accumulator_new(lm_context *context, lm_statistic statistic, bool by_column);
void lm_accumulator_release(lm_context *context, lm_accumulator *accumulator);

/* Along the axes that the accumulator adds up. */
lm_contribution lm_contribution_of(lm_context *context, const lm_accumulator *accumulator,
                                   lm_tensor *values, lm_tensor *weight, lm_tensor *mask);

/* Inside a batch this waits for the batch's end, or for a value to be read. */
bool lm_accumulator_add(lm_context *context, lm_accumulator *accumulator,
                        lm_contribution contribution);

/* Some ids below `count`, dense and int64. An accumulator that is given these has a first axis with
 * a place for each id, and perhaps spare ones. */
typedef struct lm_groups {
    lm_tensor *ids; /* NULL for none */
    int64_t count;
} lm_groups;

/* Finds the contribution and adds it, in a batch or outside one: each row to its own group's. */
bool lm_accumulator_feed(lm_context *context, lm_accumulator *accumulator, lm_groups groups,
                         lm_tensor *values, lm_tensor *weight, lm_tensor *mask);

/* Before any values, one number: 0 for a sum, and otherwise NaN. */
lm_tensor *lm_accumulator_value(lm_context *context, const lm_accumulator *accumulator);

/* One of the two, with one number or one for each column. */
typedef struct lm_divisor {
    const lm_accumulator *accumulator;
    lm_tensor *tensor;
} lm_divisor;

/* The value over each divisor, or the square root of that. Only the result need fit in float64. */
lm_tensor *lm_accumulator_quotient(lm_context *context, const lm_accumulator *accumulator,
                                   lm_divisor *divisors, int count, bool root);

/* All that an accumulator is. `totals` is NULL before any values; its last axis holds the total and
 * the weight, each followed by what rounding has taken from it; and then, if any lies beyond the
 * range of float64, their exponents. */
typedef struct lm_packed {
    lm_statistic statistic;
    bool by_column;
    lm_tensor *totals;
} lm_packed;

bool lm_accumulator_pack(lm_context *context, const lm_accumulator *accumulator, lm_packed *packed);

/* Merges in the packed totals of another of the same kind. An empty one takes them exactly. */
bool lm_accumulator_absorb(lm_context *context, lm_accumulator *accumulator, lm_groups groups,
                           lm_tensor *totals);

#endif
