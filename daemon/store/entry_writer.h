// Writing entries into the database, inside the caller's transaction.
#pragma once

#include "daemon/store/results.h"
#include "daemon/store/retention.h"

// A zeroed one is ready, once it has a database and a sweeper.
struct entry_writer {
    struct database *database;
    struct sweeper *sweeper;
    msgpack_sbuffer packed;
    struct extremes extremes;
    msgpack_sbuffer summaries; // entries that wait to be worked out
};

void entry_writer_free(struct entry_writer *writer);

// A summary is only queued: thousands of sessions can complete a block in one commit.
bool entry_write(struct entry_writer *writer, const struct store_entry *entry);
// Writes queued summaries, oldest first, until the steady clock reaches `until_s`.
bool entry_summarise(struct entry_writer *writer, double until_s);

static inline bool entry_has_summaries(const struct entry_writer *writer)
{
    return writer->summaries.size > 0;
}
