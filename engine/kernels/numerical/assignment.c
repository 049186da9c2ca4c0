/* Shortest augmenting paths, as in Jonker and Volgenant's method. Each column has a price, such
 * that every assigned row has the column that costs it least. Rows join one at a time. */
#include "kernels/numerical/assignment.h"

#include <math.h>

/* Dijkstra's search from a new row to the nearest free column, or -1 if none is in reach. */
static int64_t find_free_column(int64_t m, const double *costs, lm_assignment_column *columns,
                                int64_t row) {
    for (int64_t j = 0; j < m; j++) {
        columns[j].distance = INFINITY;
        columns[j].is_settled = false;
    }
    double base = 0;
    for (int64_t last = -1;;) {
        int64_t nearest = -1;
        double least = INFINITY;
        for (int64_t j = 0; j < m; j++) {
            lm_assignment_column *column = &columns[j];
            if (column->is_settled)
                continue;
            const double distance = base + (costs[row * m + j] + column->price);
            if (distance < column->distance) {
                column->distance = distance;
                column->previous = last;
            }
            /* Of a tie, a free column ends the search at once. */
            if (column->distance < least || (column->distance == least && nearest >= 0 &&
                                             column->row < 0 && columns[nearest].row >= 0)) {
                least = column->distance;
                nearest = j;
            }
        }
        if (nearest < 0 || columns[nearest].row < 0)
            return nearest;
        last = nearest;
        columns[last].is_settled = true;
        row = columns[last].row;
        base = least - (costs[row * m + last] + columns[last].price);
    }
}

bool lm_assign_block(int64_t n, int64_t m, const double *costs, lm_assignment_column *columns,
                     lm_workers *workers) {
    enum { LEAST_SLOW = 256 };
    for (int64_t j = 0; j < m; j++)
        columns[j] = (lm_assignment_column){.row = -1};
    for (int64_t row = 0; row < n; row++) {
        const int64_t end = find_free_column(m, costs, columns, row);
        if (end < 0 || (m >= LEAST_SLOW && lm_must_stop(workers)))
            return false;
        for (int64_t j = 0; j < m; j++)
            if (columns[j].is_settled)
                columns[j].price += columns[end].distance - columns[j].distance;
        for (int64_t j = end; j >= 0; j = columns[j].previous)
            columns[j].row = columns[j].previous < 0 ? row : columns[columns[j].previous].row;
    }
    return true;
}
