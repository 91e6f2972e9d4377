// Registers a file's tests with the one runner: TEST_SUITE(name, first_test, second_test, ...).
#pragma once

#include <check.h>

// Under a sanitizer, a long loop over seeds or rigs takes only one in this many.
#ifdef SANITIZED
enum { SUITE_STRIDE = 3 };
#else
enum { SUITE_STRIDE = 1 };
#endif

// Returns the suite's one test case, for a file that adds loop tests or fixtures of its own.
TCase *suite_register(const char *name, const TTest *const *tests, size_t count);

#define TEST_SUITE(name, ...)                                                                      \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        const TTest *const tests[] = {__VA_ARGS__};                                                \
        suite_register(#name, tests, sizeof tests / sizeof(const TTest *));                        \
    }
