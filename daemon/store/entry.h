// One entry on its way to the database or back from it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/store/buffer.h"

// The journal stores these numbers, so they never change. SQL spells some of them out.
enum entry_kind {
    ENTRY_SAMPLES = 1,  // rows of little-endian doubles; `label` is their producer
    ENTRY_COMMAND = 2,  // a map of parameters; `label` is its name
    ENTRY_SNAPSHOT = 3, // the session as the entries before it left it; `label` is its name
    ENTRY_ROLLBACK = 4, // a snapshot that replaces the session
    ENTRY_HOLE = 5,     // a snapshot that follows lost entries
    ENTRY_EVENT = 9,    // a map
    ENTRY_RELEASE = 10, // the writer has finished, so the quiet that follows is no silence
    // Recovery skips these two, so no single flipped bit may turn another kind into them.
    ENTRY_RESULTS = 48, // consecutive results within one block (results.h)
    ENTRY_SUMMARY = 49, // the extremes of a block, which the store works out itself
    // The rest are not kept in the journal.
    ENTRY_CHECKPOINT = 6, // a snapshot named `label`, or no data to remove it
    ENTRY_DELETE = 7,
};

enum { RESULTS_BLOCK = 1024 }; // see results.h

// SQLite holds no larger value.
enum { ENTRY_LABEL_SIZE = 129, ENTRY_MOST_BYTES = 999000000 };

struct store_entry {
    struct store_entry *next;
    void *owner;
    int64_t id; // rises across all sessions
    int64_t session;
    enum entry_kind kind;
    bool starts_tail; // the first since its session's latest snapshot
    // Of the session's next result, before the entry takes effect. For results, a summary or an
    // event, the first result concerned.
    uint64_t seq;
    // For samples, how many their producer has sent, these included. For results, how many there
    // are. For a summary its level, and for an event its index.
    uint64_t offset;
    size_t width; // of a result, when results or a summary are written
    double time;  // Unix seconds
    char label[ENTRY_LABEL_SIZE];
    msgpack_sbuffer data; // results are written as rows, and read back as packed columns
};

static inline bool entry_is_snapshot(enum entry_kind kind)
{
    return kind >= ENTRY_SNAPSHOT && kind <= ENTRY_HOLE;
}

// Whether recovery reads it on top of the latest snapshot.
static inline bool entry_is_in_tail(enum entry_kind kind)
{
    return kind <= ENTRY_COMMAND || kind == ENTRY_EVENT || kind == ENTRY_RELEASE;
}
