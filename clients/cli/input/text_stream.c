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

struct text_stream {
    int descriptor;
    bool live;
    bool serial; // and `settings` is how it was found
    struct termios settings;
    uint64_t size, offset, text_offset;
    char sheet[SHEET_NAME_SIZE];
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
static bool set_up_serial(struct text_stream *stream, size_t baud, struct error *error)
{
    if (tcgetattr(stream->descriptor, &stream->settings) != 0)
        return fail(error);
    stream->serial = true;
    struct termios raw = stream->settings;
    cfmakeraw(&raw);
    raw.c_cflag |= CLOCAL | CREAD;
    if (baud && cfsetspeed(&raw, (speed_t)baud) != 0)
        return error_set(error, ERROR_INVALID, "%zu is no standard speed, such as 9600 or 115200",
                         baud);
    return tcsetattr(stream->descriptor, TCSANOW, &raw) == 0 || fail(error);
}

static bool start_converting(struct text_stream *stream, const char *encoding, struct error *error)
{
    stream->converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)stream->converter == -1)
        return error_set(error, ERROR_INVALID, "there is no encoding \"%s\"; iconv -l lists them",
                         encoding);
    stream->encoding = encoding;
    return true;
}

static bool open_path(struct text_stream *stream, const char *path, size_t baud,
                      struct error *error)
{
    struct stat file;
    bool standard = strcmp(path, "-") == 0;
    if ((standard ? fstat(STDIN_FILENO, &file) : stat(path, &file)) != 0)
        return fail(error);
    // Opening a serial line would otherwise wait for a carrier.
    int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | (S_ISCHR(file.st_mode) ? O_NONBLOCK : 0);
    stream->descriptor = standard ? dup(STDIN_FILENO) : open(path, flags);
    if (stream->descriptor < 0)
        return fail(error);
    stream->live = !S_ISREG(file.st_mode);
    stream->size = stream->live ? 0 : (uint64_t)file.st_size;
    if (!standard && isatty(stream->descriptor) && tcgetpgrp(stream->descriptor) != getpgrp())
        return set_up_serial(stream, baud, error);
    return !baud ||
           error_set(error, ERROR_INVALID, "--baud needs a serial device, and this is none");
}

static bool starts_with(struct span piece, const char *mark)
{
    return piece.length >= strlen(mark) && memcmp(piece.text, mark, strlen(mark)) == 0;
}

static bool read_raw(struct text_stream *stream, struct span *piece, struct error *error)
{
    ssize_t size = read(stream->descriptor, stream->raw, sizeof stream->raw);
    *piece = (struct span){size < 0 && errno == EAGAIN ? "" : NULL, 0};
    // A serial device that hangs up gives EIO.
    if (size <= 0)
        return size == 0 || errno == EAGAIN || (errno == EIO && stream->serial) || fail(error);
    *piece = (struct span){stream->raw, (size_t)size};
    if (stream->offset == 0 && !stream->serial)
        stream->packed = starts_with(*piece, "\x1f\x8b");
    stream->offset += (uint64_t)size;
    return true;
}

static bool read_unpacked(struct text_stream *stream, struct span *piece, struct error *error)
{
    if (!gzip_has_more(&stream->gzip)) {
        if (!read_raw(stream, piece, error))
            return false;
        if (!stream->packed)
            return true;
        if (!piece->text)
            return gzip_finish(&stream->gzip, error);
        gzip_give(&stream->gzip, *piece);
    }
    return gzip_take(&stream->gzip, piece, error);
}

static bool start_again(struct text_stream *stream, struct error *error)
{
    bool rewound = lseek(stream->descriptor, -(off_t)stream->offset, SEEK_CUR) >= 0;
    stream->offset = 0;
    gzip_restart(&stream->gzip);
    return rewound || fail(error);
}

// Reads `scratch` from now on.
static bool adopt(struct text_stream *stream, FILE *scratch, struct error *error)
{
    struct stat file;
    if (!scratch_rewind(scratch, error))
        return false;
    if (dup3(fileno(scratch), stream->descriptor, O_CLOEXEC) < 0 ||
        fstat(stream->descriptor, &file) != 0 || lseek(stream->descriptor, 0, SEEK_SET) != 0)
        return fail(error);
    stream->size = (uint64_t)file.st_size;
    stream->offset = 0;
    return start_again(stream, error);
}

// The first piece that is not empty.
static bool read_start(struct text_stream *stream, struct span *piece, struct error *error)
{
    do {
        if (!read_unpacked(stream, piece, error))
            return false;
    } while (piece->text && !piece->length);
    return true;
}

// Goes on to the end from `piece`, with a `copy` or without.
static bool read_through(struct text_stream *stream, struct span piece, FILE *copy,
                         struct error *error)
{
    while (piece.text) {
        if (copy && fwrite(piece.text, 1, piece.length, copy) != piece.length)
            return scratch_fail(error);
        if (!scratch_may_go_on(error) || !read_unpacked(stream, &piece, error))
            return false;
    }
    return true;
}

// Leaves a regular file at its start, and a binary one unpacked.
static bool recognise(struct text_stream *stream, bool check, const struct binary_format **format,
                      struct error *error)
{
    struct span piece;
    if (!read_start(stream, &piece, error) || !signature_recognise(piece, format, error))
        return false;
    // gzip's checksum comes last, and by then a session would have learnt the damaged rows.
    if (!stream->packed || !*format)
        return (!stream->packed || !check || read_through(stream, piece, NULL, error)) &&
               start_again(stream, error);
    FILE *copy = scratch_open(error);
    bool copied = copy && read_through(stream, piece, copy, error) && adopt(stream, copy, error);
    scratch_close(copy);
    return copied;
}

