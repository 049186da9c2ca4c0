/* Windows and reshapes as strides into memory. */
#ifndef LM_VIEWS_H
#define LM_VIEWS_H

#include "graph/tensor.h"

/* If the node only rearranges a computed tensor, makes it a view of that and gives true. */
bool lm_try_alias(lm_context *context, lm_tensor *node);

/* How the window of an LM_OP_WINDOW or LM_OP_ADD_WINDOW lies in its whole, if that is dense. */
void lm_window_layout(const lm_tensor *node, lm_layout *layout);

#endif
