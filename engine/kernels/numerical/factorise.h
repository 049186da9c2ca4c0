/* Linear systems and Cholesky factors, of one matrix in C order. */
#ifndef LM_FACTORISE_H
#define LM_FACTORISE_H

#include "base/threads.h"

/* Solves a x = b for (n, n) and (n, m), with `scratch` of n * (n + m). If `a` is singular or not
 * finite, all of `x` is NaN. */
void lm_solve_block(int64_t n, int64_t m, const double *a, const double *b, double *x,
                    double *scratch, lm_workers *workers);

/* Reads the lower triangle. Unless that is finite and positive definite, all of `lower` is NaN. */
void lm_cholesky_block(int64_t n, const double *a, double *lower, lm_workers *workers);

#endif
