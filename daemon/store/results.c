#include "daemon/store/results.h"

#include <math.h>

#include "proto/rpc/result.h"

enum { FIND_BUCKETS = 128 };

// Part of an entry: `count` buckets of `step` results each. Column c starts at c * stride.
struct piece {
    const double *low, *high;
    size_t count, stride;
    uint64_t seq, step;
};

struct scan {
    struct database *reader;
    struct result_range left; // what the present visit has still to cover
    msgpack_sbuffer unpacked;
    enum visit (*take)(struct scan *scan, const struct piece *piece);
    void *target;
    size_t most;
    uint64_t taken_from; // of the latest piece
};

static uint64_t round_down(uint64_t seq, uint64_t step)
{
    return seq / step * step;
}

static uint64_t bucket_span(size_t level)
{
    return summary_span(level) / SUMMARY_BUCKETS;
}

// Returns NULL on failure.
static double *unpack(struct scan *scan, const struct store_entry *entry, size_t rows)
{
    size_t width = scan->left.width;
    size_t columns = entry->kind == ENTRY_SUMMARY ? 2 * (width + 1) : width;
    double *values = buffer_resize(&scan->unpacked, (columns + 1) * RESULTS_BLOCK * sizeof *values);
    if (!values) {
        (void)error_no_memory(scan->reader->error);
    } else if (rows > RESULTS_BLOCK || !columns_unpack(&entry->data, rows, columns, values)) {
        database_entry_damaged(scan->reader, "stored results do not fit their session");
        return NULL;
    }
    return values;
}

static enum visit visit_entry(void *context, const struct store_entry *entry)
{
    struct scan *scan = context;
    bool is_summary = entry->kind == ENTRY_SUMMARY;
    size_t rows = is_summary ? SUMMARY_BUCKETS : entry->offset, width = scan->left.width;
    uint64_t step = is_summary ? bucket_span(entry->offset) : 1;
    uint64_t from = MAX(scan->left.from, entry->seq);
    uint64_t to = MIN(scan->left.to, entry->seq + rows * step);
    if (from >= to)
        return from >= scan->left.to ? VISIT_STOP : VISIT_NEXT;
    double *values = unpack(scan, entry, rows);
    if (!values)
        return VISIT_FAILED;
    for (size_t row = 0; !is_summary && row < rows; row++)
        values[width * rows + row] = entry->time;
    values += (from - entry->seq) / step;
    struct piece piece = {
        values, values + is_summary * (width + 1) * rows, (to - from) / step, rows, from, step};
    scan->taken_from = from;
    scan->left.from = to;
    enum visit next = scan->take(scan, &piece);
    return next == VISIT_NEXT && to == scan->left.to ? VISIT_STOP : next;
}

static bool scan_results(struct scan *scan, uint64_t from, uint64_t to)
{
    scan->left.from = from;
    scan->left.to = to;
    return from >= to || reader_results(scan->reader, scan->left.session, from, visit_entry, scan);
}

// Covers what it can with the lowest `levels` levels of summaries, the coarsest first.
static bool scan_summaries(struct scan *scan, size_t levels, uint64_t from, uint64_t to)
{
    if (!levels || from >= to)
        return scan_results(scan, from, to);
    size_t level = levels - 1;
    uint64_t step = bucket_span(level), end = round_down(to, step);
    for (uint64_t start; (start = round_down(from + step - 1, step)) < end;) {
        scan->left.from = start;
        scan->left.to = end;
        if (!reader_summary(scan->reader, scan->left.session, level,
                            round_down(start, summary_span(level)), visit_entry, scan))
            return false;
        uint64_t reached = scan->left.from;
        if (reached == start)
            break;
        if (!scan_summaries(scan, level, from, scan->taken_from))
            return false;
        from = reached;
    }
    return scan_summaries(scan, level, from, to);
}

static bool run_scan(struct scan *scan, size_t levels)
{
    bool read = scan_summaries(scan, levels, scan->left.from, scan->left.to);
    msgpack_sbuffer_destroy(&scan->unpacked);
    return read;
}

void result_rows_free(struct result_rows *rows)
{
    msgpack_sbuffer_destroy(&rows->values);
    msgpack_sbuffer_destroy(&rows->times);
}

// Column c starts at columns[c * stride], and the times are the last.
static bool add_rows(struct result_rows *rows, const double *columns, size_t stride, size_t width,
                     size_t count)
{
    size_t total = rows->count + count;
    double *values = buffer_resize(&rows->values, total * width * sizeof *values);
    double *times = buffer_resize(&rows->times, total * sizeof *times);
    if (!values || !times)
        return false;
    for (size_t row = 0; row < count; row++, rows->count++) {
        for (size_t column = 0; column < width; column++)
            values[rows->count * width + column] = columns[column * stride + row];
        times[rows->count] = columns[width * stride + row];
    }
    return true;
}

