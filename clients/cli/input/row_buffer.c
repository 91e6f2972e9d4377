#include "clients/cli/input/row_buffer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/base/scratch.h"

static size_t row_bytes(const struct spool *spool)
{
    return spool->width * sizeof *spool->block;
}

static bool store(struct spool *spool, struct error *error)
{
    if (!spool->file && !(spool->file = scratch_open(error)))
        return false;
    if (fwrite(spool->block, row_bytes(spool), spool->held, spool->file) != spool->held ||
        fflush(spool->file) != 0)
        return scratch_fail(error);
    spool->stored += spool->held;
    spool->held = 0;
    return true;
}

double *spool_add(struct spool *spool, struct error *error)
{
    if (!spool->block && !(spool->block = malloc(SPOOL_BLOCK_ROWS * row_bytes(spool)))) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    if (spool->held == SPOOL_BLOCK_ROWS && !store(spool, error))
        return NULL;
    return spool->block + spool->held++ * spool->width;
}

static void reverse_block(struct spool *spool)
{
    for (size_t row = 0; row < spool->held / 2; row++) {
        double *one = spool->block + row * spool->width;
        double *other = spool->block + (spool->held - 1 - row) * spool->width;
        for (size_t i = 0; i < spool->width; i++) {
            double kept = one[i];
            one[i] = other[i];
            other[i] = kept;
        }
    }
}

bool spool_load(struct spool *spool, struct error *error)
{
    spool->taken = 0;
    spool->held = MIN(spool->stored - spool->loaded, SPOOL_BLOCK_ROWS);
    uint64_t first = spool->backwards ? spool->stored - spool->loaded - spool->held : spool->loaded;
    spool->loaded += spool->held;
    if (spool->held &&
        (fseeko(spool->file, (off_t)(first * row_bytes(spool)), SEEK_SET) != 0 ||
         fread(spool->block, row_bytes(spool), spool->held, spool->file) != spool->held))
        return scratch_fail(error);
    if (spool->backwards)
        reverse_block(spool);
    return true;
}

bool spool_rewind(struct spool *spool, bool backwards, struct error *error)
{
    spool->backwards = backwards;
    if (spool->file)
        return store(spool, error) && spool_load(spool, error);
    if (backwards)
        reverse_block(spool);
    return true;
}

void spool_clear(struct spool *spool)
{
    if (spool->file)
        fclose(spool->file);
    free(spool->block);
    size_t width = spool->width;
    memset(spool, 0, sizeof *spool);
    spool->width = width;
}

static bool move_row(struct spool *from, struct spool *to, struct error *error)
{
    double *row = spool_add(to, error);
    return row && memcpy(row, spool_row(from), row_bytes(from)) && spool_advance(from, error);
}

// Deals the rising runs to the two halves in turn.
static bool deal(struct spool *whole, struct spool halves[2], struct error *error)
{
    size_t side = 0;
    for (double last = -INFINITY; spool_row(whole);) {
        side ^= *spool_row(whole) < last;
        last = *spool_row(whole);
        if (!move_row(whole, &halves[side], error))
            return false;
    }
    spool_clear(whole);
    return spool_rewind(&halves[0], false, error) && spool_rewind(&halves[1], false, error);
}

// Merges a run of each half at a time.
static bool merge(struct spool halves[2], struct spool *whole, bool *sorted, int64_t *crossings,
                  struct error *error)
{
    *sorted = true;
    size_t last_side = 0;
    for (double last = -INFINITY; spool_row(&halves[0]) || spool_row(&halves[1]);) {
        const double *one = spool_row(&halves[0]), *other = spool_row(&halves[1]);
        size_t side =
            !one || (other && ((*one < last) == (*other < last) ? *other < *one : *one < last));
        // Where two exports overlap, each copy brings a crossing there and one back.
        bool copy = one && other && memcmp(one, other, row_bytes(whole)) == 0;
        *crossings += (side != last_side) - 2 * copy;
        last_side = side;
        *sorted &= *spool_row(&halves[side]) >= last;
        last = *spool_row(&halves[side]);
        if (!move_row(&halves[side], whole, error))
            return false;
    }
    return spool_rewind(whole, false, error);
}

// A natural merge sort, which takes few passes over rows that are nearly in order.
bool spool_sort(struct spool *spool, int64_t *crossings, struct error *error)
{
    bool well = true;
    for (bool sorted = false; well && !sorted;) {
        struct spool halves[2] = {{spool->width}, {spool->width}};
        well = deal(spool, halves, error) && merge(halves, spool, &sorted, crossings, error);
        spool_clear(&halves[0]);
        spool_clear(&halves[1]);
    }
    return well;
}
