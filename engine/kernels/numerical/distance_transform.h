/* One axis of the exact Euclidean distance transform. */
#ifndef LM_DISTANCE_TRANSFORM_H
#define LM_DISTANCE_TRANSFORM_H

#include "base/compiler.h"

typedef struct lm_parabola {
    double centre, height;
    double start; /* from here on it is the lowest so far */
} lm_parabola;

/* Puts the least of line[j] + (spacing * (i - j))^2 over all j in place of each line[i]. Elements
 * are `stride` apart, and none is negative. `scratch` has room for `length`. */
void lm_spread_distances(int64_t length, int64_t stride, double spacing, double *line,
                         lm_parabola *scratch);

#endif