static enum visit take_rows(struct scan *scan, const struct piece *piece)
{
    size_t count = MIN(piece->count, scan->most);
    if (!add_rows(scan->target, piece->low, piece->stride, scan->left.width, count)) {
        (void)error_no_memory(scan->reader->error);
        return VISIT_FAILED;
    }
    scan->most -= count;
    return scan->most ? VISIT_NEXT : VISIT_STOP;
}

bool results_read(struct database *reader, const struct result_range *range, size_t most,
                  struct result_rows *rows)
{
    return run_scan(&(struct scan){reader, *range, .take = take_rows, rows, most}, 0);
}

bool results_skip_missing(struct database *reader, struct result_range *range)
{
    struct result_rows first = {0};
    bool read = results_read(reader, range, 1, &first);
    range->from = first.count ? (uint64_t)((double *)first.values.data)[RESULT_SEQ] : range->to;
    result_rows_free(&first);
    return read;
}

static double combine_flags(double flags, double more)
{
    if (!(more >= 0 && more <= UINT32_MAX))
        return flags;
    return (uint32_t)(flags > 0 ? flags : 0) | (uint32_t)more;
}

// The comparisons are false for NaN, which is so left out.
static enum visit take_extremes(struct scan *scan, const struct piece *piece)
{
    const struct extremes *extremes = scan->target;
    size_t per_bucket = extremes->step / piece->step, buckets = extremes->buckets;
    size_t offset = (piece->seq - extremes->first) / piece->step;
    for (size_t column = 0; column < extremes->columns; column++) {
        const double *low = piece->low + column * piece->stride;
        const double *high = piece->high + column * piece->stride;
        double *least = (double *)extremes->values.data + column * buckets;
        double *greatest = least + extremes->columns * buckets;
        for (size_t i = 0, bucket = offset / per_bucket; i < piece->count; bucket++) {
            size_t end = MIN((bucket + 1) * per_bucket - offset, piece->count);
            double lowest = least[bucket], highest = greatest[bucket];
            for (; column == RESULT_FLAGS && i < end; i++) {
                lowest = low[i] < lowest ? low[i] : lowest;
                highest = high[i] == highest ? highest : combine_flags(highest, high[i]);
            }
            for (; i < end; i++) {
                lowest = low[i] < lowest ? low[i] : lowest;
                highest = high[i] > highest ? high[i] : highest;
            }
            least[bucket] = lowest;
            greatest[bucket] = highest;
        }
    }
    return VISIT_NEXT;
}

bool results_reduce(struct database *reader, const struct result_range *range, size_t most_buckets,
                    struct extremes *extremes)
{
    uint64_t step = 1, last = range->to - 1;
    while (last / step - range->from / step >= most_buckets)
        step *= 2;
    *extremes =
        (struct extremes){round_down(range->from, step), step, last / step - range->from / step + 1,
                          range->width + 1, extremes->values};
    size_t cells = extremes->buckets * extremes->columns, levels = 0;
    double *values = buffer_resize(&extremes->values, 2 * cells * sizeof *values);
    if (!values)
        return error_no_memory(reader->error);
    for (size_t i = 0; i < cells; i++) {
        values[i] = INFINITY;
        values[cells + i] = -INFINITY;
    }
    while (levels < SUMMARY_LEVELS && bucket_span(levels) <= step)
        levels++;
    return run_scan(&(struct scan){reader, *range, .take = take_extremes, extremes}, levels);
}

bool extremes_to_rows(const struct extremes *extremes, struct result_rows *low,
                      struct result_rows *high)
{
    size_t buckets = extremes->buckets, cells = buckets * extremes->columns;
    double *least = (double *)extremes->values.data, *greatest = least + cells;
    for (size_t i = 0; i < cells; i++)
        if (least[i] > greatest[i])
            least[i] = greatest[i] = NAN;
    for (size_t first = 0, end; first < buckets; first = end + 1) {
        for (end = first; end < buckets && !isnan(least[RESULT_SEQ * buckets + end]);)
            end++;
        if (!add_rows(low, least + first, buckets, extremes->columns - 1, end - first) ||
            !add_rows(high, greatest + first, buckets, extremes->columns - 1, end - first))
            return false;
    }
    return true;
}

// Each round narrows the range to the last bucket that holds such a result.
bool results_find(struct database *reader, const struct result_range *range, size_t column,
                  double value, uint64_t *seq)
{
    struct result_range left = *range;
    struct extremes extremes = {0};
    bool read = true;
    while (left.from < left.to && (read = results_reduce(reader, &left, FIND_BUCKETS, &extremes))) {
        const double *least = (double *)extremes.values.data + column * extremes.buckets;
        size_t count = extremes.buckets;
        while (count && !(least[count - 1] < value))
            count--;
        uint64_t end = extremes.first + count * extremes.step;
        left.to = count ? MIN(end, left.to) : left.from;
        if (!count || extremes.step == 1)
            break;
        left.from = MAX(end - extremes.step, left.from);
    }
    *seq = MAX(left.to, range->from);
    msgpack_sbuffer_destroy(&extremes.values);
    return read;
}
