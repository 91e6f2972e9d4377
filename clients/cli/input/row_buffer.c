#include "clients/cli/input/row_buffer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/base/scratch.h"

static size_t row_bytes(const struct row_buffer *buffer)
{
    return buffer->width * sizeof *buffer->block;
}

static bool store(struct row_buffer *buffer, struct error *error)
{
    if (!buffer->file && !(buffer->file = scratch_open(error)))
        return false;
    if (fwrite(buffer->block, row_bytes(buffer), buffer->held, buffer->file) != buffer->held ||
        fflush(buffer->file) != 0)
        return scratch_fail(error);
    buffer->stored += buffer->held;
    buffer->held = 0;
    return true;
}

double *row_buffer_add(struct row_buffer *buffer, struct error *error)
{
    if (!buffer->block && !(buffer->block = malloc(BUFFER_BLOCK_ROWS * row_bytes(buffer)))) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    if (buffer->held == BUFFER_BLOCK_ROWS && !store(buffer, error))
        return NULL;
    return buffer->block + buffer->held++ * buffer->width;
}

static void reverse_block(struct row_buffer *buffer)
{
    for (size_t row = 0; row < buffer->held / 2; row++) {
        double *one = buffer->block + row * buffer->width;
        double *other = buffer->block + (buffer->held - 1 - row) * buffer->width;
        for (size_t i = 0; i < buffer->width; i++) {
            double kept = one[i];
            one[i] = other[i];
            other[i] = kept;
        }
    }
}

bool row_buffer_load(struct row_buffer *buffer, struct error *error)
{
    buffer->taken = 0;
    buffer->held = MIN(buffer->stored - buffer->loaded, BUFFER_BLOCK_ROWS);
    uint64_t first =
        buffer->backwards ? buffer->stored - buffer->loaded - buffer->held : buffer->loaded;
    buffer->loaded += buffer->held;
    if (buffer->held &&
        (fseeko(buffer->file, (off_t)(first * row_bytes(buffer)), SEEK_SET) != 0 ||
         fread(buffer->block, row_bytes(buffer), buffer->held, buffer->file) != buffer->held))
        return scratch_fail(error);
    if (buffer->backwards)
        reverse_block(buffer);
    return true;
}

bool row_buffer_rewind(struct row_buffer *buffer, bool backwards, struct error *error)
{
    buffer->backwards = backwards;
    if (buffer->file)
        return store(buffer, error) && row_buffer_load(buffer, error);
    if (backwards)
        reverse_block(buffer);
    return true;
}

void row_buffer_clear(struct row_buffer *buffer)
{
    if (buffer->file)
        fclose(buffer->file);
    free(buffer->block);
    size_t width = buffer->width;
    memset(buffer, 0, sizeof *buffer);
    buffer->width = width;
}

static bool move_row(struct row_buffer *from, struct row_buffer *to, struct error *error)
{
    double *row = row_buffer_add(to, error);
    return row && memcpy(row, row_buffer_row(from), row_bytes(from)) &&
           row_buffer_advance(from, error);
}

// Deals the rising runs to the two halves in turn.
static bool deal(struct row_buffer *whole, struct row_buffer halves[2], struct error *error)
{
    size_t side = 0;
    for (double last = -INFINITY; row_buffer_row(whole);) {
        side ^= *row_buffer_row(whole) < last;
        last = *row_buffer_row(whole);
        if (!move_row(whole, &halves[side], error))
            return false;
    }
    row_buffer_clear(whole);
    return row_buffer_rewind(&halves[0], false, error) &&
           row_buffer_rewind(&halves[1], false, error);
}

// Merges a run of each half at a time.
static bool merge(struct row_buffer halves[2], struct row_buffer *whole, bool *sorted,
                  int64_t *crossings, struct error *error)
{
    *sorted = true;
    size_t last_side = 0;
    for (double last = -INFINITY; row_buffer_row(&halves[0]) || row_buffer_row(&halves[1]);) {
        const double *one = row_buffer_row(&halves[0]), *other = row_buffer_row(&halves[1]);
        size_t side =
            !one || (other && ((*one < last) == (*other < last) ? *other < *one : *one < last));
        // Where two exports overlap, each copy brings a crossing there and one back.
        bool copy = one && other && memcmp(one, other, row_bytes(whole)) == 0;
        *crossings += (side != last_side) - 2 * copy;
        last_side = side;
        *sorted &= *row_buffer_row(&halves[side]) >= last;
        last = *row_buffer_row(&halves[side]);
        if (!move_row(&halves[side], whole, error))
            return false;
    }
    return row_buffer_rewind(whole, false, error);
}

// A natural merge sort, which takes few passes over rows that are nearly in order.
bool row_buffer_sort(struct row_buffer *buffer, int64_t *crossings, struct error *error)
{
    bool well = true;
    for (bool sorted = false; well && !sorted;) {
        struct row_buffer halves[2] = {{buffer->width}, {buffer->width}};
        well = deal(buffer, halves, error) && merge(halves, buffer, &sorted, crossings, error);
        row_buffer_clear(&halves[0]);
        row_buffer_clear(&halves[1]);
    }
    return well;
}
