/* Within a batch, a small result remembers its operands after it has been computed. A total that
 * turns out to have overflowed or underflowed can then be worked out again; see extended.h. */
#ifndef LM_HISTORY_H
#define LM_HISTORY_H

#include "graph/tensor.h"

/* Whether extended.c can work a result of this operation out from its operands. */
static inline bool lm_has_extended_form(lm_op op) {
    return lm_is_map(op) || (op >= LM_OP_CAST && op <= LM_OP_WINDOW) || op == LM_OP_SUM ||
           op == LM_OP_MIN || op == LM_OP_MAX || op == LM_OP_MOMENTS;
}

/* For a node that has just got its value. Gives whether it is to keep its inputs. */
bool lm_remember(lm_context *context, lm_tensor *node);

/* Has a pending node remember its operands, however large they are. Takes NULL. */
static inline void lm_insist_on_history(lm_tensor *node) {
    if (node)
        node->keeps_history = true;
}

/* Starts keeping history, or forgets it all. Inside a batch it does nothing. */
void lm_keep_history(lm_context *context, bool on);

#endif
