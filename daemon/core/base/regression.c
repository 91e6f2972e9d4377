#include "daemon/core/base/regression.h"

#include <math.h>
#include <string.h>

// A column with less than this share of its sum of squares left is rounding error.
static const double DEPENDENT = 1e-24;

void regression_init(struct regression *regression, size_t rows, size_t capacity,
                     const struct kernel *kernel, struct arena *arena)
{
    *regression = (struct regression){kernel, rows, .capacity = capacity,
                                      .basis = arena_doubles(arena, capacity * kernel_padded(rows)),
                                      .triangle = arena_doubles(arena, capacity * capacity)};
}

static double project_out(const struct regression *regression, const double *column,
                          double *residual, double *coordinates)
{
    const struct kernel *kernel = regression->kernel;
    memmove(residual, column, regression->rows * sizeof *residual);
    for (size_t j = 0; j < regression->count; j++) {
        double along = kernel->dot(regression_column(regression, j), residual, regression->rows);
        kernel->add_scaled(residual, -along, regression_column(regression, j), regression->rows);
        if (coordinates)
            coordinates[j] = along;
    }
    return kernel->dot(residual, residual, regression->rows);
}

void regression_add(struct regression *regression, const double *column)
{
    const struct kernel *kernel = regression->kernel;
    double *added = regression_column(regression, regression->count);
    double *coordinates = regression->triangle + regression->count * regression->capacity;
    double whole = kernel->dot(column, column, regression->rows);
    double left = project_out(regression, column, added, coordinates);
    double size = left > DEPENDENT * whole ? sqrt(left) : 0;
    coordinates[regression->count++] = size;
    kernel->scale(added, size > 0 ? 1 / size : 0, added, regression->rows);
}

double regression_solve(const struct regression *regression, const double *target, double *residual,
                        double *coefficients)
{
    double squares = project_out(regression, target, residual, coefficients);
    for (size_t j = regression->count; coefficients && j-- > 0;) {
        const double *coordinates = regression->triangle + j * regression->capacity;
        coefficients[j] = coordinates[j] > 0 ? coefficients[j] / coordinates[j] : 0;
        regression->kernel->add_scaled(coefficients, -coefficients[j], coordinates, j);
    }
    return squares;
}
