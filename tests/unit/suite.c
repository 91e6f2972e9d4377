// The runner of all C tests. CK_RUN_SUITE=name picks one suite.
#include "tests/unit/suite.h"

#include <stdbool.h>
#include <stdlib.h>

// Only a guard against hangs: no test is timed.
enum { HANG_S = 300 };

static SRunner *runner;

TCase *suite_register(const char *name, const TTest *const *tests, size_t count)
{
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

int main(void)
{
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
