// Loaded into narxd with LD_PRELOAD to make writes, syncs and allocations fail on a test's word.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(default)

// Shared with the test through the file $NARX_FAULTS. A countdown fails the call that takes it to
// 0.
static struct faults {
    atomic_long write_errno, syncs_hang, disk_countdown, allocation_countdown, kill_countdown;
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

int fdatasync(int file)
{
    while (faults->syncs_hang)
        usleep(1000);
    return fails(&faults->disk_countdown, EIO) ? -1 : (int)syscall(SYS_fdatasync, file);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*)
