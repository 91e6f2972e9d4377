#include "daemon/store/retention.h"

#include <sys/param.h>

#include "daemon/store/database.h"
#include "proto/base/now.h"

enum { STEP_ENTRIES = 4096, STEP_BYTES = 16 << 20, STEP_RUNS = 256, ENTRY_OVERHEAD = 80 };

static const double MEASURE_EVERY_S = 0.25;

void sweeper_unpin(struct sweeper *sweeper, int64_t id)
{
    sweeper->swept = MIN(sweeper->swept, id - 1);
}

static bool measure(struct sweeper *sweeper, struct database *database, int64_t limit)
{
    int64_t pages, free_pages, page_size, models = 0;
    if (!database_number(database, &pages, "PRAGMA page_count", "") ||
        !database_number(database, &free_pages, "PRAGMA freelist_count", "") ||
        !database_number(database, &page_size, "PRAGMA page_size", ""))
        return false;
    int64_t used = (pages - free_pages) * page_size;
    if (used > limit && !database_number(database, &models,
                                         "SELECT (SELECT total(snapshot_bytes) FROM sessions) +"
                                         " (SELECT total(length(data)) FROM checkpoints)",
                                         ""))
        return false;
    sweeper->excess_bytes = used - models - limit;
    return true;
}

// What an upgrade adds comes after a session's snapshot, but is no part of its tail.
#define IS_PINNED "(journal.id = snapshot OR journal.id >= tail)"

static bool trim(struct sweeper *sweeper, struct database *database, double oldest_s)
{
    sqlite3_stmt *entries = database_query(
        database,
        "SELECT journal.id, time, length(data), " IS_PINNED " FROM journal"
        " LEFT JOIN sessions ON sessions.id = session WHERE journal.id > ? ORDER BY journal.id",
        "i", sweeper->swept);
    int64_t start = sweeper->swept, bytes = 0;
    enum database_step step;
    for (int count = 0; (step = database_step(database, entries)) == DATABASE_ROW; count++) {
        if (sweeper->excess_bytes <= bytes && sqlite3_column_double(entries, 1) >= oldest_s)
            break;
        if (count == STEP_ENTRIES || bytes >= STEP_BYTES) {
            sweeper->has_more = true;
            break;
        }
        sweeper->swept = sqlite3_column_int64(entries, 0);
        if (!sqlite3_column_int(entries, 3))
            bytes += sqlite3_column_int64(entries, 2) + ENTRY_OVERHEAD;
    }
    sqlite3_reset(entries);
    sweeper->excess_bytes -= bytes;
    return step != DATABASE_FAILED &&
           (!bytes ||
            database_run(database,
                         "DELETE FROM journal WHERE id > ? AND id <= ? AND NOT EXISTS"
                         " (SELECT 1 FROM sessions WHERE sessions.id = session AND " IS_PINNED ")",
                         "ii", start, sweeper->swept));
}

// A session's id is below those of all its entries. A flipped bit must not doom a live one.
static bool purge(struct sweeper *sweeper, struct database *database)
{
    int64_t last;
    if (!sweeper->purged_session) {
        if (!database_number(
                database, &sweeper->purged_session,
                "SELECT min(session) FROM deleted WHERE session NOT IN (SELECT id FROM sessions)",
                ""))
            return false;
        sweeper->purged_run = sweeper->purged_session >> DATABASE_RUN_BITS;
    }
    if (!sweeper->purged_session)
        return true;
    sweeper->has_more = true;
    if (!database_number(database, &last, "SELECT max(id) FROM journal", ""))
        return false;
    for (int i = 0; i < STEP_RUNS; i++, sweeper->purged_run++) {
        int64_t session = sweeper->purged_session;
        if (sweeper->purged_run > last >> DATABASE_RUN_BITS) {
            sweeper->purged_session = 0;
            return database_run(database, "DELETE FROM deleted WHERE session = ?", "i", session);
        }
        if (!database_run(database,
                          "DELETE FROM journal WHERE id IN (SELECT id FROM journal"
                          " WHERE " DATABASE_RUN " = ? AND session = ? LIMIT 64)",
                          "ii", sweeper->purged_run, session))
            return false;
        if (sqlite3_changes(database->handle))
            break;
    }
    return true;
}

bool sweeper_step(struct sweeper *sweeper, struct database *database, struct retention retention)
{
    double now_s = now_steady_s();
    bool due = now_s > sweeper->measured_s + MEASURE_EVERY_S;
    if (!due && !sweeper->has_more)
        return true;
    sweeper->has_more = false;
    if (due)
        sweeper->measured_s = now_s;
    return (!due || measure(sweeper, database, retention.bytes)) &&
           trim(sweeper, database, retention.oldest_s) && purge(sweeper, database);
}
