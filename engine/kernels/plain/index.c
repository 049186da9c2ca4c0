#include "kernels/plain/index.h"

#include <string.h>

/* Handles `count` neighbours: `indexed` is on the side that positions point into. */
typedef void visitor(char *indexed, char *listed, int64_t count, int64_t size);

LM_INLINE void visit(lm_block block, bool shared, int64_t size, visitor *each, char *indexed,
                     const int64_t *positions, char *listed) {
    const int64_t row = block.inner * size;
    int64_t slab = 0;
    if (block.inner == 1 && block.length == 1 && !shared) { /* one from each row, as labels pick */
        for (; slab + 4 <= block.slabs; slab += 4) {
            const int64_t at[] = {positions[slab], positions[slab + 1], positions[slab + 2],
                                  positions[slab + 3]};
            if ((at[0] | at[1] | at[2] | at[3]) < 0)
                break;
            for (int k = 0; k < 4; k++, indexed += block.extent * size, listed += size)
                each(indexed + at[k] * size, listed, 1, size);
        }
    }
    for (; slab < block.slabs; slab++, indexed += block.extent * row) {
        const int64_t *at = shared ? positions : positions + slab * block.length * block.inner;
        if (block.inner == 1) {
            for (int64_t k = 0; k < block.length; k++, listed += size)
                each(indexed + (at[k] < 0 ? at[k] + block.extent : at[k]) * size, listed, 1, size);
        } else if (shared) {
            for (int64_t k = 0; k < block.length; k++, listed += row)
                each(indexed + (at[k] < 0 ? at[k] + block.extent : at[k]) * row, listed,
                     block.inner, size);
        } else {
            for (int64_t k = 0; k < block.length; k++)
                for (int64_t i = 0; i < block.inner; i++, at++, listed += size)
                    each(indexed + (*at < 0 ? *at + block.extent : *at) * row + i * size, listed, 1,
                         size);
        }
    }
}

LM_INLINE void copy(char *indexed, char *listed, int64_t count, int64_t size) {
    memcpy(listed, indexed, (size_t)(count * size));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it must be a visitor */
LM_INLINE void add(char *indexed, char *listed, int64_t count, int64_t size) {
    for (int64_t i = 0; i < count; i++) {
        if (size == sizeof(float))
            ((float *)indexed)[i] += ((const float *)listed)[i];
        else
            ((double *)indexed)[i] += ((const double *)listed)[i];
    }
}

void lm_gather_block(lm_block block, bool shared, int64_t element_size, const void *in,
                     const int64_t *positions, void *out) {
    switch (element_size) { /* a constant size turns each copy into one move */
    case 1: visit(block, shared, 1, copy, (char *)in, positions, out); break;
    case 2: visit(block, shared, 2, copy, (char *)in, positions, out); break;
    case 4: visit(block, shared, 4, copy, (char *)in, positions, out); break;
    default: visit(block, shared, 8, copy, (char *)in, positions, out); break;
    }
}

void lm_scatter_add_block(lm_block block, bool shared, int64_t element_size, const void *terms,
                          const int64_t *positions, void *totals) {
    if (element_size == sizeof(float))
        visit(block, shared, sizeof(float), add, totals, positions, (char *)terms);
    else
        visit(block, shared, sizeof(double), add, totals, positions, (char *)terms);
}
