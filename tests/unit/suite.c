// The runner of all C tests. CK_RUN_SUITE=name picks one suite, and --list names them.
#include "tests/unit/suite.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Only a guard against hangs: no test is timed.
enum { HANG_S = 300 };

enum { MOST_SUITES = 64 };

static SRunner *runner;
static const char *names[MOST_SUITES];
static size_t suites;

TCase *suite_register(const char *name, const TTest *const *tests, size_t count)
{
    if (suites == MOST_SUITES)
        abort();
    names[suites++] = name;
    Suite *suite = suite_create(name);
    TCase *cases = tcase_create(name);
    tcase_set_timeout(cases, HANG_S);
    for (size_t i = 0; i < count; i++)
        tcase_add_test(cases, tests[i]);
    suite_add_tcase(suite, cases);
    if (!runner)
        runner = srunner_create(NULL);
    srunner_add_suite(runner, suite);
    return cases;
}

int main(int argc, char **argv)
{
    bool listing = argc > 1 && strcmp(argv[1], "--list") == 0;
    for (size_t i = 0; listing && i < suites; i++)
        puts(names[i]);
    if (!listing)
        srunner_run_all(runner, CK_ENV);
    bool passed = listing || (srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0);
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
