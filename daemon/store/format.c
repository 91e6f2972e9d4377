#include "daemon/store/format.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { APPLICATION_ID = 0x4e415258 };

#define UNFINISHED_FILE "narxd.new"

// sessions.snapshot is the journal entry that a session starts from, and tail the first after it.
static const char first_format[] =
    "PRAGMA application_id = 0x4e415258;"
    "CREATE TABLE sessions (id INTEGER PRIMARY KEY, name TEXT NOT NULL,"
    "  snapshot INTEGER NOT NULL, snapshot_bytes INTEGER NOT NULL, tail INTEGER);"
    "CREATE TABLE journal (id INTEGER PRIMARY KEY, session INTEGER NOT NULL,"
    "  kind INTEGER NOT NULL, seq INTEGER NOT NULL, time REAL NOT NULL, label TEXT NOT NULL,"
    "  sent INTEGER NOT NULL, checksum INTEGER NOT NULL, data BLOB NOT NULL);"
    "CREATE INDEX entries ON journal (" DATABASE_RUN ", session);"
    "CREATE TABLE checkpoints (session INTEGER NOT NULL, name TEXT NOT NULL,"
    "  seq INTEGER NOT NULL, time REAL NOT NULL, checksum INTEGER NOT NULL, data BLOB NOT NULL,"
    "  UNIQUE (session, name));"
    "CREATE TABLE deleted (session INTEGER PRIMARY KEY);";

// `starts` is a second copy, against which a lost or changed row of `sessions` shows.
static const char second_format[] =
    "PRAGMA user_version = 2;"
    "DROP INDEX IF EXISTS snapshots;"
    "CREATE INDEX events ON journal (session, seq, sent, time) WHERE kind = 9;"
    "CREATE INDEX summaries ON journal (session, sent, seq) WHERE kind = 49;"
    "CREATE INDEX starts ON sessions (snapshot, tail);";

bool format_upgrade(struct database *database)
{
    return database_execute(database, second_format);
}

// It gets its name only once it is whole, so an empty database is never one of ours.
static bool create(const char *directory, const char *path, struct error *error)
{
    char unfinished[PATH_MAX + 16], log[PATH_MAX + 32];
    snprintf(unfinished, sizeof unfinished, "%s/" UNFINISHED_FILE, directory);
    snprintf(log, sizeof log, "%s-wal", path);
    if (access(log, F_OK) == 0)
        return error_set(error, ERROR_STORAGE,
                         "%s is gone, though its log is still there; " DATABASE_CURE, path);
    unlink(unfinished);
    struct database database = {.error = error};
    bool made =
        (sqlite3_open(unfinished, &database.handle) == SQLITE_OK || database_fail(&database)) &&
        database_execute(&database, "PRAGMA journal_mode = OFF; BEGIN") &&
        database_execute(&database, first_format) && format_upgrade(&database) &&
        database_execute(&database, "COMMIT");
    database_close(&database);
    return made && (rename(unfinished, path) == 0 ||
                    error_set(error, ERROR_STORAGE, "cannot make %s: %s", path, strerror(errno)));
}

static bool identify(struct database *database, const char *path, int64_t *format)
{
    int64_t application, tables;
    if (!database_number(database, &application, "PRAGMA application_id", "") ||
        !database_number(database, format, "PRAGMA user_version", "") ||
        !database_number(database, &tables, "SELECT count(*) FROM sqlite_master", ""))
        return false;
    if (!tables)
        return error_set(database->error, ERROR_STORAGE,
                         "%s is empty, so the sessions that it held are gone; " DATABASE_CURE,
                         path);
    if (application != APPLICATION_ID)
        return error_set(database->error, ERROR_STORAGE,
                         "%s is another program's database; choose another state directory", path);
    if (*format > FORMAT_NEWEST)
        return error_set(database->error, ERROR_STORAGE,
                         "%s has format %lld, from a newer narxd, and this one reads format %d; "
                         "upgrade narxd",
                         path, (long long)*format, FORMAT_NEWEST);
    return *format > 0 || database_damaged(database, "it has no format");
}

// For a pragma that reports a failure as its value.
static bool answers(struct database *database, const char *pragma, const char *wanted,
                    bool *is_wanted)
{
    sqlite3_stmt *statement = database_query(database, pragma, "");
    if (database_step(database, statement) != DATABASE_ROW)
        return false;
    const char *answer = (const char *)sqlite3_column_text(statement, 0);
    *is_wanted = answer && strcmp(answer, wanted) == 0;
    return database_finish(database, statement, NULL);
}

static bool prepare_for_writing(struct database *database, const char *path)
{
    bool is_whole, has_log;
    if (!answers(database, "PRAGMA integrity_check(sessions)", "ok", &is_whole))
        return false;
    if (!is_whole)
        return database_damaged(database, "its list of sessions fails its check");
    if (!answers(database, "PRAGMA journal_mode = WAL", "wal", &has_log))
        return false;
    if (!has_log)
        return error_set(database->error, ERROR_STORAGE,
                         "%s cannot have a write-ahead log; choose a state directory on a local "
                         "file system",
                         path);
    return database_execute(database,
                            "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
                            "PRAGMA temp_store = MEMORY;"
                            "PRAGMA journal_size_limit = 67108864;"
                            "SELECT count(*) FROM deleted;"); // a first read makes the log
}

bool format_open(struct database *database, const char *directory, int64_t *format,
                 struct error *error)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/" DATABASE_FILE, directory);
    *database = (struct database){.error = error};
    if (access(path, F_OK) != 0 && errno == ENOENT && !create(directory, path, error))
        return false;
    if (access(path, R_OK | W_OK) != 0)
        return error_set(error, ERROR_STORAGE, "cannot write to %s: %s", path, strerror(errno));
    return database_open(database, directory, DATABASE_WRITE, error) &&
           identify(database, path, format) && prepare_for_writing(database, path);
}
