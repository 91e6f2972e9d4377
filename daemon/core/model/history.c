#include "daemon/core/model/history.h"

#include <math.h>
#include <string.h>

// Rows slide back when the spare room is used up, at a cost of four row copies a sample.
static size_t capacity_for(size_t kept)
{
    return kept + kept / 4;
}

size_t history_bytes(size_t channels, size_t kept)
{
    return capacity_for(kept) * (channels + 1) * sizeof(double);
}

void history_init(struct history *history, size_t channels, size_t kept, struct arena *arena)
{
    *history =
        (struct history){.stride = channels + 1, .kept = kept, .capacity = capacity_for(kept)};
    history->rows = arena_doubles(arena, history->capacity * history->stride);
}

static void slide_back(struct history *history)
{
    size_t count = history_count(history);
    memmove(history->rows, history_back(history, count - 1),
            count * history->stride * sizeof(double));
    history->used = count;
}

double *history_add(struct history *history)
{
    if (history->used == history->capacity)
        slide_back(history);
    history->used++;
    history->total++;
    return history_back(history, 0);
}

void history_add_gap(struct history *history, size_t rows)
{
    for (; rows > 0; rows--) {
        double *row = history_add(history);
        for (size_t i = 0; i < history->stride; i++)
            row[i] = NAN;
    }
}

void history_remove(struct history *history, size_t back, size_t count)
{
    slide_back(history);
    double *newer = history_back(history, back - 1);
    memmove(newer - count * history->stride, newer, back * history->stride * sizeof(double));
    history->used -= count;
}

void history_clear(struct history *history)
{
    history->used = 0;
}

struct record history_latest(const struct history *history, size_t count)
{
    struct record all = {history->rows, history->used, history->stride};
    return record_tail(&all, count < history->kept ? count : history->kept);
}

void history_archive(struct history *history, const struct archive *archive)
{
    size_t count = history_count(history);
    archive_bounded(archive, "count", &count, history->kept);
    if (archive_loading(archive))
        history->used = count;
    archive_doubles(archive, "rows", history->rows + (history->used - count) * history->stride,
                    count * history->stride);
    ARCHIVE(archive, history, total);
    archive_require(archive, "total", history->total >= count);
}
