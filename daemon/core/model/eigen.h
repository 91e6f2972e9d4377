// Eigenvalues, by LAPACK. Each function overwrites its row-major matrix, and is false if the arena
// ran out of memory or the iteration did not converge.
#pragma once

#include "daemon/core/base/arena.h"

// The matrix's rows become the eigenvectors.
bool eigen_symmetric(double *matrix, size_t size, double *values, struct arena *arena);
bool eigen_general(double *matrix, size_t size, double *real, double *imaginary,
                   struct arena *arena);
