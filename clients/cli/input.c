#include "clients/cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(struct error *error)
{
    return error_set(error, ERROR_IO, "%s", strerror(errno));
}

// Raw, 8N1, with no echo: an echo would send the rig its own lines back.
static bool set_up_serial(struct input *input, size_t baud, struct error *error)
{
    if (tcgetattr(input->descriptor, &input->settings) != 0)
        return fail(error);
    input->serial = true;
    struct termios raw = input->settings;
    cfmakeraw(&raw);
    raw.c_cflag |= CLOCAL | CREAD;
    if (baud && cfsetspeed(&raw, (speed_t)baud) != 0)
        return error_set(error, ERROR_INVALID, "%zu is no standard speed, such as 9600 or 115200",
                         baud);
    return tcsetattr(input->descriptor, TCSANOW, &raw) == 0 || fail(error);
}

static bool start_converting(struct input *input, const char *encoding, struct error *error)
{
    input->converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)input->converter == -1)
        return error_set(error, ERROR_INVALID, "there is no encoding \"%s\"; iconv -l lists them",
                         encoding);
    input->encoding = encoding;
    return true;
}

static bool open_path(struct input *input, const char *path, size_t baud, struct error *error)
{
    struct stat file;
    bool standard = strcmp(path, "-") == 0;
    if ((standard ? fstat(STDIN_FILENO, &file) : stat(path, &file)) != 0)
        return fail(error);
    // Opening a serial line would otherwise wait for a carrier.
    int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | (S_ISCHR(file.st_mode) ? O_NONBLOCK : 0);
    input->descriptor = standard ? dup(STDIN_FILENO) : open(path, flags);
    if (input->descriptor < 0)
        return fail(error);
    input->live = !S_ISREG(file.st_mode);
    input->size = input->live ? 0 : (uint64_t)file.st_size;
    if (!standard && isatty(input->descriptor) && tcgetpgrp(input->descriptor) != getpgrp())
        return set_up_serial(input, baud, error);
    return !baud ||
           error_set(error, ERROR_INVALID, "--baud needs a serial device, and this is none");
}

struct input *input_open(const char *path, const char *encoding, size_t baud, struct error *error)
{
    struct input *input = calloc(1, sizeof *input);
    if (!input) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    input->descriptor = -1;
    if (open_path(input, path, baud, error) &&
        (!encoding || start_converting(input, encoding, error)))
        return input;
    input_close(input);
    return NULL;
}

void input_close(struct input *input)
{
    if (input->serial)
        tcsetattr(input->descriptor, TCSANOW, &input->settings);
    if (input->descriptor >= 0)
        close(input->descriptor);
    if (input->encoding)
        iconv_close(input->converter);
    free(input);
}

bool input_is_ready(const struct input *input, int timeout_ms)
{
    return !input->live || poll(&(struct pollfd){input->descriptor, POLLIN}, 1, timeout_ms) > 0;
}

static bool convert(struct input *input, struct span *piece, struct error *error)
{
    char *from = input->raw, *to = input->converted;
    size_t room = sizeof input->converted;
    input->undecoded = piece->length;
    if (iconv(input->converter, &from, &input->undecoded, &to, &room) == (size_t)-1 &&
        errno == EILSEQ)
        return error_set(error, ERROR_INVALID, "byte %llu is not %s",
                         (unsigned long long)(input->offset - input->undecoded + 1),
                         input->encoding);
    memmove(input->raw, from, input->undecoded);
    *piece = span_between(input->converted, to);
    return true;
}

bool input_read(struct input *input, struct span *piece, struct error *error)
{
    ssize_t size = read(input->descriptor, input->raw + input->undecoded,
                        sizeof input->raw - input->undecoded);
    *piece = (struct span){size < 0 && errno == EAGAIN ? "" : NULL, 0};
    // A serial device that hangs up gives EIO.
    if (size <= 0)
        return size == 0 || errno == EAGAIN || (errno == EIO && input->serial) || fail(error);
    *piece = (struct span){input->raw, (size_t)size + input->undecoded};
    bool marked =
        size >= 2 && input->offset == 0 && !input->serial &&
        (memcmp(input->raw, "\xff\xfe", 2) == 0 || memcmp(input->raw, "\xfe\xff", 2) == 0);
    input->offset += (uint64_t)size;
    if (marked && !input->encoding && !start_converting(input, "UTF-16", error))
        return false;
    return !input->encoding || convert(input, piece, error);
}
