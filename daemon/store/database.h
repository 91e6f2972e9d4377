// The SQLite file: a connection to it, and its failures in plain words.
#pragma once

#include <sqlite3.h>

#include "daemon/store/entry.h"
#include "proto/base/error.h"

#define DATABASE_FILE "narxd.db"
#define DATABASE_CURE "restore a backup, or move the state directory away to start afresh"

// The journal is indexed by session within runs of this many ids, as a power of two. An index by
// session alone would make each commit rewrite one page for every busy session.
#define DATABASE_RUN_BITS 12
#define DATABASE_RUN "id >> 12"

enum { DATABASE_STATEMENTS = 48 };

struct database {
    sqlite3 *handle;
    struct error *error; // where failures go
    bool is_full;        // set by a failure for want of room
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } prepared[DATABASE_STATEMENTS];
};

enum database_mode { DATABASE_READ, DATABASE_WRITE };

// Close it whether or not this succeeds.
bool database_open(struct database *database, const char *directory, enum database_mode mode,
                   struct error *error);
void database_close(struct database *database);

// For one that is open for writing.
bool database_is_in_place(struct database *database);

// For statements that run once.
bool database_execute(struct database *database, const char *sql);

// Prepares `sql`, a literal, once, and binds one argument for each letter of `types`: i int64_t,
// d double, t text, b const msgpack_sbuffer *. Returns NULL on failure.
sqlite3_stmt *database_query(struct database *database, const char *sql, const char *types, ...);

enum database_step { DATABASE_FAILED, DATABASE_DONE, DATABASE_ROW };

// Each takes NULL as a failure.
enum database_step database_step(struct database *database, sqlite3_stmt *statement);
// Runs a statement to its end. `number`, unless NULL, gets the first value, or 0 if there is none.
bool database_finish(struct database *database, sqlite3_stmt *statement, int64_t *number);

#define database_run(database, ...)                                                                \
    database_finish(database, database_query(database, __VA_ARGS__), NULL)
#define database_number(database, number, ...)                                                     \
    database_finish(database, database_query(database, __VA_ARGS__), number)

// Each returns false. The last is for damage that stays with one session.
bool database_fail(struct database *database);
bool database_full(struct database *database);
bool database_damaged(struct database *database, const char *detail);
bool database_entry_damaged(struct database *database, const char *detail);

int64_t database_checksum(const struct store_entry *entry);
bool database_has_checksum(const struct store_entry *entry, int64_t stored);
