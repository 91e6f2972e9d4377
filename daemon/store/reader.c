#include "daemon/store/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

_Static_assert(RESULTS_BLOCK == 1024, "the SQL here spells it out");

// Every query that gives entries has these columns, in this order.
enum column { ID, SESSION, KIND, SEQ, TIME, LABEL, SENT, CHECKSUM, DATA };
#define ENTRY "SELECT id, session, kind, seq, time, label, sent, checksum, data FROM journal"

bool reader_entry(struct database *reader, sqlite3_stmt *row, struct store_entry *entry)
{
    *entry = (struct store_entry){
        .id = sqlite3_column_int64(row, ID),
        .session = sqlite3_column_int64(row, SESSION),
        .kind = sqlite3_column_int(row, KIND),
        .seq = sqlite3_column_int64(row, SEQ),
        .time = sqlite3_column_double(row, TIME),
        .offset = sqlite3_column_int64(row, SENT),
    };
    const unsigned char *label = sqlite3_column_text(row, LABEL);
    snprintf(entry->label, sizeof entry->label, "%s", label ? (const char *)label : "");
    if (sqlite3_column_type(row, DATA) == SQLITE_INTEGER) {
        entry->data.size = sqlite3_column_int64(row, DATA);
    } else {
        entry->data.data = (char *)sqlite3_column_blob(row, DATA);
        entry->data.size = entry->data.data ? sqlite3_column_bytes(row, DATA) : 0;
    }
    if (sqlite3_errcode(reader->handle) == SQLITE_NOMEM)
        return database_fail(reader);
    // A listing has no kind, and gives a size in place of the data.
    bool has_data = entry->data.data || !entry->data.size;
    return (!entry->kind && !entry->id) ||
           (has_data && database_has_checksum(entry, sqlite3_column_int64(row, CHECKSUM))) ||
           database_entry_damaged(reader, "an entry fails its checksum");
}

static enum visit visit_rows(struct database *reader, sqlite3_stmt *rows, entry_visitor *visit,
                             void *context)
{
    enum database_step step;
    while ((step = database_step(reader, rows)) == DATABASE_ROW) {
        struct store_entry entry;
        enum visit next =
            reader_entry(reader, rows, &entry) ? visit(context, &entry) : VISIT_FAILED;
        if (next != VISIT_NEXT) {
            sqlite3_reset(rows);
            return next;
        }
    }
    return step == DATABASE_DONE ? VISIT_NEXT : VISIT_FAILED;
}

bool reader_sessions(struct database *reader, entry_visitor *visit, void *context)
{
    sqlite3_stmt *rows = database_query(
        reader, "SELECT 0, id, 0, 0, 0, name, 0, 0, 0 FROM sessions ORDER BY id", "");
    return visit_rows(reader, rows, visit, context) != VISIT_FAILED;
}

bool reader_tails(struct database *reader, entry_visitor *visit, void *context)
{
    sqlite3_stmt *rows =
        database_query(reader,
                       "SELECT 0, session, 0, 0, 0, '', journal.id, 0, 0 FROM journal NOT INDEXED"
                       " CROSS JOIN sessions ON sessions.id = session WHERE journal.id >= (SELECT "
                       "min(tail) FROM sessions)"
                       " AND journal.id >= tail AND kind NOT IN (48, 49)",
                       "");
    return visit_rows(reader, rows, visit, context) != VISIT_FAILED;
}

// Selects a session's entries within one run: ?1 is the run, ?2 the session and ?3 an id to pass.
#define IN_RUN " INDEXED BY entries WHERE " DATABASE_RUN " = ?1 AND session = ?2 AND id > ?3"

// Retention leaves most runs empty, so each step goes to the next that is not. The query may use
// `number` as ?4.
static bool visit_runs(struct database *reader, const char *query, int64_t session, int64_t after,
                       int64_t number, entry_visitor *visit, void *context)
{
    enum visit next = VISIT_NEXT;
    for (int64_t id = MAX(after, session); next == VISIT_NEXT;) {
        int64_t found;
        if (!database_number(reader, &found, "SELECT min(id) FROM journal WHERE id > ?", "i", id))
            return false;
        if (found <= id)
            return !found || database_damaged(reader, "its entries are out of order");
        int64_t run = found >> DATABASE_RUN_BITS;
        sqlite3_stmt *rows = database_query(reader, query, "iiii", run, session, after, number);
        next = visit_rows(reader, rows, visit, context);
        id = found | ((1 << DATABASE_RUN_BITS) - 1);
    }
    return next != VISIT_FAILED;
}

bool reader_entries(struct database *reader, int64_t session, int64_t after, entry_visitor *visit,
                    void *context)
{
    return visit_runs(reader, ENTRY IN_RUN " AND kind NOT IN (?4, 49) ORDER BY id", session, after,
                      ENTRY_RESULTS, visit, context);
}

