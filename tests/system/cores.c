// Preloaded, it shows a program more cores than the machine has.
#include <sched.h>

enum { CORES = 9 };

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
    (void)pid;
    CPU_ZERO_S(size, set);
    for (int core = 0; core < CORES; core++)
        CPU_SET_S(core, size, set);
    return 0;
}
