#include "clients/cli/output/csv.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/number.h"

enum { BUFFER_SIZE = 128 << 10, SLACK = 256 };

static bool check_writes(const struct csv *csv, struct error *error)
{
    return !csv->failure ||
           error_set(error, ERROR_IO, "cannot write %s: %s",
                     csv->file == stdout ? "the output" : csv->path, strerror(csv->failure));
}

bool csv_open(struct csv *csv, const char *path, struct error *error)
{
    *csv = (struct csv){.path = path, .buffer = malloc(BUFFER_SIZE + SLACK)};
    if (!csv->buffer)
        return error_no_memory(error);
    csv->at = csv->buffer;
    csv->file = !path || strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    if (!csv->file) {
        csv->failure = errno;
        free(csv->buffer);
    }
    return check_writes(csv, error);
}

static void drain(struct csv *csv)
{
    size_t size = (size_t)(csv->at - csv->buffer);
    if (!csv->failure &&
        (fwrite(csv->buffer, 1, size, csv->file) != size || fflush(csv->file) != 0))
        csv->failure = errno;
    csv->at = csv->buffer;
}

// Leaves room for SLACK bytes.
static inline void make_room(struct csv *csv)
{
    if (csv->at - csv->buffer >= BUFFER_SIZE)
        drain(csv);
}

bool csv_flush(struct csv *csv, struct error *error)
{
    if (csv->file)
        drain(csv);
    return check_writes(csv, error);
}

bool csv_close(struct csv *csv, struct error *error)
{
    if (!csv->file)
        return true;
    drain(csv);
    bool written = check_writes(csv, error);
    if (csv->file != stdout && fclose(csv->file) != 0 && written)
        written = error_set(error, ERROR_IO, "cannot write %s: %s", csv->path, strerror(errno));
    free(csv->buffer);
    *csv = (struct csv){0};
    return written;
}

static void put(struct csv *csv, char letter)
{
    make_room(csv);
    *csv->at++ = letter;
}

void csv_text(struct csv *csv, const char *text)
{
    // Some locales' spreadsheets split at semicolons.
    bool quoted = strpbrk(text, ",;\t\"\r\n");
    if (quoted)
        put(csv, '"');
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@\t\r", first))
        put(csv, '\'');
    for (; *text; text++) {
        if (*text == '"')
            put(csv, '"');
        put(csv, *text);
    }
    if (quoted)
        put(csv, '"');
    put(csv, ',');
}

void csv_word(struct csv *csv, const char *word)
{
    make_room(csv);
    csv->at = stpcpy(csv->at, word);
    *csv->at++ = ',';
}

void csv_number(struct csv *csv, double number)
{
    make_room(csv);
    char *end = isfinite(number) ? number_format(csv->at, number) : csv->at;
    *end = ',';
    csv->at = end + 1;
}

// Each cell ends in a comma that is still in the buffer.
void csv_end_row(struct csv *csv)
{
    csv->at[-1] = '\n';
}
