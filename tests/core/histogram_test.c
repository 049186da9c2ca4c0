/* The histogram kernel against a plain loop, on keys in long runs and short, with and without
 * misfits.
 */
#include "kernels/kernels.h"

#include "testing.h"

#include <math.h>

enum { TRIALS = 1200, MOST_KEYS = 1100, MOST_CELLS = 20 * 20 };

typedef struct sample {
    int64_t count, keys[2][MOST_KEYS];
    double reals[2][MOST_KEYS], weights[MOST_KEYS];
} sample;

/* Weights are quarters, so that their sums are exact in any order. */
static void fill(sample *s, uint64_t *state, const int sides[2]) {
    static const int counts[] = {1, 15, 16, 17, 256, 257, MOST_KEYS}, runs[] = {1, 3, 40, 5000};
    const int run = runs[below(state, 4)];
    const bool only_bits = below(state, 4) == 0;
    s->count = counts[below(state, 7)];
    for (int64_t i = 0; i < s->count; i++) {
        const bool changes = i == 0 || below(state, run) == 0;
        for (int k = 0; k < 2; k++) {
            const int limit = only_bits && sides[k] > 2 ? 2 : sides[k];
            s->keys[k][i] = changes ? below(state, limit) : s->keys[k][i - 1];
            s->reals[k][i] = (double)s->keys[k][i];
        }
        s->weights[i] = below(state, 9) / 4.0;
    }
}

/* Two neighbours, whose weights may be opposite. The large keys fit if cut to 32 bits. */
static void spoil(sample *s, uint64_t *state, const int sides[2]) {
    const int k = below(state, 2), fault = below(state, 6);
    const int64_t keys[] = {-1, sides[k], INT64_C(1) << 32, INT64_MIN};
    const double reals[] = {0.5, sides[k], 0x1p32, NAN};
    for (int64_t i = below(state, (int)s->count), n = 0; n < 2 && i < s->count; i++, n++) {
        if (fault < 4)
            s->keys[k][i] = keys[fault], s->reals[k][i] = reals[fault];
        if (fault >= 3)
            s->weights[i] = fault == 5 ? NAN : n ? 1 : -1;
    }
}

/* Gives whether there is a misfit. */
static bool tally_plainly(lm_histogram cells, lm_keyed_block block) {
    bool misfit = false;
    for (int64_t i = 0; i < block.count; i++) {
        const int64_t row = block.rows[i], column = block.columns ? block.columns[i] : 0;
        const double weight = block.weights ? block.weights[i] : 1;
        if (row >= 0 && row < cells.rows && column >= 0 && column < cells.columns && weight >= 0)
            cells.counts[row * cells.columns + column] += weight;
        else
            misfit |= weight != 0;
    }
    return misfit;
}

static void cells_hold_the_sums_of_their_weights(void **state) {
    (void)state;
    static const int lengths[] = {1, 2, 3, 20};
    static sample s;
    int misfits = 0;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        uint64_t random = seed;
        const bool paired = seed % 4 != 0, weighted = below(&random, 2);
        const int sides[] = {lengths[below(&random, 4)], paired ? lengths[below(&random, 4)] : 1};
        const unsigned reals = (unsigned)below(&random, 4);
        fill(&s, &random, sides);
        if (below(&random, 2))
            spoil(&s, &random, sides);

        double expected[MOST_CELLS] = {0}, counts[MOST_CELLS + 1] = {0};
        lm_keyed_block block = {s.count, s.keys[0], paired ? s.keys[1] : NULL,
                                weighted ? s.weights : NULL};
        const bool misfit = tally_plainly((lm_histogram){expected, sides[0], sides[1]}, block);
        if (reals & 1)
            block.rows = (const int64_t *)s.reals[0];
        if (reals & 2 && paired)
            block.columns = (const int64_t *)s.reals[1];
        lm_choose_kernels()->histogram((lm_histogram){counts, sides[0], sides[1]}, block, reals,
                                       &(lm_ahead){{0}, {0}});
        const int cells = sides[0] * sides[1];
        assert_memory_equal(counts, expected, (size_t)cells * sizeof *counts);
        assert_int_equal(counts[cells] != 0, misfit);
        misfits += misfit;
    }
    assert_in_range(misfits, TRIALS / 5, TRIALS / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(cells_hold_the_sums_of_their_weights)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
