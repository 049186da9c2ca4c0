/* Myers's bit-vector algorithm (1999). Neighbours in the table of distances differ by -1, 0 or 1,
 * so two words hold a column of a strip of 64 rows, and a few word operations give the next. */
#include "kernels/plain/edit_distance.h"

#include <string.h>

enum { STRIP = 64, SLOT_BITS = 8, SLOTS = 1 << SLOT_BITS };

/* For each token of a strip, a bit for every row that holds it. A free slot has none. */
typedef struct token_rows {
    uint64_t tokens[SLOTS], rows[SLOTS];
} token_rows;

static size_t slot_of(const token_rows *table, uint64_t token) {
    size_t slot = (token ^ token >> 32) * UINT64_C(0x9E3779B97F4A7C15) >> (64 - SLOT_BITS);
    while (table->rows[slot] && table->tokens[slot] != token)
        slot = (slot + 1) % SLOTS;
    return slot;
}

/* `slopes` are the steps from column to column along the row above the strip, and become those
 * along its last row. */
static void cross_strip(const uint64_t *a, int height, const uint64_t *b, int64_t b_count,
                        int8_t *slopes) {
    token_rows table;
    memset(table.rows, 0, sizeof table.rows);
    for (int i = 0; i < height; i++) {
        const size_t slot = slot_of(&table, a[i]);
        table.tokens[slot] = a[i];
        table.rows[slot] |= UINT64_C(1) << i;
    }
    uint64_t rises_down = UINT64_MAX, falls_down = 0;
    for (int64_t j = 0; j < b_count; j++) {
        const uint64_t rise_in = slopes[j] > 0, fall_in = slopes[j] < 0;
        const uint64_t free_step = table.rows[slot_of(&table, b[j])] | falls_down | fall_in;
        const uint64_t level_diagonal =
            (((free_step & rises_down) + rises_down) ^ rises_down) | free_step;
        uint64_t rises_across = falls_down | ~(level_diagonal | rises_down),
                 falls_across = rises_down & level_diagonal;
        slopes[j] = (int8_t)((int)(rises_across >> (height - 1) & 1) -
                             (int)(falls_across >> (height - 1) & 1));
        rises_across = rises_across << 1 | rise_in;
        falls_across = falls_across << 1 | fall_in;
        rises_down = falls_across | ~(level_diagonal | rises_across);
        falls_down = rises_across & level_diagonal;
    }
}

int64_t lm_edit_distance_block(const uint64_t *a, int64_t a_count, const uint64_t *b,
                               int64_t b_count, int8_t *slopes) {
    memset(slopes, 1, (size_t)b_count);
    for (int64_t first = 0; first < a_count; first += STRIP)
        cross_strip(a + first, (int)lm_min(STRIP, a_count - first), b, b_count, slopes);
    int64_t distance = a_count;
    for (int64_t j = 0; j < b_count; j++)
        distance += slopes[j];
    return distance;
}
