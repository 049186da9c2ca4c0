/* Tracing a NaN or an infinity back to the operation that made it. The expression must have been
 * built with `context->site` set, so that its nodes kept their inputs. */
#ifndef LM_NAN_TRACING_H
#define LM_NAN_TRACING_H

#include "graph/tensor.h"

/* Added to a site, it marks the nodes of that operation's gradient. */
#define LM_DERIVATIVE_SITE (UINT32_C(1) << 31)

typedef struct lm_nan_origin {
    const lm_tensor *node; /* NULL if everything is finite */
    int64_t position;
    int64_t row; /* of the batch, or -1 */
} lm_nan_origin;

bool lm_trace_nan(lm_context *context, lm_tensor *result, lm_nan_origin *origin);

#endif
