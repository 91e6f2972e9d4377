#include "clients/cli/input/text_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "clients/cli/base/scratch.h"
#include "clients/cli/input/formats/gzip.h"
#include "clients/cli/input/formats/signature.h"
#include "clients/cli/output/print.h"

enum { PIECE = sizeof(struct gzip){0}.text, LONGEST_CHARACTER = 16 };

struct input {
    int descriptor;
    bool live;
    bool serial; // and `settings` is how it was found
    struct termios settings;
    uint64_t size, offset, text_offset;
    char sheet[BOOK_NAME_SIZE];
    bool is_sheet;
    char raw[PIECE];
    bool packed;
    struct gzip gzip;
    const char *encoding; // or NULL for UTF-8
    iconv_t converter;
    char encoded[PIECE + LONGEST_CHARACTER], converted[4 * PIECE];
    size_t undecoded; // the start of a character, left over in `encoded`
};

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

static bool starts_with(struct span piece, const char *mark)
{
    return piece.length >= strlen(mark) && memcmp(piece.text, mark, strlen(mark)) == 0;
}

static bool read_raw(struct input *input, struct span *piece, struct error *error)
{
    ssize_t size = read(input->descriptor, input->raw, sizeof input->raw);
    *piece = (struct span){size < 0 && errno == EAGAIN ? "" : NULL, 0};
    // A serial device that hangs up gives EIO.
    if (size <= 0)
        return size == 0 || errno == EAGAIN || (errno == EIO && input->serial) || fail(error);
    *piece = (struct span){input->raw, (size_t)size};
    if (input->offset == 0 && !input->serial)
        input->packed = starts_with(*piece, "\x1f\x8b");
    input->offset += (uint64_t)size;
    return true;
}

static bool read_unpacked(struct input *input, struct span *piece, struct error *error)
{
    if (!gzip_has_more(&input->gzip)) {
        if (!read_raw(input, piece, error))
            return false;
        if (!input->packed)
            return true;
        if (!piece->text)
            return gzip_finish(&input->gzip, error);
        gzip_give(&input->gzip, *piece);
    }
    return gzip_take(&input->gzip, piece, error);
}

static bool start_again(struct input *input, struct error *error)
{
    bool rewound = lseek(input->descriptor, -(off_t)input->offset, SEEK_CUR) >= 0;
    input->offset = 0;
    gzip_restart(&input->gzip);
    return rewound || fail(error);
}

// Reads `scratch` from now on.
static bool adopt(struct input *input, FILE *scratch, struct error *error)
{
    struct stat file;
    if (!scratch_rewind(scratch, error))
        return false;
    if (dup3(fileno(scratch), input->descriptor, O_CLOEXEC) < 0 ||
        fstat(input->descriptor, &file) != 0 || lseek(input->descriptor, 0, SEEK_SET) != 0)
        return fail(error);
    input->size = (uint64_t)file.st_size;
    input->offset = 0;
    return start_again(input, error);
}

// The first piece that is not empty.
static bool read_start(struct input *input, struct span *piece, struct error *error)
{
    do {
        if (!read_unpacked(input, piece, error))
            return false;
    } while (piece->text && !piece->length);
    return true;
}

// Goes on to the end from `piece`, with a `copy` or without.
static bool read_through(struct input *input, struct span piece, FILE *copy, struct error *error)
{
    while (piece.text) {
        if (copy && fwrite(piece.text, 1, piece.length, copy) != piece.length)
            return scratch_fail(error);
        if (!scratch_may_go_on(error) || !read_unpacked(input, &piece, error))
            return false;
    }
    return true;
}

// Leaves a regular file at its start, and a book unpacked.
static bool recognise(struct input *input, bool check, const struct book_format **format,
                      struct error *error)
{
    struct span piece;
    if (!read_start(input, &piece, error) || !kind_recognise(piece, format, error))
        return false;
    // gzip's checksum comes last, and by then a session would have learnt the damaged rows.
    if (!input->packed || !*format)
        return (!input->packed || !check || read_through(input, piece, NULL, error)) &&
               start_again(input, error);
    FILE *copy = scratch_open(error);
    bool copied = copy && read_through(input, piece, copy, error) && adopt(input, copy, error);
    scratch_close(copy);
    return copied;
}

