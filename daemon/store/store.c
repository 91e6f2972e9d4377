#include "daemon/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "daemon/store/entry_writer.h"
#include "daemon/store/format.h"
#include "daemon/store/space.h"
#include "proto/base/now.h"
#include "proto/base/priority.h"

// Summaries may lengthen a commit by this much, or by as long as its entries took.
static const double SUMMARY_S = 0.02;

struct store {
    int directory; // holds the lock
    struct database database;
    struct sweeper sweeper;
    struct entry_writer writer;
    struct space space;
    struct audit audit;
    struct error error;
    int64_t format, first_free_id;
    void (*finished)(void *context);
    void *context;
    pthread_t thread;
    bool started, was_stopped;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t wake;
    const struct store_entry *batch;
    struct retention retention;
    struct store_state state;
    struct error outcome;
    bool has_outcome, closing;
};

static bool begin_transaction(struct store *store)
{
    store->database.is_full = false;
    return database_run(&store->database, "BEGIN IMMEDIATE", "");
}

static bool end_transaction(struct store *store, bool written)
{
    if (written && space_claim(&store->space, &store->database) &&
        database_run(&store->database, "COMMIT", ""))
        return true;
    sqlite3_exec(store->database.handle, "ROLLBACK", NULL, NULL, NULL);
    if (store->database.is_full)
        space_give_way(&store->space, &store->database);
    return false;
}

static bool write_batch(struct store *store, const struct store_entry *batch)
{
    double start_s = now_steady_s();
    audit_note(&store->audit, batch, false);
    bool written = begin_transaction(store) && database_is_in_place(&store->database);
    for (const struct store_entry *entry = batch; written && entry; entry = entry->next)
        written = entry_write(&store->writer, entry);
    double now_s = now_steady_s();
    written = written && entry_summarise(&store->writer, now_s + MAX(SUMMARY_S, now_s - start_s));
    if (end_transaction(store, written)) {
        audit_note(&store->audit, batch, true);
        return true;
    }
    // A crash could yet give their blocks other results.
    store->writer.summaries.size = 0;
    return false;
}

// A failure here loses nothing, and the next batch will report its cause. Returns whether there is
// more to do.
static bool tidy(struct store *store, struct retention retention)
{
    struct sweeper before = store->sweeper;
    if (!end_transaction(store, begin_transaction(store) &&
                                    entry_summarise(&store->writer, now_steady_s() + SUMMARY_S) &&
                                    sweeper_step(&store->sweeper, &store->database, retention))) {
        store->sweeper = before;
        store->sweeper.has_more = false;
    }
    return store->sweeper.has_more || entry_has_summaries(&store->writer);
}

static void inspect(struct store *store)
{
    bool is_clear =
        database_is_in_place(&store->database) && space_check(&store->space, &store->database);
    pthread_mutex_lock(&store->lock);
    store->state.obstacle = is_clear ? (struct error){0} : store->error;
    store->state.findings = store->audit.findings;
    pthread_mutex_unlock(&store->lock);
}

static void *run(void *argument)
{
    struct store *store = argument;
    pthread_setname_np(pthread_self(), "narxd-store");
    priority_set(PRIORITY_AWAITED);
    bool has_more = true;
    pthread_mutex_lock(&store->lock);
    while (store->batch || !store->closing) {
        if (!store->batch && !has_more) {
            struct timespec until;
            clock_gettime(CLOCK_MONOTONIC, &until);
            until.tv_sec++;
            pthread_cond_timedwait(&store->wake, &store->lock, &until);
        }
        const struct store_entry *batch = store->batch;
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
        has_more = tidy(store, retention);
        audit_step(&store->audit, &store->database);
        inspect(store);
        pthread_mutex_lock(&store->lock);
    }
    pthread_mutex_unlock(&store->lock);
    return NULL;
}

static bool lock_directory(struct store *store, const char *directory, struct error *error)
{
    store->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->directory >= 0 && flock(store->directory, LOCK_EX | LOCK_NB) == 0)
        return access(directory, W_OK) == 0 ||
               error_set(error, ERROR_STORAGE, "cannot write to the state directory %s: %s",
                         directory, strerror(errno));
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
    store->retention = (struct retention){INT64_MAX, -INFINITY};
    store->writer = (struct entry_writer){&store->database, &store->sweeper};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&store->wake, &attributes);
    pthread_mutex_init(&store->lock, NULL);
    bool is_locked = lock_directory(store, directory, &store->error);
    store->was_stopped = faccessat(store->directory, DATABASE_FILE "-wal", F_OK, 0) != 0;
    store->space.directory = store->directory;
    if (is_locked)
        space_release(&store->space);
    if (is_locked && format_open(&store->database, directory, &store->format, &store->error) &&
        database_number(&store->database, &store->first_free_id,
                        "SELECT 1 + max(ifnull((SELECT max(id) FROM journal), 0),"
                        " ifnull((SELECT max(session) FROM deleted), 0))",
                        ""))
        return store;
    *error = store->error;
    store_close(store);
    return NULL;
}

bool store_was_stopped(const struct store *store)
{
    return store->was_stopped;
}

bool store_is_outdated(const struct store *store)
{
    return store->format < FORMAT_NEWEST;
}

bool store_upgrade(struct store *store, bool (*fill)(void *context, struct error *error),
                   void *context, struct error *error)
{
    struct database *database = &store->database;
    database->error = error;
    bool upgraded = end_transaction(store, begin_transaction(store) && format_upgrade(database) &&
                                               fill(context, error));
    database->error = &store->error;
    // The log has grown as large as all that was added.
    sqlite3_wal_checkpoint_v2(database->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    return upgraded;
}

bool store_fill(struct store *store, struct store_entry *entry)
{
    entry->id = store->first_free_id++;
    return entry_write(&store->writer, entry) && entry_summarise(&store->writer, INFINITY);
}

bool store_start(struct store *store, struct error *error)
{
    sqlite3_db_config(store->database.handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    audit_open(&store->audit, &store->database, store->directory);
    inspect(store);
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
    entry_writer_free(&store->writer);
    database_close(&store->database);
    audit_close(&store->audit, store->directory);
    if (store->started)
        space_release(&store->space);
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

struct store_state store_state(struct store *store)
{
    pthread_mutex_lock(&store->lock);
    struct store_state state = store->state;
    pthread_mutex_unlock(&store->lock);
    return state;
}

void store_submit(struct store *store, const struct store_entry *batch)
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
