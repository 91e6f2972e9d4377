#include "daemon/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "daemon/store/database.h"

struct store {
    int directory; // holds the lock
    struct database database;
    struct sweeper sweeper;
    struct error error;
    int64_t first_free_id;
    void (*finished)(void *context);
    void *context;
    pthread_t thread;
    bool started;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t wake;
    const struct store_record *batch;
    struct retention retention;
    struct error outcome;
    bool has_outcome, closing;
};

static bool write_snapshot(struct store *store, const struct store_record *record)
{
    struct database *database = &store->database;
    int64_t previous;
    if (!database_number(database, &previous, "SELECT snapshot FROM sessions WHERE id = ?", "i",
                         record->session))
        return false;
    if (previous)
        sweeper_unpin(&store->sweeper, previous);
    return database_run(database, "REPLACE INTO sessions VALUES (?, ?, ?, ?, NULL)", "itii",
                        record->session, record->label, record->id, (int64_t)record->data.size);
}

static bool write_entry(struct store *store, const struct store_record *record)
{
    struct database *database = &store->database;
    if (!database_run(database, "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      "iiiidtiib", record->id, record->session, (int64_t)record->kind,
                      (int64_t)record->seq, record->time, record->label, (int64_t)record->offset,
                      database_checksum(record), &record->data))
        return false;
    if (record_is_snapshot(record))
        return write_snapshot(store, record);
    return !record->starts_tail ||
           database_run(database, "UPDATE sessions SET tail = ? WHERE id = ?", "ii", record->id,
                        record->session);
}

static bool write_record(struct store *store, const struct store_record *record)
{
    struct database *database = &store->database;
    if (record->kind == RECORD_DELETE)
        return database_run(database, "DELETE FROM sessions WHERE id = ?", "i", record->session) &&
               database_run(database, "DELETE FROM checkpoints WHERE session = ?", "i",
                            record->session) &&
               database_run(database, "REPLACE INTO deleted VALUES (?)", "i", record->session);
    if (record->kind != RECORD_CHECKPOINT)
        return write_entry(store, record);
    if (!record->data.size)
        return database_run(database, "DELETE FROM checkpoints WHERE session = ? AND name = ?",
                            "it", record->session, record->label);
    return database_run(database, "REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?)", "itidib",
                        record->session, record->label, (int64_t)record->seq, record->time,
                        database_checksum(record), &record->data);
}

static bool end_transaction(struct store *store, bool written)
{
    if (written && database_run(&store->database, "COMMIT", ""))
        return true;
    sqlite3_exec(store->database.handle, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

static bool write_batch(struct store *store, const struct store_record *batch)
{
    bool written = database_run(&store->database, "BEGIN IMMEDIATE", "");
    for (; written && batch; batch = batch->next)
        written = write_record(store, batch);
    return end_transaction(store, written);
}

// A failure here loses nothing, and the next batch will report its cause.
static bool sweep(struct store *store, struct retention retention)
{
    struct sweeper before = store->sweeper;
    if (!end_transaction(store, database_run(&store->database, "BEGIN", "") &&
                                    sweeper_step(&store->sweeper, &store->database, retention))) {
        store->sweeper = before;
        store->sweeper.has_more = false;
    }
    return store->sweeper.has_more;
}

static void *run(void *argument)
{
    struct store *store = argument;
    pthread_setname_np(pthread_self(), "narxd-store");
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    bool has_more = false;
    pthread_mutex_lock(&store->lock);
    while (store->batch || !store->closing) {
        if (!store->batch && !has_more) {
            struct timespec until;
            clock_gettime(CLOCK_MONOTONIC, &until);
            until.tv_sec++;
            pthread_cond_timedwait(&store->wake, &store->lock, &until);
        }
        const struct store_record *batch = store->batch;
        struct retention retention = store->retention;
        pthread_mutex_unlock(&store->lock);
        if (batch) {
            bool written = write_batch(store, batch);
            pthread_mutex_lock(&store->lock);
            store->outcome = written ? (struct error){0} : store->error;
            store->has_outcome = true;
            store->batch = NULL;
            pthread_mutex_unlock(&store->lock);
            store->finished(store->context);
        }
        has_more = sweep(store, retention);
        pthread_mutex_lock(&store->lock);
    }
    pthread_mutex_unlock(&store->lock);
    return NULL;
}

static bool lock_directory(struct store *store, const char *directory, struct error *error)
{
    store->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->directory >= 0 && flock(store->directory, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return error_set(error, ERROR_BUSY,
                         "another narxd is using %s; stop it, or choose another state directory",
                         directory);
    return error_set(error, ERROR_STORAGE, "cannot use %s: %s", directory, strerror(errno));
}

struct store *store_open(const char *directory, void (*finished)(void *context), void *context,
                         struct error *error)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    store->finished = finished;
    store->context = context;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&store->wake, &attributes);
    pthread_mutex_init(&store->lock, NULL);
    if (lock_directory(store, directory, &store->error) &&
        database_open(&store->database, directory, DATABASE_WRITE, &store->error) &&
        database_number(&store->database, &store->first_free_id,
                        "SELECT 1 + max(ifnull((SELECT max(id) FROM journal), 0),"
                        " ifnull((SELECT max(session) FROM deleted), 0))",
                        ""))
        return store;
    *error = store->error;
    store_close(store);
    return NULL;
}

bool store_start(struct store *store, struct error *error)
{
    sqlite3_db_config(store->database.handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    int status = pthread_create(&store->thread, NULL, run, store);
    store->started = status == 0;
    return store->started ||
           error_set(error, ERROR_IO, "cannot start a thread: %s", strerror(status));
}

void store_close(struct store *store)
{
    pthread_mutex_lock(&store->lock);
    store->closing = true;
    pthread_cond_signal(&store->wake);
    pthread_mutex_unlock(&store->lock);
    if (store->started)
        pthread_join(store->thread, NULL);
    database_close(&store->database);
    if (store->directory >= 0)
        close(store->directory);
    pthread_cond_destroy(&store->wake);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

int64_t store_first_free_id(const struct store *store)
{
    return store->first_free_id;
}

void store_set_retention(struct store *store, struct retention retention)
{
    pthread_mutex_lock(&store->lock);
    store->retention = retention;
    pthread_mutex_unlock(&store->lock);
}

void store_submit(struct store *store, const struct store_record *batch)
{
    pthread_mutex_lock(&store->lock);
    store->batch = batch;
    pthread_mutex_unlock(&store->lock);
    pthread_cond_signal(&store->wake);
}

bool store_collect(struct store *store, struct error *error)
{
    pthread_mutex_lock(&store->lock);
    bool finished = store->has_outcome;
    store->has_outcome = false;
    *error = store->outcome;
    pthread_mutex_unlock(&store->lock);
    return finished;
}