// A block's summary comes right before the next block's results. This gives the id or the end of
// the last one that ends by ?2.
#define LAST_SUMMARY(what)                                                                         \
    "SELECT " what " FROM journal INDEXED BY summaries WHERE kind = 49 AND session = ?1"           \
    " AND sent = 0 AND seq <= ?2 - 1024 ORDER BY seq DESC LIMIT 1"

bool reader_results(struct database *reader, int64_t session, uint64_t from, entry_visitor *visit,
                    void *context)
{
    int64_t after;
    return database_number(reader, &after, LAST_SUMMARY("id"), "ii", session, (int64_t)from) &&
           visit_runs(reader, ENTRY IN_RUN " AND kind = 48 AND seq + sent > ?4 ORDER BY id",
                      session, after, (int64_t)from, visit, context);
}

static enum visit pass_results(void *context, const struct store_entry *entry)
{
    uint64_t *seq = context;
    *seq = MAX(*seq, entry->seq + entry->offset);
    return VISIT_NEXT;
}

bool reader_next_seq(struct database *reader, int64_t session, uint64_t *seq)
{
    int64_t summarised;
    if (!database_number(reader, &summarised, LAST_SUMMARY("seq + 1024"), "ii", session,
                         INT64_C(1) << 53))
        return false;
    *seq = MAX(*seq, (uint64_t)MAX(summarised, 0));
    return reader_results(reader, session, *seq, pass_results, seq);
}

bool reader_summary(struct database *reader, int64_t session, size_t level, uint64_t from,
                    entry_visitor *visit, void *context)
{
    sqlite3_stmt *row = database_query(reader,
                                       ENTRY " INDEXED BY summaries WHERE kind = 49 AND session = ?"
                                             " AND sent = ? AND seq >= ? ORDER BY seq LIMIT 1",
                                       "iii", session, (int64_t)level, (int64_t)from);
    return visit_rows(reader, row, visit, context) != VISIT_FAILED;
}

bool reader_events(struct database *reader, int64_t session, const struct event_range *range,
                   entry_visitor *visit, void *context)
{
    sqlite3_stmt *rows = database_query(
        reader,
        ENTRY " INDEXED BY events WHERE kind = 9 AND session = ? AND seq >= ? AND"
              " seq < ? AND time >= ? AND time < ? ORDER BY seq, sent",
        "iiidd", session, (int64_t)range->from, (int64_t)range->to, range->since, range->until);
    return visit_rows(reader, rows, visit, context) != VISIT_FAILED;
}

bool reader_latest(struct database *reader, int64_t session, entry_visitor *visit, void *context)
{
    int64_t tail;
    if (!database_number(reader, &tail, "SELECT tail FROM sessions WHERE id = ?", "i", session))
        return false;
    sqlite3_stmt *snapshot = database_query(
        reader, ENTRY " WHERE session = ?1 AND id = (SELECT snapshot FROM sessions WHERE id = ?1)",
        "i", session);
    return visit_rows(reader, snapshot, visit, context) != VISIT_FAILED &&
           (!tail || reader_entries(reader, session, tail - 1, visit, context));
}

bool reader_checkpoints(struct database *reader, int64_t session, const char *name,
                        entry_visitor *visit, void *context)
{
    sqlite3_stmt *rows =
        name ? database_query(reader,
                              "SELECT 0, session, ?, seq, time, name, 0, checksum, data"
                              " FROM checkpoints WHERE session = ? AND name = ?",
                              "iit", (int64_t)ENTRY_CHECKPOINT, session, name)
             : database_query(reader,
                              "SELECT 0, session, 0, seq, time, name, 0, 0, length(data)"
                              " FROM checkpoints WHERE session = ? ORDER BY rowid",
                              "i", session);
    return visit_rows(reader, rows, visit, context) != VISIT_FAILED;
}

static bool copy_to(struct database *reader, const char *path)
{
    struct database copy = {.error = reader->error};
    bool copied = sqlite3_open(path, &copy.handle) == SQLITE_OK &&
                  sqlite3_exec(copy.handle, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF",
                               NULL, NULL, NULL) == SQLITE_OK;
    sqlite3_backup *backup =
        copied ? sqlite3_backup_init(copy.handle, "main", reader->handle, "main") : NULL;
    copied = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;
    sqlite3_backup_finish(backup);
    if (!copied)
        database_fail(&copy);
    database_close(&copy);
    return copied;
}

int reader_backup(struct database *reader, const char *directory)
{
    // One name, so that a crash cannot leave copies to pile up.
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/backup.partial", directory);
    int descriptor = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (descriptor < 0) {
        error_record(reader->error, ERROR_STORAGE, NULL, "cannot write %s: %s", path,
                     strerror(errno));
        return -1;
    }
    bool copied = copy_to(reader, path);
    unlink(path);
    if (copied)
        return descriptor;
    close(descriptor);
    return -1;
}
