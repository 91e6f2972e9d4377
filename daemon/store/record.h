// One entry on its way to the database or back from it.
#pragma once

#include <msgpack.h>
#include <stdbool.h>
#include <stdint.h>

// The journal stores these numbers, so they never change.
enum record_kind {
    RECORD_SAMPLES = 1,  // rows of little-endian doubles; `label` is their producer
    RECORD_COMMAND = 2,  // a map of parameters; `label` is the verb
    RECORD_SNAPSHOT = 3, // the session as the entries before it left it; `label` is its name
    RECORD_ROLLBACK = 4, // a snapshot that replaces the session
    RECORD_HOLE = 5,     // a snapshot that follows lost entries
    // The rest are not kept in the journal.
    RECORD_CHECKPOINT, // a snapshot named `label`, or no data to remove it
    RECORD_DELETE,
};

enum { RECORD_LABEL_SIZE = 129 };

struct store_record {
    struct store_record *next;
    void *owner;
    int64_t id; // rises across all sessions
    int64_t session;
    enum record_kind kind;
    bool starts_tail; // the first since its session's latest snapshot
    uint64_t seq;     // of the session's next result, before the entry takes effect
    uint64_t offset;  // how many samples the producer has sent, these included
    double time;      // Unix seconds
    char label[RECORD_LABEL_SIZE];
    msgpack_sbuffer data;
};

static inline bool record_is_snapshot(const struct store_record *record)
{
    return record->kind >= RECORD_SNAPSHOT && record->kind <= RECORD_HOLE;
}
