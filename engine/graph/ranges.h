/* Quick looks at whether a tensor's values all lie in a range. They only ever confirm that: after
 * false, the caller makes the full check, which finds the place and the message. */
#ifndef LM_RANGES_H
#define LM_RANGES_H

#include "graph/tensor.h"

/* This makes no nodes, and gives up on a large or an uncomputed tensor. */
bool lm_is_plainly_within(lm_context *context, lm_tensor *x, lm_range range);

/* Whether they are whole numbers from 0 up to `classes`. A large tensor gets a pass of its own, and
 * a tensor remembers that it has passed. */
bool lm_are_class_ids(lm_context *context, lm_tensor *x, int64_t classes);

/* The length of the scores' last axis, if that is above 1 and the others are the labels' shape; or
 * else 0. The second also needs the labels to be plainly class ids below it. */
int64_t lm_score_count(const lm_tensor *labels, const lm_tensor *scores);
int64_t lm_plain_score_count(lm_context *context, lm_tensor *labels, const lm_tensor *scores);

#endif
