// Runs each suite as it registers, in place of Check's runner.
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/suite.h"

static size_t passed;

void cross_require(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    printf("%s:%d: failed: %s\n%zu passed, 1 failed\n", file, line, condition, passed);
    exit(EXIT_FAILURE);
}

TCase *suite_register(const char *name, const TTest *const *tests, size_t count)
{
    printf("Running suite: %s\n", name);
    for (size_t i = 0; i < count; i++, passed++)
        tests[i]->run();
    return NULL;
}

int main(void)
{
    printf("%zu passed, 0 failed\n", passed);
    return passed > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
