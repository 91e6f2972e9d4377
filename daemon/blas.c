// Holds OpenBLAS to the calling thread, in every program that links the core. Threads of its own
// would make results depend on the number of cores, and take cores from the predictions.
//
// As it loads, it starts a spinning thread for each further core that the process may use. That is
// before main, and too early for setenv, so the process keeps to one core until it has loaded.
#include <cblas.h>
#include <sched.h>
#include <stdbool.h>

static cpu_set_t allowed_cores;
static bool is_confined;

static void confine_to_one_core(void)
{
    int core = sched_getcpu();
    if (core < 0 || sched_getaffinity(0, sizeof allowed_cores, &allowed_cores))
        return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    is_confined = sched_setaffinity(0, sizeof one, &one) == 0;
}

// The loader runs this before any library's constructor, and the program's own after them all.
__attribute__((section(".preinit_array"),
               used)) static void (*const before_libraries)(void) = confine_to_one_core;

__attribute__((constructor)) static void after_libraries(void)
{
    if (is_confined)
        sched_setaffinity(0, sizeof allowed_cores, &allowed_cores);
    openblas_set_num_threads(1);
}
