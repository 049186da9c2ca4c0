/* One pass over memory, which fills a group of sinks. */
#ifndef LM_PASS_H
#define LM_PASS_H

#include "graph/plan.h"

enum { LM_MOST_SINKS = 64 };

/* The rows are cut into chunks by their number alone, and the chunks' totals are added in order, so
 * the thread count changes no bit. */
bool lm_run_pass(lm_context *context, lm_sink *const *sinks, size_t count, lm_tiling tiling);

#endif
