#include "daemon/core/model/eigen.h"

#include <lapack.h>

// LAPACK sees the transpose, which has the same eigenvalues.
enum { WORK_PER_ROW = 8 };

bool eigen_symmetric(double *matrix, size_t size, double *values, struct arena *arena)
{
    lapack_int order = (lapack_int)size, work_size = WORK_PER_ROW * order, status = -1;
    double *work = arena_doubles(arena, WORK_PER_ROW * size);
    if (work)
        LAPACK_dsyev("V", "L", &order, matrix, &order, values, work, &work_size, &status);
    return status == 0;
}

bool eigen_general(double *matrix, size_t size, double *real, double *imaginary,
                   struct arena *arena)
{
    lapack_int order = (lapack_int)size, work_size = WORK_PER_ROW * order, one = 1, status = -1;
    double *work = arena_doubles(arena, WORK_PER_ROW * size);
    if (work)
        LAPACK_dgeev("N", "N", &order, matrix, &order, real, imaginary, NULL, &one, NULL, &one,
                     work, &work_size, &status);
    return status == 0;
}
