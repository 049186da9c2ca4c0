/* The switches of rewrites.def. */
#ifndef LM_REWRITES_H
#define LM_REWRITES_H

#include "graph/context.h"

typedef enum lm_rewrite {
#define REWRITE(name, hides) LM_REWRITE_##name,
#include "graph/rewrites.def"
    LM_REWRITE_COUNT
} lm_rewrite;

typedef enum lm_hidden { LM_HIDES_NOTHING, LM_HIDES_OPERATIONS, LM_HIDES_TIMES } lm_hidden;

static const struct {
    const char *name;
    lm_hidden hides;
} lm_rewrites[] LM_UNUSED = {
#define REWRITE(name, hides) {#name, LM_HIDES_##hides},
#include "graph/rewrites.def"
};

static inline bool lm_is_on(const lm_context *context, lm_rewrite rewrite) {
    const lm_hidden hides = lm_rewrites[rewrite].hides;
    return !(context->rewrites_off >> rewrite & 1) &&
           !(hides == LM_HIDES_OPERATIONS && context->site) &&
           !(hides == LM_HIDES_TIMES && context->seconds_by_line);
}

#define LM_IS_ON(context, name) lm_is_on(context, LM_REWRITE_##name)

#endif
