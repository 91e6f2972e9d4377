// Reading what is stored, from any thread, through a database opened with DATABASE_READ.
//
// A reader sees the database as it was at its first read. Every entry's checksum is verified.
#pragma once

#include "daemon/store/database.h"

enum visit { VISIT_FAILED, VISIT_STOP, VISIT_NEXT };

// The entry is valid during the call, and its data may be unaligned. A visitor that fails fills
// in the reader's error.
typedef enum visit entry_visitor(void *context, const struct store_entry *entry);

enum { READER_COLUMNS = 9 };

// Reads and verifies a row that starts with the columns of the table `journal`.
bool reader_entry(struct database *reader, sqlite3_stmt *row, struct store_entry *entry);

// Visits each session in order of id, as an entry with `session` and `label` alone.
bool reader_sessions(struct database *reader, entry_visitor *visit, void *context);

// Visits every entry that reader_latest should give after a snapshot, with its `session`, and its
// id as `offset`. It uses no index, so that the two check each other.
bool reader_tails(struct database *reader, entry_visitor *visit, void *context);

// Visits a session's latest snapshot, then the entries after it.
bool reader_latest(struct database *reader, int64_t session, entry_visitor *visit, void *context);

// Visits the entries whose id is above `after`, without results and their summaries.
bool reader_entries(struct database *reader, int64_t session, int64_t after, entry_visitor *visit,
                    void *context);

// Visits the entries that hold results from `from` on.
bool reader_results(struct database *reader, int64_t session, uint64_t from, entry_visitor *visit,
                    void *context);
// Raises `seq` past the session's last stored result.
bool reader_next_seq(struct database *reader, int64_t session, uint64_t *seq);
// Visits the first summary of this level that starts at `from` or later.
bool reader_summary(struct database *reader, int64_t session, size_t level, uint64_t from,
                    entry_visitor *visit, void *context);

// Neither end includes its upper bound.
struct event_range {
    uint64_t from, to;
    double since, until;
};

bool reader_events(struct database *reader, int64_t session, const struct event_range *range,
                   entry_visitor *visit, void *context);

// Visits the checkpoint called `name`. With NULL it visits all, oldest first, with `data.size` but
// no bytes.
bool reader_checkpoints(struct database *reader, int64_t session, const char *name,
                        entry_visitor *visit, void *context);

// Copies the database into a file with no name in `directory`. Returns its descriptor, or -1.
int reader_backup(struct database *reader, const char *directory);
