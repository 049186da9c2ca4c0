/* The lower envelope of parabolas, after Felzenszwalb and Huttenlocher. It takes linear time. */
#include "kernels/numerical/distance_transform.h"

#include <math.h>

void lm_spread_distances(int64_t length, int64_t stride, double spacing, double *line,
                         lm_parabola *scratch) {
    const double curvature = spacing * spacing;
    int64_t count = 0;
    for (int64_t i = 0; i < length; i++) {
        lm_parabola next = {(double)i, line[i * stride], -INFINITY};
        if (next.height == INFINITY)
            continue;
        for (; count > 0; count--) {
            const lm_parabola *last = &scratch[count - 1];
            next.start =
                (next.height - last->height) / (2 * curvature * (next.centre - last->centre)) +
                (next.centre + last->centre) / 2;
            if (next.start > last->start)
                break;
        }
        scratch[count++] = next;
    }
    for (int64_t i = 0, k = 0; count > 0 && i < length; i++) {
        while (k + 1 < count && scratch[k + 1].start < (double)i)
            k++;
        const double gap = spacing * ((double)i - scratch[k].centre);
        line[i * stride] = scratch[k].height + gap * gap;
    }
}
