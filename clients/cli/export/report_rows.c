#include "clients/cli/export/report_rows.h"

#include <stdlib.h>
#include <sys/param.h>
#include <zlib.h>

#include "proto/value/value.h"

size_t report_rows_limit(size_t width)
{
    return MIN(REPORT_MOST_ROWS, REPORT_MOST_VALUES / width);
}

static void append(struct report_rows *rows, msgpack_sbuffer *list, const void *bytes, size_t size)
{
    rows->failed |= size && msgpack_sbuffer_write(list, bytes, size) != 0;
}

void report_rows_add(struct report_rows *rows, const struct row_layout *layout,
                     const double *values, size_t count)
{
    size_t row_bytes = rows->width * sizeof *values, held = rows->low.size / row_bytes;
    size_t limit = report_rows_limit(rows->width);
    if (!rows->reduced.points && !rows->failed && held + count > limit) {
        rows->failed =
            !envelope_of_all(&rows->reduced, layout, rows->width, MIN(REPORT_POINTS, limit / 2));
        if (!rows->failed)
            envelope_add(&rows->reduced, rows->low.data, held);
        rows->low.size = 0;
    }
    if (rows->reduced.points)
        envelope_add(&rows->reduced, values, count);
    else if (!rows->failed)
        append(rows, &rows->low, values, count * row_bytes);
}

void report_rows_take(struct report_rows *rows, const msgpack_object *reply)
{
    const struct {
        const char *key;
        msgpack_sbuffer *list;
    } parts[] = {
        {"rows", &rows->low}, {"low", &rows->low}, {"high", &rows->high}, {"times", &rows->times}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        const msgpack_object *part = value_get(reply, parts[i].key);
        if (value_is_type(part, MSGPACK_OBJECT_BIN))
            append(rows, parts[i].list, part->via.bin.ptr, part->via.bin.size);
    }
    if (value_is_number(value_get(reply, "step")))
        rows->step = (size_t)value_number(value_get(reply, "step"));
}

// Returns the end of the text.
static char *put_base64(char *text, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < size; i += 3) {
        uint32_t group = 0;
        for (size_t k = 0; k < 3; k++)
            group = group << 8 | (i + k < size ? bytes[i + k] : 0);
        for (size_t k = 0; k < 4; k++)
            *text++ = (char)(i + k <= size ? digits[group >> (18 - 6 * k) & 63] : '=');
    }
    return text;
}

static void write_packed(const msgpack_sbuffer *list, size_t width, const char *key,
                         struct writer *writer)
{
    size_t row_bytes = width * sizeof(double), count = list->size / row_bytes;
    uLongf size = compressBound(list->size);
    // The first holds the transposed bytes, and later the text.
    unsigned char *work = malloc(size / 3 * 4 + 4), *deflated = malloc(size);
    for (size_t r = 0; work && r < count; r++)
        for (size_t b = 0; b < row_bytes; b++)
            work[b * count + r] = (unsigned char)list->data[r * row_bytes + b];
    if (work && deflated &&
        compress2(deflated, &size, work, count * row_bytes, Z_BEST_SPEED) == Z_OK)
        writer_string(writer, key, (char *)work,
                      (size_t)(put_base64((char *)work, deflated, size) - (char *)work));
    else
        writer->failed = true;
    free(work);
    free(deflated);
}

void report_rows_write(struct report_rows *rows, const char *key, struct writer *writer)
{
    for (size_t i = 0; i < rows->reduced.begun; i++) {
        const double *point = envelope_point(&rows->reduced, i);
        append(rows, &rows->low, point, rows->width * sizeof *point);
        append(rows, &rows->high, point + rows->width, rows->width * sizeof *point);
        rows->step = rows->reduced.step;
    }
    writer->failed |= rows->failed;
    writer_map(writer, key);
    writer_integer(writer, "step", (int64_t)MAX(rows->step, 1));
    writer_integer(writer, "width", (int64_t)rows->width);
    write_packed(&rows->low, rows->width, "low", writer);
    if (rows->high.size)
        write_packed(&rows->high, rows->width, "high", writer);
    if (rows->times.size)
        write_packed(&rows->times, 1, "times", writer);
    writer_end(writer);
}

void report_rows_free(struct report_rows *rows)
{
    msgpack_sbuffer_destroy(&rows->low);
    msgpack_sbuffer_destroy(&rows->high);
    msgpack_sbuffer_destroy(&rows->times);
    envelope_free(&rows->reduced);
}