// With no `options`, the text is the names of the sheets.
static bool extract(struct input *input, const char *path, const struct book_format *format,
                    const struct input_options *options, struct error *error)
{
    struct book_extract extract = {0};
    FILE *text = scratch_open(error);
    input->is_sheet = text &&
                      book_extract(format, input->descriptor, options, text, &extract, error) &&
                      adopt(input, text, error);
    scratch_close(text);
    memcpy(input->sheet, extract.sheet, sizeof input->sheet);
    if (*extract.note)
        print_note("%s: %s", path, extract.note);
    return input->is_sheet;
}

static struct input *open_input(const char *path, const struct input_options *options,
                                struct error *error)
{
    struct input *input = calloc(1, sizeof *input);
    if (!input) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    input->descriptor = -1;
    const struct book_format *format = NULL;
    if (open_path(input, path, options ? options->baud : 0, error) &&
        (input->live || recognise(input, options, &format, error)) &&
        (!format || extract(input, path, format, options, error)))
        return input;
    input_close(input);
    return NULL;
}

struct input *input_open(const char *path, const struct input_options *options, struct error *error)
{
    struct input *input = open_input(path, options, error);
    if (!input || input->is_sheet)
        return input;
    if ((!options->sheet || error_set(error, ERROR_INVALID, "it is text, which has no sheets")) &&
        (!options->encoding || start_converting(input, options->encoding, error)))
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
    gzip_free(&input->gzip);
    free(input);
}

bool input_is_live(const struct input *input)
{
    return input->live;
}

bool input_is_serial(const struct input *input)
{
    return input->serial;
}

const char *input_sheet(const struct input *input)
{
    return input->is_sheet ? input->sheet : NULL;
}

double input_share(const struct input *input)
{
    return input->size ? (double)input->offset / (double)input->size : NAN;
}

bool input_is_ready(const struct input *input, int timeout_ms)
{
    return !input->live || gzip_has_more(&input->gzip) ||
           poll(&(struct pollfd){input->descriptor, POLLIN}, 1, timeout_ms) > 0;
}

static bool convert(struct input *input, struct span *piece, struct error *error)
{
    char *from = input->encoded, *to = input->converted;
    size_t room = sizeof input->converted;
    memcpy(input->encoded + input->undecoded, piece->text, piece->length);
    input->undecoded += piece->length;
    iconv(input->converter, &from, &input->undecoded, &to, &room);
    if (input->undecoded && (errno == EILSEQ || input->undecoded > LONGEST_CHARACTER))
        return error_set(error, ERROR_INVALID, "byte %llu is not %s",
                         (unsigned long long)(input->text_offset - input->undecoded + 1),
                         input->encoding);
    memmove(input->encoded, from, input->undecoded);
    *piece = span_between(input->converted, to);
    return true;
}

// A pipe shows its kind only now.
static bool check_is_text(struct span start, struct error *error)
{
    const struct book_format *format = NULL;
    return kind_recognise(start, &format, error) &&
           (!format || error_set(error, ERROR_INVALID, "it is %s, which cannot be read from a pipe",
                                 format->name));
}

bool input_read(struct input *input, struct span *piece, struct error *error)
{
    if (!read_unpacked(input, piece, error))
        return false;
    if (!piece->length)
        return true;
    bool first = input->text_offset == 0 && !input->serial;
    if (first && input->live && !check_is_text(*piece, error))
        return false;
    bool marked = first && (starts_with(*piece, "\xff\xfe") || starts_with(*piece, "\xfe\xff"));
    input->text_offset += piece->length;
    if (marked && !input->encoding && !start_converting(input, "UTF-16", error))
        return false;
    return !input->encoding || convert(input, piece, error);
}

bool input_list_sheets(const char *path,
                       bool (*take)(void *context, const char *sheet, struct error *error),
                       void *context, struct error *error)
{
    struct stat file;
    if (strcmp(path, "-") == 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
        return true;
    struct input *input = open_input(path, NULL, error);
    if (!input)
        return false;
    FILE *names = input->is_sheet ? fdopen(dup(input->descriptor), "r") : NULL;
    bool taken = names || !input->is_sheet || fail(error);
    input_close(input);
    for (char name[BOOK_NAME_SIZE + 1]; names && taken && fgets(name, sizeof name, names);) {
        *strchrnul(name, '\n') = '\0';
        taken = take(context, name, error);
    }
    scratch_close(names);
    return taken;
}
