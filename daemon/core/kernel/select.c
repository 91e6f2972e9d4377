#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/core/kernel/kernel.h"

#ifdef __x86_64__
extern const struct kernel kernel_baseline, kernel_avx2, kernel_avx512;

const struct kernel *kernel_at(size_t rank)
{
    static const struct kernel *const kernels[] = {&kernel_avx512, &kernel_avx2, &kernel_baseline};
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    rank += (size_t)!avx512 + !avx2;
    return rank < 3 ? kernels[rank] : NULL;
}
#else
extern const struct kernel kernel_neon;

const struct kernel *kernel_at(size_t rank)
{
    return rank == 0 ? &kernel_neon : NULL;
}
#endif

const struct kernel *kernel_select(void)
{
    const char *wanted = getenv("NARX_KERNEL");
    for (size_t rank = 0; wanted && kernel_at(rank); rank++)
        if (strcmp(kernel_at(rank)->name, wanted) == 0)
            return kernel_at(rank);
    return kernel_at(0);
}
