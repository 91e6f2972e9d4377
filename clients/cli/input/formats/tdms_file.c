#include "clients/cli/input/formats/tdms_file.h"

#include <sys/param.h>
#include <unistd.h>

const uint8_t *tdms_bytes(struct tdms_file *file, uint64_t offset, size_t size, struct error *error)
{
    if (offset < file->window_start || offset + size > file->window_end) {
        ssize_t got = pread(file->binary->descriptor, file->window, TDMS_WINDOW, (off_t)offset);
        file->window_start = offset;
        file->window_end = offset + (uint64_t)MAX(got, 0);
        if (got < (ssize_t)size) {
            error_record(error, ERROR_IO, NULL, got < 0 ? "%m" : "it shrank while it was read");
            return NULL;
        }
    }
    return file->window + (offset - file->window_start);
}
