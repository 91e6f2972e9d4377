#include "proto/base/priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// From Linux 6.12, a thread that wakes takes the core at once from one with a longer slice.
enum { LONGEST_SLICE_NS = 100000000 };

void priority_set(enum priority priority)
{
    static const int niceness[] = {
        [PRIORITY_BEHIND] = 10, [PRIORITY_READING] = 15, [PRIORITY_SPARE_TIME] = 19};
    // The argument of sched_setattr(2), which glibc has only from 2.41.
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } wanted = {.size = sizeof wanted,
                .policy = SCHED_BATCH,
                .nice = getpriority(PRIO_PROCESS, (id_t)getpid()) + niceness[priority],
                .runtime = priority == PRIORITY_AWAITED ? 0 : LONGEST_SLICE_NS};
    syscall(SYS_sched_setattr, 0, &wanted, 0);
}
