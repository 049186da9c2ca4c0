/* Opening and closing a context, which joins the graph to the folders that compile and run it. */
#ifndef LM_LIFETIME_H
#define LM_LIFETIME_H

#include "graph/context.h"

/* The context must not move while it is open. */
void lm_context_open(lm_context *context);

/* Release every tensor and accumulator first. */
void lm_context_close(lm_context *context);

/* Switches off the rewrites in a list of names, or "all", and switches on the others. */
void lm_switch_off(lm_context *context, const char *names);

#endif
