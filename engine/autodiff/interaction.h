/* Which elements of an input affect each other's gradient. */
#ifndef LM_INTERACTION_H
#define LM_INTERACTION_H

#include "graph/tensor.h"

/* The most elements that one node may have: each takes a label. */
enum { LM_MOST_LABELLED = 1 << 27 };

/* Colours the elements of `source` from 0, so that no two of one colour interact, and gives the
 * colours in its shape. `nodes` is the gradient's tape, from lm_list_tape; `moves` says which of
 * them depend on the source. */
lm_tensor *lm_colour_elements(lm_context *context, const lm_tensor_list *nodes, const bool *moves,
                              const lm_tensor *source, int64_t *colours);

#endif
