// Stands in for Check, which Debian's cross compilers lack, with just what the kernel tests use.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    void (*run)(void);
} TTest;
typedef struct TCase TCase;

// Ends the run unless the condition holds.
void cross_require(bool holds, const char *condition, const char *file, int line);

#define START_TEST(name)                                                                           \
    static void name##_run(void);                                                                  \
    static const TTest name[] = {{name##_run}};                                                    \
    static void name##_run(void)
#define END_TEST
#define ck_assert(condition) cross_require(condition, #condition, __FILE__, __LINE__)
#define ck_assert_ptr_eq(a, b) ck_assert((a) == (b))
#define ck_assert_double_eq(a, b) ck_assert((a) == (b))
#define ck_assert_double_eq_tol(a, b, tolerance) ck_assert(fabs((a) - (b)) < (tolerance))
#define ck_assert_double_nan(a) ck_assert(isnan(a))
