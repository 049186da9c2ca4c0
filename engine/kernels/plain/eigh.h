/* Eigenvalues and eigenvectors of a symmetric matrix. */
#ifndef LM_EIGH_H
#define LM_EIGH_H

#include "base/compiler.h"

size_t lm_eigh_scratch(int64_t n);

/* Reads the lower triangle of the n by n `matrix`. `out` gets n + 1 rows: the eigenvalues in
 * ascending order, then each one's eigenvector. All are NaN if the matrix is not finite. */
void lm_eigh_block(int64_t n, const double *matrix, double *out, void *scratch);

#endif
