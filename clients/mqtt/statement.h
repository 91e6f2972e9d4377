// Inside the spool: running statements, each prepared once. One that fails ends the process.
#pragma once

#include <msgpack.h>
#include <pthread.h>
#include <sqlite3.h>

#include "proto/rpc/token.h"

enum { STATEMENT_LIMIT = 40 };

struct spool {
    sqlite3 *database;
    pthread_mutex_t lock;
    struct {
        const char *sql;
        sqlite3_stmt *prepared;
    } statements[STATEMENT_LIMIT];
    char producer[TOKEN_MADE_SIZE];
    uint64_t clock_shift_ms;
    msgpack_sbuffer loaded;
};

// `sql` is a literal. `types` has a letter for each parameter: i for an int64_t, t for a text, and
// b for a pointer and a size_t. The values must last until the statement has no more rows.
sqlite3_stmt *spool_select(struct spool *spool, const char *sql, const char *types, ...);
bool spool_next_row(sqlite3_stmt *statement);
// Runs a statement to its end. Returns the first column of its last row, or 0.
int64_t spool_run(struct spool *spool, const char *sql, const char *types, ...);
// Replaces the bytes with a copy of a column.
void spool_copy_column(sqlite3_stmt *statement, int column, msgpack_sbuffer *bytes);

// Why the database's last call failed, with the cure if there is one.
const char *spool_describe_failure(sqlite3 *database);
