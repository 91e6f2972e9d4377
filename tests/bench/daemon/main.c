// The whole daemon, with its store on, beside its peers: bench-daemon NARXD PART...
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/daemon/bed.h"

int main(int count, char **arguments)
{
    static const char *const names[] = {"messages", "throughput", "store", "recovery"};
    static void (*const parts[])(void) = {bench_messages, bench_throughput, bench_store,
                                          bench_recovery};
    static char narxd[PATH_MAX];
    bed_require(count > 2 && realpath(arguments[1], narxd), "usage: bench-daemon NARXD PART...");
    bed_init(narxd);
    for (int i = 2; i < count; i++) {
        size_t part = 0;
        while (strcmp(arguments[i], names[part]) != 0)
            bed_require(++part < sizeof names / sizeof *names,
                        "the parts are messages, throughput, store and recovery");
        parts[part]();
    }
    return EXIT_SUCCESS;
}
