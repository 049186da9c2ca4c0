/* Reverse-mode differentiation. It builds nodes, so a gradient fuses
 * with its loss, and can be differentiated again. */
#ifndef LM_GRADIENT_H
#define LM_GRADIENT_H

#include "graph/tensor.h"

/* Lists the nodes on `output`'s tape that it is made from, each after its inputs, and numbers them
 * in `tape_slot`. Call lm_forget_tape afterwards, even on failure. */
bool lm_list_tape(lm_context *context, lm_tensor *output, lm_tensor_list *nodes);
void lm_forget_tape(lm_context *context, lm_tensor_list *nodes);

/* Whether the gradient of `node` flows on to an input. */
static inline bool lm_flows_to(const lm_tensor *node, int input) {
    return lm_ops[node->recipe.op].differentiable >> input & 1 && node->recipe.inputs[input] &&
           node->recipe.inputs[input]->tape == node->tape;
}

/* The gradients of sum(seed * output), whose shapes are the same, with respect to tensors from
 * lm_watch. One that the output does not depend on gets NULL. They are on the tape, for a second
 * derivative, only if `again`. */
bool lm_backward(lm_context *context, lm_tensor *output, lm_tensor *seed, bool again, size_t count,
                 lm_tensor *const *sources, lm_tensor **gradients);

/* rules.c: `so_far`, which may be NULL, plus what `gradient` of `node` gives one input. */
lm_tensor *lm_apply_rule(lm_context *context, lm_tensor *node, int input, lm_tensor *gradient,
                         lm_tensor *so_far);

/* hessian.c: how each element of `gradient` changes with the same one of `source`. It is exact, and
 * takes a pass for each element of the parts that the expression is seen to fall into. */
lm_tensor *lm_jacobian_diagonal(lm_context *context, lm_tensor *gradient, lm_tensor *source);

#endif
