// Loaded into narxd with LD_PRELOAD to make writes, syncs, allocations and the clock go wrong on a
// test's word.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(default)

// Shared with the test through the file $NARX_FAULTS. A countdown fails the call that takes it to
// 0.
static struct faults {
    atomic_long write_errno, syncs_hang, disk_countdown, allocation_countdown, kill_countdown,
        clock_ahead_s;
} none, *faults = &none;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*): glibc's
// names
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

__attribute__((constructor)) static void attach(void)
{
    const char *path = getenv("NARX_FAULTS");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file >= 0)
        faults = mmap(NULL, sizeof *faults, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    // SQLite's layer for file systems with no shared memory stands in for one.
    __typeof__(sqlite3_vfs_find) *find = dlsym(RTLD_DEFAULT, "sqlite3_vfs_find");
    __typeof__(sqlite3_vfs_register) *choose = dlsym(RTLD_DEFAULT, "sqlite3_vfs_register");
    if (getenv("NARX_NO_SHARED_MEMORY"))
        choose(find("unix-dotfile"), 1);
}

static bool fails(atomic_long *countdown, int cause)
{
    if (*countdown <= 0 || --*countdown != 0)
        return false;
    errno = cause;
    return true;
}

void *malloc(size_t size)
{
    return fails(&faults->allocation_countdown, ENOMEM) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails(&faults->allocation_countdown, ENOMEM) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return fails(&faults->allocation_countdown, ENOMEM) ? NULL : __libc_realloc(memory, size);
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset)
{
    if (fails(&faults->kill_countdown, 0))
        raise(SIGKILL);
    int cause = (int)faults->write_errno;
    if (cause)
        errno = cause;
    if (cause || fails(&faults->disk_countdown, EIO))
        return -1;
    return syscall(SYS_pwrite64, file, bytes, size, offset);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += clock == CLOCK_REALTIME ? faults->clock_ahead_s : 0;
    return status;
}

int fdatasync(int file)
{
    while (faults->syncs_hang)
        usleep(1000);
    return fails(&faults->disk_countdown, EIO) ? -1 : (int)syscall(SYS_fdatasync, file);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*)
