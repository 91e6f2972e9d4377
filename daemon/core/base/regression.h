// Least squares on explicit columns, by modified Gram-Schmidt, which copes with the nearly equal
// columns that a slow plant's lags make.
#pragma once

#include "daemon/core/base/arena.h"
#include "daemon/core/kernel/kernel.h"

struct regression {
    const struct kernel *kernel;
    size_t rows, count, capacity;
    double *basis;    // orthonormal columns; zero for one that added nothing
    double *triangle; // each column's coordinates in the basis
};

// Check the arena for failure. The caller may lower `rows` and `count` afterwards.
void regression_init(struct regression *regression, size_t rows, size_t capacity,
                     const struct kernel *kernel, struct arena *arena);

static inline double *regression_column(const struct regression *regression, size_t index)
{
    return regression->basis + index * kernel_padded(regression->rows);
}

void regression_add(struct regression *regression, const double *column);
// Leaves the part of `target` that the columns do not explain, and returns its sum of squares.
// Unless NULL, `coefficients` gets one for each column.
double regression_solve(const struct regression *regression, const double *target, double *residual,
                        double *coefficients);
