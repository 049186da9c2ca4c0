#include "kernels/plain/histogram.h"

int64_t lm_measure_keys(int64_t count, const int64_t *keys, const double *weights,
                        int64_t *needed) {
    uint64_t signs = 0; /* nearly always no key is new, and this much vectorises anywhere */
    for (int64_t i = 0; i < count; i++)
        signs |= (uint64_t)keys[i] | ((uint64_t)*needed - 1 - (uint64_t)keys[i]);
    for (int64_t i = 0; signs >> 63 && i < count; i++) {
        if (weights && weights[i] == 0)
            continue;
        if (keys[i] < 0 || keys[i] >= LM_KEY_LIMIT)
            return i;
        *needed = lm_max(*needed, keys[i] + 1);
    }
    return -1;
}

LM_INLINE void add_all(lm_histogram cells, lm_keyed_block block, bool paired, bool weighted) {
    for (int64_t i = 0; i < block.count; i++) {
        const double weight = weighted ? block.weights[i] : 1;
        if (weight != 0)
            cells.counts[paired ? block.rows[i] * cells.columns + block.columns[i]
                                : block.rows[i]] += weight;
    }
}

void lm_histogram_add(lm_histogram cells, lm_keyed_block block) {
    if (block.weights)
        add_all(cells, block, block.columns != NULL, true);
    else
        add_all(cells, block, block.columns != NULL, false);
}
