/* Myers's bit-vector algorithm (1999). Neighbours in the table of distances differ by -1, 0 or 1,
 * so two words hold a column of a strip of 64 rows, and a few word operations give the next.
 *
 * Of equally short alignments, the one that RapidFuzz (and so jiwer) finds is taken: common ends
 * are hits, the way back prefers deletions, and a large table is halved as Hirschberg (1975) did.
 */
#include "kernels/plain/sequences.h"

#include <string.h>

enum { STRIP = 64, MOST_CELLS_KEPT = 1 << 22, FEWEST_TO_HALVE = 10 };
enum { HITS, SUBSTITUTIONS, DELETIONS, INSERTIONS };

typedef struct column {
    uint64_t rises, falls; /* going down */
} column;

typedef struct workspace {
    uint64_t *rows_of; /* for each token, a bit for every row of the strip that holds it */
    column *columns;
    int8_t *slopes, *back_slopes;
} workspace;

/* A sequence that may be read backwards. */
typedef struct run {
    const uint32_t *first;
    int64_t count, step;
} run;

/* `slopes` are the steps from column to column along the row above the strip, and become those
 * along its last row. */
LM_INLINE void cross_strip(const uint64_t *rows_of, int height, run across, int8_t *slopes,
                           column *kept) {
    column down = {UINT64_MAX, 0};
    for (int64_t j = 0; j < across.count; j++) {
        const uint64_t rise_in = slopes[j] > 0, fall_in = slopes[j] < 0;
        const uint64_t free_step = rows_of[across.first[j * across.step]] | down.falls | fall_in;
        const uint64_t level_diagonal =
            (((free_step & down.rises) + down.rises) ^ down.rises) | free_step;
        uint64_t rises_across = down.falls | ~(level_diagonal | down.rises),
                 falls_across = down.rises & level_diagonal;
        slopes[j] = (int8_t)((int)(rises_across >> (height - 1) & 1) -
                             (int)(falls_across >> (height - 1) & 1));
        rises_across = rises_across << 1 | rise_in;
        falls_across = falls_across << 1 | fall_in;
        down = (column){falls_across | ~(level_diagonal | rises_across),
                        rises_across & level_diagonal};
        if (kept)
            kept[j] = down;
    }
}

/* Gives the distance, and leaves the steps along the last row in `slopes`. */
LM_INLINE int64_t fill(uint64_t *rows_of, run down, run across, int8_t *slopes, column *kept) {
    memset(slopes, 1, (size_t)across.count);
    for (int64_t top = 0; top < down.count; top += STRIP) {
        const int height = (int)lm_min(STRIP, down.count - top);
        for (int i = 0; i < height; i++)
            rows_of[down.first[(top + i) * down.step]] |= UINT64_C(1) << i;
        cross_strip(rows_of, height, across, slopes,
                    kept ? kept + top / STRIP * across.count : NULL);
        for (int i = 0; i < height; i++)
            rows_of[down.first[(top + i) * down.step]] = 0;
    }
    int64_t distance = down.count;
    for (int64_t j = 0; j < across.count; j++)
        distance += slopes[j];
    return distance;
}

static int64_t kept_columns(int64_t a_count, int64_t b_count) {
    return (a_count + STRIP - 1) / STRIP * b_count;
}

/* A table that is too narrow to halve is kept whole, and so is one whose band is small. */
int64_t lm_edit_scratch(int64_t a_count, int64_t b_count, bool aligns) {
    return (a_count + 1) * (int64_t)sizeof(uint64_t) + 2 * (lm_max(a_count, b_count) + 8) +
           (aligns ? lm_min(kept_columns(a_count, b_count),
                            4 * MOST_CELLS_KEPT / STRIP + a_count + 2 * b_count)
                   : 0) *
               (int64_t)sizeof(column);
}

