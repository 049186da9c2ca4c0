/* Matrix products. Terms are added in the lane type, DEPTH at a time, and those sums in float64. */
#include "base/heap.h"
#include "kernels/simd/sums.h"

/* A patch of sums fills the registers, and a panel of the second matrix half of the first cache. */
enum { DEPTH = 256, PATCH_ROWS = 6, VECTORS = 2, PANEL = VECTORS * LANES };
enum { PARTS = LANES / WIDE_LANES };

typedef struct patch {
    const lane *a, *panel;
    double *out;
    int64_t terms, depth;   /* to add; in a row of `a` */
    int64_t width, columns; /* to write; in a row of `out` */
} patch;

LM_INLINE void add_to_totals(double *totals, vec sums) {
    for (int64_t part = 0; part < PARTS; part++) {
        wide total;
        memcpy(&total, totals + part * WIDE_LANES, sizeof total);
        total += v_widen(sums, (int)part);
        memcpy(totals + part * WIDE_LANES, &total, sizeof total);
    }
}

LM_INLINE void add_patch(patch p, int rows) {
    vec sums[PATCH_ROWS][VECTORS] = {{{0}}};
    for (int64_t k = 0; k < p.terms; k++) {
#pragma GCC unroll 6
        for (int64_t r = 0; r < rows; r++)
            for (int64_t v = 0; v < VECTORS; v++)
                sums[r][v] = v_multiply_add(v_splat(p.a[r * p.depth + k]),
                                            v_load(p.panel + k * PANEL + v * LANES), sums[r][v]);
    }
#pragma GCC unroll 6
    for (int64_t r = 0; r < rows; r++) {
        double last[PANEL], *totals = p.out + r * p.columns;
        if (p.width < PANEL)
            totals = memcpy(memset(last, 0, sizeof last), totals, (size_t)p.width * sizeof *last);
        for (int64_t v = 0; v < VECTORS; v++)
            add_to_totals(totals + v * LANES, sums[r][v]);
        if (p.width < PANEL)
            memcpy(p.out + r * p.columns, last, (size_t)p.width * sizeof *last);
    }
}

/* Rows of `b` that lie a power of two apart would push each other out of the cache. */
LM_INLINE void copy_panel(const lane *b, patch p, lane *panel) {
    for (int64_t k = 0; k < p.terms; k++, b += p.columns, panel += PANEL) {
        lm_prefetch_to(LM_SECOND_CACHE, (uintptr_t)(b + PANEL) + LM_CACHE_LINE - 1);
        if (p.width == PANEL)
            memcpy(panel, b, PANEL * sizeof *b);
        else
            memcpy(memset(panel, 0, PANEL * sizeof *b), b, (size_t)p.width * sizeof *b);
    }
}

static void multiply_by_panels(int64_t rows, int64_t depth, int64_t columns, const lane *a,
                               const lane *b, double *out) { /* NOLINT(readability-non-const-*) */
    _Alignas(LM_CACHE_LINE) lane panel[DEPTH * PANEL];
    for (int64_t first = 0; first < depth; first += DEPTH) {
        for (int64_t column = 0; column < columns; column += PANEL) {
            patch p = {a + first,    panel,
                       out + column, lm_min(depth - first, DEPTH),
                       depth,        lm_min(columns - column, PANEL),
                       columns};
            copy_panel(b + first * columns + column, p, panel);
            for (int64_t left = rows, done; left > 0;
                 left -= done, p.a += done * depth, p.out += done * columns) {
                done = left >= PATCH_ROWS ? PATCH_ROWS : lm_min(left, 2);
                if (done == PATCH_ROWS)
                    add_patch(p, PATCH_ROWS);
                else if (done == 2)
                    add_patch(p, 2);
                else
                    add_patch(p, 1);
            }
        }
    }
}

/* With a vector for an operand, memory sets the pace, so this and dot_product add in float64
 * throughout. */
static void add_rows(int64_t depth, int64_t columns, const lane *a, const lane *restrict b,
                     double *restrict out) {
    for (int64_t k = 0; k < depth; k++, b += columns)
        for (int64_t i = 0; i < columns; i++)
            out[i] += (double)a[k] * b[i];
}

void PER_BUILD(lm_matmul)(int64_t rows, int64_t depth, int64_t columns, const void *a,
                          const void *b, double *out) {
    memset(out, 0, (size_t)(rows * columns) * sizeof *out);
    for (int64_t row = 0; columns == 1 && row < rows; row++)
        out[row] = dot_product(depth, (const lane *)a + row * depth, b);
    if (columns > 1 && rows == 1)
        add_rows(depth, columns, a, b, out);
    else if (columns > 1)
        multiply_by_panels(rows, depth, columns, a, b, out);
}
