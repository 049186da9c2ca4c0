/* How builders turn a checked recipe into a node. */
#ifndef LM_MAKE_H
#define LM_MAKE_H

#include "graph/tensor.h"

/* Gives a simpler expression's node, or that of an equal, recent one, or else a new node. The
 * context's `start` then decides whether that is computed at once, or when it is read.
 * An operation that adds in place may take the memory of a first input that only the caller holds.
 */
lm_tensor *lm_make(lm_context *context, const lm_recipe *recipe, lumet_dtype dtype, int rank,
                   const int64_t *shape);

/* The start of a recipe for an operation along one axis of `x`, with `length` its extent. */
lm_recipe lm_recipe_along(lm_op op, lm_tensor *x, int axis, lumet_dtype reads_as,
                          lumet_dtype computed_as);

/* A node with the recipe's `length` along its axis, and otherwise its first input's shape. */
lm_tensor *lm_make_along(lm_context *context, const lm_recipe *recipe, lumet_dtype dtype);

#endif
