/* Running totals along an axis, in float64. */
#ifndef LM_SCAN_H
#define LM_SCAN_H

#include "ops/ops.h"

void lm_cumsum_block(lm_block block, const double *in, double *out);
void lm_logcumsumexp_block(lm_block block, const double *in, double *out);

/* See LM_OP_RECUR. In its products an exact zero beats NaN, since gradients are made of it. */
void lm_recur_block(lm_block block, bool backwards, const double *factors, const double *terms,
                    double *out);

#endif