static workspace lay_out(lm_pair pair, void *scratch) {
    const int64_t longest = (lm_max(pair.a_count, pair.b_count) + 7) / 8 * 8;
    int8_t *slopes = (int8_t *)((uint64_t *)scratch + pair.vocabulary + 1);
    memset(scratch, 0, (size_t)(pair.vocabulary + 1) * sizeof(uint64_t));
    return (workspace){scratch, (column *)(slopes + 2 * longest), slopes, slopes + longest};
}

/* Gives how many tokens it has taken off each. */
static int64_t drop_common_ends(lm_pair *pair) {
    const int64_t before = pair->a_count;
    while (pair->a_count > 0 && pair->b_count > 0 && *pair->a == *pair->b)
        pair->a++, pair->b++, pair->a_count--, pair->b_count--;
    while (pair->a_count > 0 && pair->b_count > 0 &&
           pair->a[pair->a_count - 1] == pair->b[pair->b_count - 1])
        pair->a_count--, pair->b_count--;
    return before - pair->a_count;
}

int64_t lm_edit_distance_of(lm_pair pair, void *scratch) {
    const workspace work = lay_out(pair, scratch);
    drop_common_ends(&pair);
    return fill(work.rows_of, (run){pair.a, pair.a_count, 1}, (run){pair.b, pair.b_count, 1},
                work.slopes, NULL);
}

static void trace_back(const workspace *work, lm_pair pair, int64_t counts[4]) {
    int64_t i = pair.a_count, j = pair.b_count;
    fill(work->rows_of, (run){pair.a, i, 1}, (run){pair.b, j, 1}, work->slopes, work->columns);
    while (i > 0 && j > 0) {
        const column *here = &work->columns[(i - 1) / STRIP * pair.b_count + j - 1];
        const uint64_t row = UINT64_C(1) << (i - 1) % STRIP;
        if (here->rises & row)
            counts[DELETIONS]++, i--;
        else if (j > 1 && here[-1].falls & row)
            counts[INSERTIONS]++, j--;
        else
            counts[pair.a[--i] == pair.b[--j] ? HITS : SUBSTITUTIONS]++;
    }
    counts[DELETIONS] += i, counts[INSERTIONS] += j;
}

/* `most` is no less than the distance. */
static void align(const workspace *work, lm_pair pair, int64_t most, int64_t counts[4]) {
    counts[HITS] += drop_common_ends(&pair);
    const int64_t n = pair.a_count, m = pair.b_count, half = m / 2;
    const bool is_small =
        lm_min(n, 2 * most + 1) * m < MOST_CELLS_KEPT && n * m < 4 * (int64_t)MOST_CELLS_KEPT;
    if (is_small || n <= STRIP || m < FEWEST_TO_HALVE) {
        trace_back(work, pair, counts);
        return;
    }
    fill(work->rows_of, (run){pair.b, half, 1}, (run){pair.a, n, 1}, work->slopes, NULL);
    int64_t left = half, cut = 0, best_left = INT64_MAX, best_right = 0,
            right = fill(work->rows_of, (run){pair.b + m - 1, m - half, -1},
                         (run){pair.a + n - 1, n, -1}, work->back_slopes, NULL);
    const int64_t at_start[] = {left, right};
    for (int64_t i = 0; i < n; i++) {
        left += work->slopes[i], right -= work->back_slopes[n - 1 - i];
        if (left + right < best_left + best_right)
            cut = i + 1, best_left = left, best_right = right;
    }
    if (at_start[0] + at_start[1] < best_left + best_right)
        cut = 0, best_left = at_start[0], best_right = at_start[1];
    align(work, (lm_pair){pair.a, pair.b, cut, half}, best_left, counts);
    align(work, (lm_pair){pair.a + cut, pair.b + half, n - cut, m - half}, best_right, counts);
}

void lm_count_edits(lm_pair pair, void *scratch, int64_t counts[4]) {
    const workspace work = lay_out(pair, scratch);
    memset(counts, 0, 4 * sizeof *counts);
    align(&work, pair, lm_max(pair.a_count, pair.b_count), counts);
}