// With no `options`, the text is the names of the sheets.
static bool extract(struct text_stream *stream, const char *path,
                    const struct binary_format *format, const struct format_options *options,
                    struct error *error)
{
    struct binary_extract extract = {0};
    FILE *text = scratch_open(error);
    stream->is_sheet = text &&
                       binary_extract(format, stream->descriptor, options, text, &extract, error) &&
                       adopt(stream, text, error);
    scratch_close(text);
    memcpy(stream->sheet, extract.sheet, sizeof stream->sheet);
    if (*extract.note)
        print_note("%s: %s", path, extract.note);
    return stream->is_sheet;
}

static struct text_stream *open_stream(const char *path, const struct format_options *options,
                                       struct error *error)
{
    struct text_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    stream->descriptor = -1;
    const struct binary_format *format = NULL;
    if (open_path(stream, path, options ? options->baud : 0, error) &&
        (stream->live || recognise(stream, options, &format, error)) &&
        (!format || extract(stream, path, format, options, error)))
        return stream;
    text_stream_close(stream);
    return NULL;
}

struct text_stream *text_stream_open(const char *path, const struct format_options *options,
                                     struct error *error)
{
    struct text_stream *stream = open_stream(path, options, error);
    if (!stream || stream->is_sheet)
        return stream;
    if ((!options->sheet || error_set(error, ERROR_INVALID, "it is text, which has no sheets")) &&
        (!options->encoding || start_converting(stream, options->encoding, error)))
        return stream;
    text_stream_close(stream);
    return NULL;
}

void text_stream_close(struct text_stream *stream)
{
    if (stream->serial)
        tcsetattr(stream->descriptor, TCSANOW, &stream->settings);
    if (stream->descriptor >= 0)
        close(stream->descriptor);
    if (stream->encoding)
        iconv_close(stream->converter);
    gzip_free(&stream->gzip);
    free(stream);
}

bool text_stream_is_live(const struct text_stream *stream)
{
    return stream->live;
}

bool text_stream_is_serial(const struct text_stream *stream)
{
    return stream->serial;
}

const char *text_stream_sheet(const struct text_stream *stream)
{
    return stream->is_sheet ? stream->sheet : NULL;
}

double text_stream_share(const struct text_stream *stream)
{
    return stream->size ? (double)stream->offset / (double)stream->size : NAN;
}

bool text_stream_is_ready(const struct text_stream *stream, int timeout_ms)
{
    return !stream->live || gzip_has_more(&stream->gzip) ||
           poll(&(struct pollfd){stream->descriptor, POLLIN}, 1, timeout_ms) > 0;
}

static bool convert(struct text_stream *stream, struct span *piece, struct error *error)
{
    char *from = stream->encoded, *to = stream->converted;
    size_t room = sizeof stream->converted;
    memcpy(stream->encoded + stream->undecoded, piece->text, piece->length);
    stream->undecoded += piece->length;
    iconv(stream->converter, &from, &stream->undecoded, &to, &room);
    if (stream->undecoded && (errno == EILSEQ || stream->undecoded > LONGEST_CHARACTER))
        return error_set(error, ERROR_INVALID, "byte %llu is not %s",
                         (unsigned long long)(stream->text_offset - stream->undecoded + 1),
                         stream->encoding);
    memmove(stream->encoded, from, stream->undecoded);
    *piece = span_between(stream->converted, to);
    return true;
}

// A pipe shows its kind only now.
static bool check_is_text(struct span start, struct error *error)
{
    const struct binary_format *format = NULL;
    return signature_recognise(start, &format, error) &&
           (!format || error_set(error, ERROR_INVALID, "it is %s, which cannot be read from a pipe",
                                 format->name));
}

bool text_stream_read(struct text_stream *stream, struct span *piece, struct error *error)
{
    if (!read_unpacked(stream, piece, error))
        return false;
    if (!piece->length)
        return true;
    bool first = stream->text_offset == 0 && !stream->serial;
    if (first && stream->live && !check_is_text(*piece, error))
        return false;
    bool marked = first && (starts_with(*piece, "\xff\xfe") || starts_with(*piece, "\xfe\xff"));
    stream->text_offset += piece->length;
    if (marked && !stream->encoding && !start_converting(stream, "UTF-16", error))
        return false;
    return !stream->encoding || convert(stream, piece, error);
}

bool text_stream_list_sheets(const char *path,
                             bool (*take)(void *context, const char *sheet, struct error *error),
                             void *context, struct error *error)
{
    struct stat file;
    if (strcmp(path, "-") == 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
        return true;
    struct text_stream *stream = open_stream(path, NULL, error);
    if (!stream)
        return false;
    FILE *names = stream->is_sheet ? fdopen(dup(stream->descriptor), "r") : NULL;
    bool taken = names || !stream->is_sheet || fail(error);
    text_stream_close(stream);
    for (char name[SHEET_NAME_SIZE + 1]; names && taken && fgets(name, sizeof name, names);) {
        *strchrnul(name, '\n') = '\0';
        taken = take(context, name, error);
    }
    scratch_close(names);
    return taken;
}
