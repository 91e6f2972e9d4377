#include "clients/cli/base/scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "clients/cli/base/interrupt.h"

// /tmp is often in memory.
static const char *folder(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/var/tmp";
}

bool scratch_fail(struct error *error)
{
    return error_set(error, ERROR_IO, "cannot write a temporary file in %s: %m; set TMPDIR",
                     folder());
}

FILE *scratch_open(struct error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/narxctl-XXXXXX", folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *scratch = descriptor >= 0 && unlink(path) == 0 ? fdopen(descriptor, "w+") : NULL;
    if (!scratch)
        scratch_fail(error);
    if (!scratch && descriptor >= 0)
        close(descriptor);
    return scratch;
}

bool scratch_rewind(FILE *scratch, struct error *error)
{
    return (fflush(scratch) == 0 && !ferror(scratch) && fseeko(scratch, 0, SEEK_SET) == 0) ||
           scratch_fail(error);
}

bool scratch_may_go_on(struct error *error)
{
    return !interrupt_signal() ||
           error_set(error, ERROR_CANCELLED, "interrupted before its first row");
}

void scratch_close(FILE *scratch)
{
    if (scratch)
        fclose(scratch);
}
