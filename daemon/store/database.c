#include "daemon/store/database.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { BUSY_MS = 5000 };

// Marks a checksum that covers the id and the time too, as those of format 1 do not.
static const int64_t WHOLE_CHECKSUM = INT64_C(1) << 32;

static const char *path_of(const struct database *database)
{
    const char *path = database->handle ? sqlite3_db_filename(database->handle, "main") : NULL;
    return path ? path : DATABASE_FILE;
}

bool database_damaged(struct database *database, const char *detail)
{
    return error_set(database->error, ERROR_STORAGE,
                     "%s is damaged (%s) and was left as it is; " DATABASE_CURE, path_of(database),
                     detail);
}

bool database_entry_damaged(struct database *database, const char *detail)
{
    return error_set(database->error, ERROR_STORAGE, "its part of %s is damaged (%s)",
                     path_of(database), detail);
}

bool database_full(struct database *database)
{
    database->is_full = true;
    return error_set(database->error, ERROR_STORAGE,
                     "the disk that holds %s is full; free some space, lower journal.bytes or "
                     "delete a session",
                     path_of(database));
}

// Writing to a file that has lost its name would succeed, and be gone at the next start.
bool database_is_in_place(struct database *database)
{
    int has_moved = 0;
    sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    return (!has_moved && access(sqlite3_filename_wal(path_of(database)), F_OK) == 0) ||
           error_set(database->error, ERROR_STORAGE,
                     "%s or its log was removed or replaced while in use; export the sessions "
                     "before narxd stops",
                     path_of(database));
}

bool database_fail(struct database *database)
{
    int code = sqlite3_errcode(database->handle) & 0xff;
    const char *cause = sqlite3_errmsg(database->handle);
    if (code == SQLITE_NOMEM)
        return error_no_memory(database->error);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return database_damaged(database, cause);
    int number = sqlite3_system_errno(database->handle);
    bool has_number = number && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);
    if (code == SQLITE_FULL || (has_number && number == ENOSPC))
        return database_full(database);
    return error_set(database->error, ERROR_STORAGE, "cannot use %s: %s", path_of(database),
                     has_number ? strerror(number) : cause);
}

bool database_execute(struct database *database, const char *sql)
{
    return sqlite3_exec(database->handle, sql, NULL, NULL, NULL) == SQLITE_OK ||
           database_fail(database);
}

bool database_open(struct database *database, const char *directory, enum database_mode mode,
                   struct error *error)
{
    *database = (struct database){.error = error};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" DATABASE_FILE, directory);
    int flags = mode == DATABASE_READ ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
    if (sqlite3_open_v2(path, &database->handle, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return database_fail(database);
    sqlite3_busy_timeout(database->handle, BUSY_MS);
    // Closing must not write to a database that has turned out to be damaged or too new.
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return mode == DATABASE_WRITE || database_execute(database, "BEGIN");
}

void database_close(struct database *database)
{
    for (size_t i = 0; i < DATABASE_STATEMENTS; i++)
        sqlite3_finalize(database->prepared[i].statement);
    sqlite3_close(database->handle);
}

static sqlite3_stmt *prepare(struct database *database, const char *sql)
{
    size_t i = 0;
    while (database->prepared[i].sql && database->prepared[i].sql != sql)
        i++;
    assert(i + 1 < DATABASE_STATEMENTS);
    database->prepared[i].sql = sql;
    sqlite3_stmt **statement = &database->prepared[i].statement;
    if (*statement)
        sqlite3_reset(*statement);
    else if (sqlite3_prepare_v2(database->handle, sql, -1, statement, NULL) != SQLITE_OK)
        database_fail(database);
    return *statement;
}

sqlite3_stmt *database_query(struct database *database, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = prepare(database, sql);
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; statement && types[i]; i++) {
        int status;
        if (types[i] == 'i') {
            status = sqlite3_bind_int64(statement, i + 1, va_arg(arguments, int64_t));
        } else if (types[i] == 'd') {
            status = sqlite3_bind_double(statement, i + 1, va_arg(arguments, double));
        } else if (types[i] == 't') {
            status = sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1,
                                       SQLITE_STATIC);
        } else {
            const msgpack_sbuffer *blob = va_arg(arguments, const msgpack_sbuffer *);
            status = sqlite3_bind_blob64(statement, i + 1, blob->size ? blob->data : "", blob->size,
                                         SQLITE_STATIC);
        }
        if (status != SQLITE_OK) {
            database_fail(database);
            statement = NULL;
        }
    }
    va_end(arguments);
    return statement;
}

enum database_step database_step(struct database *database, sqlite3_stmt *statement)
{
    if (!statement)
        return DATABASE_FAILED;
    int status = sqlite3_step(statement);
    if (status == SQLITE_ROW)
        return DATABASE_ROW;
    if (status != SQLITE_DONE)
        database_fail(database);
    sqlite3_reset(statement);
    return status == SQLITE_DONE ? DATABASE_DONE : DATABASE_FAILED;
}

bool database_finish(struct database *database, sqlite3_stmt *statement, int64_t *number)
{
    enum database_step step = database_step(database, statement);
    if (number)
        *number = step == DATABASE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    while (step == DATABASE_ROW)
        step = database_step(database, statement);
    return step == DATABASE_DONE;
}

static int64_t checksum(const struct store_entry *entry, bool is_whole)
{
    const uint64_t numbers[] = {entry->session, entry->kind, entry->seq, entry->offset};
    uLong sum = crc32_z(0, (const Bytef *)numbers, sizeof numbers);
    sum = crc32_z(sum, (const Bytef *)entry->label, strlen(entry->label));
    if (entry->data.size)
        sum = crc32_z(sum, (const Bytef *)entry->data.data, entry->data.size);
    if (!is_whole)
        return (int64_t)sum;
    sum = crc32_z(sum, (const Bytef *)&entry->id, sizeof entry->id);
    return (int64_t)crc32_z(sum, (const Bytef *)&entry->time, sizeof entry->time) | WHOLE_CHECKSUM;
}

int64_t database_checksum(const struct store_entry *entry)
{
    return checksum(entry, true);
}

bool database_has_checksum(const struct store_entry *entry, int64_t stored)
{
    return checksum(entry, stored & WHOLE_CHECKSUM) == stored;
}
