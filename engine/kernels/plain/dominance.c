#include "kernels/plain/dominance.h"

#include <math.h>

enum { END = -1 };

/* An averaged rank lies among the places of its ties, so this is shared by equal values only. */
static int64_t place_of(double rank) {
    return (int64_t)rank - 1;
}

/* `tree` is a Fenwick tree: entry i is the total of places i & (i + 1) to i. */
static double total_before(const double *tree, int64_t place) {
    double total = 0;
    for (; place > 0; place &= place - 1)
        total += tree[place - 1];
    return total;
}

static void add_at(double *tree, int64_t count, int64_t place, double weight) {
    for (; place < count; place |= place + 1)
        tree[place] += weight;
}

/* Sweeps from left to right. Points of equal x are all counted before any of them is added. */
void lm_count_dominated_block(lm_ranked_points points, int64_t *links, double *tree, double *out) {
    int64_t *first = links, *next = links + points.count;
    for (int64_t i = 0; i < points.count; i++) {
        first[i] = END;
        tree[i] = out[i] = 0;
    }
    for (int64_t i = 0; i < points.count; i++) {
        if (isnan(points.x_ranks[i]) || isnan(points.y_ranks[i]))
            continue;
        next[i] = first[place_of(points.x_ranks[i])];
        first[place_of(points.x_ranks[i])] = i;
    }
    for (int64_t x = 0; x < points.count; x++) {
        for (int64_t i = first[x]; i != END; i = next[i])
            out[i] = total_before(tree, place_of(points.y_ranks[i]));
        for (int64_t i = first[x]; i != END; i = next[i])
            add_at(tree, points.count, place_of(points.y_ranks[i]),
                   points.weights ? points.weights[i] : 1);
    }
}
