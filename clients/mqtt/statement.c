#include "clients/mqtt/statement.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clients/bridge/log.h"

const char *spool_describe_failure(sqlite3 *database)
{
    int code = sqlite3_errcode(database), number = sqlite3_system_errno(database);
    if (code == SQLITE_BUSY)
        return "another narxd-mqtt has it; give each its own client_id";
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return "it is damaged; move it away to start without the messages that it holds";
    bool has_number = number && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);
    return has_number ? strerror(number) : sqlite3_errmsg(database);
}

static _Noreturn void give_up(sqlite3 *database, const char *cause)
{
    log_message(NULL, "cannot use the spool %s: %s", sqlite3_db_filename(database, "main"), cause);
    _exit(EXIT_FAILURE);
}

static void require(sqlite3 *database, int status)
{
    if (status != SQLITE_OK)
        give_up(database, spool_describe_failure(database));
}

static sqlite3_stmt *prepare(struct spool *spool, const char *sql)
{
    size_t i = 0;
    while (spool->statements[i].sql && spool->statements[i].sql != sql)
        i++;
    assert(i + 1 < STATEMENT_LIMIT);
    spool->statements[i].sql = sql;
    sqlite3_stmt **prepared = &spool->statements[i].prepared;
    if (!*prepared)
        require(spool->database, sqlite3_prepare_v2(spool->database, sql, -1, prepared, NULL));
    return *prepared;
}

static sqlite3_stmt *bind_all(sqlite3_stmt *statement, const char *types, va_list values)
{
    for (int place = 1; *types; types++, place++) {
        int status;
        if (*types == 'i') {
            status = sqlite3_bind_int64(statement, place, va_arg(values, int64_t));
        } else if (*types == 't') {
            status = sqlite3_bind_text(statement, place, va_arg(values, char *), -1, SQLITE_STATIC);
        } else {
            const void *bytes = va_arg(values, void *);
            status =
                sqlite3_bind_blob64(statement, place, bytes, va_arg(values, size_t), SQLITE_STATIC);
        }
        require(sqlite3_db_handle(statement), status);
    }
    return statement;
}

sqlite3_stmt *spool_select(struct spool *spool, const char *sql, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    sqlite3_stmt *statement = bind_all(prepare(spool, sql), types, values);
    va_end(values);
    return statement;
}

bool spool_next_row(sqlite3_stmt *statement)
{
    if (sqlite3_step(statement) == SQLITE_ROW)
        return true;
    require(sqlite3_db_handle(statement), sqlite3_reset(statement));
    return false;
}

int64_t spool_run(struct spool *spool, const char *sql, const char *types, ...)
{
    va_list values;
    va_start(values, types);
    sqlite3_stmt *statement = bind_all(prepare(spool, sql), types, values);
    va_end(values);
    int64_t number = 0;
    while (spool_next_row(statement))
        number = sqlite3_column_int64(statement, 0);
    return number;
}

void spool_copy_column(sqlite3_stmt *statement, int column, msgpack_sbuffer *bytes)
{
    const char *data = sqlite3_column_blob(statement, column);
    msgpack_sbuffer_clear(bytes);
    if (data && msgpack_sbuffer_write(bytes, data, (size_t)sqlite3_column_bytes(statement, column)))
        give_up(sqlite3_db_handle(statement), "out of memory");
}
