/* Computing one node whose inputs are computed, in one piece and on this thread, with no program.
 */
#ifndef LM_AT_ONCE_H
#define LM_AT_ONCE_H

#include "graph/tensor.h"

/* Whether the node may take its first input's memory, if that has only `holders` references. */
bool lm_can_work_in_place(const lm_context *context, const lm_tensor *node, uint32_t holders);

bool lm_compute_at_once(lm_context *context, lm_tensor *node, bool in_place);

#endif
