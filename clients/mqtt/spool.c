#include "clients/mqtt/spool.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clients/mqtt/statement.h"
#include "proto/base/directory.h"
#include "proto/base/now.h"

enum { FORMAT = 1, LOCK_WAIT_MS = 1000 };

// A commit has reached the disk when it returns. The lock is held until the file is closed.
static const char preamble[] = "PRAGMA locking_mode = EXCLUSIVE;"
                               "PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = FULL;"
                               "PRAGMA secure_delete = OFF;"
                               "PRAGMA temp_store = MEMORY;"
                               "CREATE TEMP TABLE opened (queue);"
                               "BEGIN IMMEDIATE;";

// A message with no payload is a gap. queues.topic is NULL while the settings lack the session.
static const char schema[] =
    "PRAGMA user_version = 1;"
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;"
    "INSERT INTO facts VALUES ('producer', lower(hex(randomblob(16))));"
    "CREATE TABLE digests (packet_id INTEGER PRIMARY KEY, digest INTEGER NOT NULL);"
    "CREATE TABLE filters (filter TEXT PRIMARY KEY) WITHOUT ROWID;"
    "CREATE TABLE queues (id INTEGER PRIMARY KEY, session TEXT NOT NULL UNIQUE, topic TEXT,"
    "  next INTEGER NOT NULL DEFAULT 0, fields BLOB, decoder BLOB);"
    "CREATE TABLE messages (id INTEGER PRIMARY KEY, queue INTEGER NOT NULL,"
    "  arrival_ms INTEGER NOT NULL, payload BLOB);"
    "CREATE INDEX messages_in_order ON messages (queue);"
    "CREATE TABLE batches (queue INTEGER NOT NULL, end_offset INTEGER NOT NULL,"
    "  count INTEGER NOT NULL, gap INTEGER NOT NULL, samples BLOB NOT NULL);"
    "CREATE INDEX batches_in_order ON batches (queue, end_offset);";

// Any client id gives a name of its own that stays in the directory.
static void name_file(char path[PATH_MAX], const char *directory, const char *name)
{
    char plain[3 * TOKEN_SIZE], *at = plain;
    for (; *name; name++) {
        unsigned char letter = (unsigned char)*name;
        at += sprintf(at, isalnum(letter) || strchr("-_.", letter) ? "%c" : "%%%02X", letter);
    }
    *at = '\0';
    snprintf(path, PATH_MAX, "%s/%s.spool", directory, plain);
}

// Returns why the file cannot be used, or NULL.
static const char *start(struct spool *spool, const char *path)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &spool->database, flags, NULL) ||
        sqlite3_busy_timeout(spool->database, LOCK_WAIT_MS) ||
        sqlite3_exec(spool->database, preamble, NULL, NULL, NULL))
        return spool_describe_failure(spool->database);
    int64_t format = spool_run(spool, "PRAGMA user_version", "");
    if (format > FORMAT)
        return "it is from a newer narxd-mqtt";
    if (format == 0 && sqlite3_exec(spool->database, schema, NULL, NULL, NULL))
        return spool_describe_failure(spool->database);
    sqlite3_stmt *row = spool_select(spool, "SELECT value FROM facts WHERE name = 'producer'", "");
    while (spool_next_row(row))
        snprintf(spool->producer, sizeof spool->producer, "%s", sqlite3_column_text(row, 0));
    // It starts at 1, since a decoder takes 0 for no time at all.
    spool->clock_shift_ms =
        1 - now_steady_ms() +
        (uint64_t)spool_run(spool, "SELECT arrival_ms FROM messages ORDER BY id DESC LIMIT 1", "");
    spool_run(spool, "COMMIT", "");
    return NULL;
}

struct spool *spool_open(const char *directory, const char *name, struct error *error)
{
    if (!make_directories(directory, 0700, error)) {
        error_prepend(error, "the spool needs a place; set state");
        return NULL;
    }
    char path[PATH_MAX];
    name_file(path, directory, name);
    struct spool *spool = calloc(1, sizeof *spool);
    if (spool)
        pthread_mutex_init(&spool->lock, NULL);
    const char *failure = spool ? start(spool, path) : "out of memory";
    if (!failure)
        return spool;
    error_record(error, ERROR_STORAGE, NULL, "cannot use the spool %s: %s", path, failure);
    spool_close(spool);
    return NULL;
}

void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    for (size_t i = 0; i < STATEMENT_LIMIT; i++)
        sqlite3_finalize(spool->statements[i].prepared);
    sqlite3_close(spool->database);
    pthread_mutex_destroy(&spool->lock);
    msgpack_sbuffer_destroy(&spool->loaded);
    free(spool);
}

const char *spool_producer(const struct spool *spool)
{
    return spool->producer;
}

void spool_begin(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    spool_run(spool, "BEGIN", "");
}

void spool_commit(struct spool *spool)
{
    spool_run(spool, "COMMIT", "");
    pthread_mutex_unlock(&spool->lock);
}

uint64_t spool_now_ms(const struct spool *spool)
{
    return now_steady_ms() + spool->clock_shift_ms;
}

int64_t spool_number(struct spool *spool, const char *name)
{
    return spool_run(spool, "SELECT value FROM facts WHERE name = ?", "t", name);
}

void spool_set_number(struct spool *spool, const char *name, int64_t number)
{
    spool_run(spool, "REPLACE INTO facts VALUES (?, ?)", "ti", name, number);
}

int64_t spool_digest(struct spool *spool, uint16_t packet_id)
{
    return spool_run(spool, "SELECT digest FROM digests WHERE packet_id = ?", "i",
                     (int64_t)packet_id);
}

void spool_set_digest(struct spool *spool, uint16_t packet_id, int64_t digest)
{
    spool_run(spool, "REPLACE INTO digests VALUES (?, ?)", "ii", (int64_t)packet_id, digest);
}

void spool_add_filter(struct spool *spool, const char *filter)
{
    spool_run(spool, "INSERT OR IGNORE INTO filters VALUES (?)", "t", filter);
}

void spool_each_filter(struct spool *spool, void (*visit)(void *context, const char *filter),
                       void *context)
{
    sqlite3_stmt *row = spool_select(spool, "SELECT filter FROM filters", "");
    while (spool_next_row(row))
        visit(context, (const char *)sqlite3_column_text(row, 0));
}

void spool_clear_filters(struct spool *spool)
{
    spool_run(spool, "DELETE FROM filters", "");
}
