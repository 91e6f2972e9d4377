// The whole daemon, with its store on, beside its peers: bench-daemon NARXD [PART]
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/daemon/bed.h"

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {
        {"messages", bench_messages}, {"throughput", bench_throughput}, {"store", bench_store}};
    static char narxd[PATH_MAX];
    bed_require(count > 1 && realpath(arguments[1], narxd),
                "usage: bench-daemon NARXD [messages|throughput|store]");
    bed_init(narxd);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (count == 2 || strcmp(arguments[2], parts[i].name) == 0)
            parts[i].run();
    return EXIT_SUCCESS;
}
