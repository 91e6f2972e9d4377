#include "daemon/store/audit.h"

#include <fcntl.h>
#include <unistd.h>

#include "daemon/store/reader.h"
#include "proto/base/now.h"

#define MARK_FILE "narxd.mark"

enum { STEP_ROWS = 2048, STEP_BYTES = 2 << 20 };
enum { POSITION = READER_COLUMNS, IS_INDEXED };

static const double STEP_EVERY_S = 0.25, PASS_EVERY_S = 86400;

// Each gives an entry's columns, then the two above. An index must lead to the row and not only
// hold its key: damage can make those differ.
// clang-format off
static const char *const tables[] = {
    "SELECT id, session, kind, seq, time, label, sent, checksum, data, id,"
    " id = (SELECT id FROM journal INDEXED BY entries WHERE " DATABASE_RUN " = e." DATABASE_RUN
    "  AND session = e.session AND id >= e.id)"
    " AND id = CASE kind"
    "  WHEN 9 THEN (SELECT id FROM journal INDEXED BY events WHERE kind = 9"
    "   AND session = e.session AND seq = e.seq AND sent = e.sent AND time = e.time AND id >= e.id)"
    "  WHEN 49 THEN (SELECT id FROM journal INDEXED BY summaries WHERE kind = 49"
    "   AND session = e.session AND sent = e.sent AND seq = e.seq AND id >= e.id)"
    "  ELSE id END"
    " FROM journal AS e WHERE id > ? ORDER BY id",

    "SELECT 0, session, 6, seq, time, name, 0, checksum, data, rowid,"
    " rowid = (SELECT rowid FROM checkpoints INDEXED BY sqlite_autoindex_checkpoints_1"
    "  WHERE session = c.session AND name = c.name)"
    " FROM checkpoints AS c WHERE rowid > ? ORDER BY rowid",
};
// clang-format on

static void report(struct audit *audit, const struct database *database, int64_t session)
{
    if (database->error->code != ERROR_STORAGE)
        return;
    audit->findings.damaged++;
    audit->findings.session = session;
    audit->findings.error = *database->error;
}

void audit_open(struct audit *audit, struct database *database, int directory)
{
    int file = openat(directory, MARK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    audit->mark = MAX(file, 0);
    int64_t noted, last;
    if (audit->mark && pread(file, &noted, sizeof noted, 0) == sizeof noted &&
        database_number(database, &last, "SELECT max(id) FROM journal", "") && last < noted) {
        error_record(database->error, ERROR_STORAGE, NULL,
                     "entries that were durable are gone: " DATABASE_FILE
                     "-wal was damaged or removed, or " DATABASE_FILE " was replaced");
        report(audit, database, 0);
    }
}

void audit_close(struct audit *audit, int directory)
{
    if (!audit->mark)
        return;
    close(audit->mark);
    if (faccessat(directory, DATABASE_FILE "-wal", F_OK, 0) != 0)
        unlinkat(directory, MARK_FILE, 0);
}

// The note may lag, and so needs no sync, but must never name an entry that is then deleted.
void audit_note(struct audit *audit, const struct store_entry *batch, bool is_committed)
{
    int64_t last = 0;
    bool deletes = false;
    for (; batch; batch = batch->next) {
        deletes |= batch->kind == ENTRY_DELETE;
        last = batch->kind <= ENTRY_HOLE ? batch->id : last;
    }
    if (audit->mark && deletes && !is_committed && ftruncate(audit->mark, 0) == 0)
        fsync(audit->mark);
    if (audit->mark && !deletes && is_committed && last)
        (void)!pwrite(audit->mark, &last, sizeof last, 0);
}

// Returns whether the table has more.
static bool check_rows(struct audit *audit, struct database *database)
{
    sqlite3_stmt *rows = database_query(database, tables[audit->table], "i", audit->position);
    enum database_step step = DATABASE_ROW;
    size_t bytes = 0;
    for (size_t count = 0; count < STEP_ROWS && bytes < STEP_BYTES &&
                           (step = database_step(database, rows)) == DATABASE_ROW;
         count++) {
        struct store_entry entry;
        audit->position = MAX(audit->position + 1, sqlite3_column_int64(rows, POSITION));
        if (!reader_entry(database, rows, &entry) ||
            !(sqlite3_column_int(rows, IS_INDEXED) ||
              database_entry_damaged(database, "an entry is missing from an index")))
            report(audit, database, entry.session);
        bytes += entry.data.size;
    }
    sqlite3_reset(rows);
    if (step == DATABASE_FAILED)
        report(audit, database, 0);
    return step == DATABASE_ROW;
}

void audit_step(struct audit *audit, struct database *database)
{
    if (now_steady_s() < audit->due_s)
        return;
    audit->due_s = now_steady_s() + STEP_EVERY_S;
    while (!check_rows(audit, database)) {
        audit->position = 0;
        if (++audit->table < sizeof tables / sizeof *tables)
            continue;
        audit->table = 0;
        audit->due_s += PASS_EVERY_S;
        audit->findings.passes++;
        return;
    }
}
