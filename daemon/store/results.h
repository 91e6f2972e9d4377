// Reading stored results, at a cost that follows the size of the answer.
//
// Results are stored in blocks. Once a block is complete, a summary holds the least and greatest of
// each column for each of its 64 buckets. Four summaries make one of the next level. Summaries only
// save time: where one is missing, the level below is read in its place.
//
// Here a result has one column more, after its own: the time at which it was made.
#pragma once

#include "daemon/store/columns.h"
#include "daemon/store/reader.h"

enum { SUMMARY_BUCKETS = 64, SUMMARY_LEVELS = 14 };

// How many results a summary of this level covers.
static inline uint64_t summary_span(size_t level)
{
    return (uint64_t)RESULTS_BLOCK << 2 * level;
}

// How many of `count` results from `seq` on lie in the first one's block.
static inline size_t results_in_block(uint64_t seq, size_t count)
{
    return MIN(count, RESULTS_BLOCK - seq % RESULTS_BLOCK);
}

// Whether the results before `end` complete a summary of this level.
static inline bool summary_is_due(size_t level, uint64_t end)
{
    return level < SUMMARY_LEVELS && end % summary_span(level) == 0;
}

// Those of a session's results that are held, from `from` up to but without `to`.
struct result_range {
    int64_t session;
    size_t width;
    uint64_t from, to;
};

// A zeroed one is empty.
struct result_rows {
    msgpack_sbuffer values, times;
    size_t count;
};

void result_rows_free(struct result_rows *rows);

// Adds the first `most` results.
bool results_read(struct database *reader, const struct result_range *range, size_t most,
                  struct result_rows *rows);

// Moves `from` up to the first result that is held, or else to `to`.
bool results_skip_missing(struct database *reader, struct result_range *range);

// The extremes of each `step` results, starting at multiples of `step`. A zeroed one is empty.
struct extremes {
    uint64_t first, step; // a power of two
    size_t buckets, columns;
    // Each column's least for every bucket, then the same for the greatest. With no value they are
    // infinities the wrong way round. The greatest flags are those of any result.
    msgpack_sbuffer values;
};

// Uses the finest step that needs at most `most_buckets`, which is 2 or more. The range must not be
// empty.
bool results_reduce(struct database *reader, const struct result_range *range, size_t most_buckets,
                    struct extremes *extremes);
// Adds a row to each for every bucket that holds a result. False if memory ran out.
bool extremes_to_rows(const struct extremes *extremes, struct result_rows *low,
                      struct result_rows *high);

// `seq` gets the one after the last result whose `column` is below `value`, or else `from`.
bool results_find(struct database *reader, const struct result_range *range, size_t column,
                  double value, uint64_t *seq);
