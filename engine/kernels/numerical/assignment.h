/* The cheapest way to give each row of a matrix a column of its own. */
#ifndef LM_ASSIGNMENT_H
#define LM_ASSIGNMENT_H

#include "base/threads.h"

typedef struct lm_assignment_column {
    double price, distance;
    int64_t row;      /* the one that has this column, or -1 */
    int64_t previous; /* the column before this one on the shortest path, or -1 */
    bool is_settled;
} lm_assignment_column;

/* `costs` is (n, m) with n <= m, and holds no NaN or minus infinity. It sets the `row` of each of
 * the m columns, and gives false if it was stopped or no assignment has a finite cost. */
bool lm_assign_block(int64_t n, int64_t m, const double *costs, lm_assignment_column *columns,
                     lm_workers *workers);

#endif
