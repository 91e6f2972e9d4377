#include "clients/mqtt/queue.h"

#include "clients/bridge/log.h"
#include "clients/mqtt/statement.h"

// About what SQLite adds to a row, with its entry in the index.
enum { ROW_BYTES = 32 };

size_t queue_cost(size_t size)
{
    return size + ROW_BYTES;
}

void queue_open(struct queue *queue, struct spool *spool, const char *session, const char *topic)
{
    *queue = (struct queue){spool};
    bool goes_on =
        spool_run(spool, "SELECT topic = ? FROM queues WHERE session = ?", "tt", topic, session);
    queue->id = spool_run(spool,
                          "INSERT INTO queues (session, topic) VALUES (?1, ?2)"
                          " ON CONFLICT DO UPDATE SET topic = ?2 RETURNING id",
                          "tt", session, topic);
    queue->next =
        (uint64_t)spool_run(spool, "SELECT next FROM queues WHERE id = ?", "i", queue->id);
    queue->bytes = (size_t)spool_run(
        spool,
        "SELECT (SELECT total(length(payload)) + ?2 * count(*) FROM messages WHERE queue = ?1) +"
        " (SELECT total(length(samples)) + ?2 * count(*) FROM batches WHERE queue = ?1)",
        "ii", queue->id, (int64_t)ROW_BYTES);
    spool_run(spool, "INSERT INTO opened VALUES (?)", "i", queue->id);
    if (!goes_on)
        queue_add_gap(queue);
}

void queues_set_others_aside(struct spool *spool)
{
    spool_run(spool, "UPDATE queues SET topic = NULL WHERE id NOT IN opened", "");
    sqlite3_stmt *row = spool_select(spool,
                                     "SELECT session, count(*) FROM queues CROSS JOIN messages"
                                     " ON queue = queues.id"
                                     " WHERE topic IS NULL AND payload NOT NULL GROUP BY session",
                                     "");
    while (spool_next_row(row))
        log_message(NULL, "keeping %lld messages for %s, which the settings no longer name",
                    sqlite3_column_int64(row, 1), sqlite3_column_text(row, 0));
}

void queue_add_message(struct queue *queue, const char *payload, size_t size)
{
    spool_run(queue->spool, "INSERT INTO messages VALUES (NULL, ?, ?, ?)", "iib", queue->id,
              (int64_t)spool_now_ms(queue->spool), payload, size);
    queue->bytes += queue_cost(size);
    queue->ends_in_a_gap = !payload;
}

void queue_add_gap(struct queue *queue)
{
    if (!queue->ends_in_a_gap)
        queue_add_message(queue, NULL, 0);
}

size_t queue_count_messages(const struct queue *queue)
{
    return (size_t)spool_run(queue->spool, "SELECT count(payload) FROM messages WHERE queue = ?",
                             "i", queue->id);
}

size_t queue_take_messages(struct queue *queue, size_t most_bytes, queue_reader *read,
                           void *context)
{
    sqlite3_stmt *row = spool_select(
        queue->spool, "SELECT id, arrival_ms, payload FROM messages WHERE queue = ? ORDER BY id",
        "i", queue->id);
    size_t taken = 0;
    int64_t last = 0;
    while (taken < most_bytes && spool_next_row(row)) {
        const char *payload = sqlite3_column_blob(row, 2);
        size_t size = (size_t)sqlite3_column_bytes(row, 2);
        read(context, payload, size, (uint64_t)sqlite3_column_int64(row, 1));
        last = sqlite3_column_int64(row, 0);
        taken += queue_cost(size);
    }
    sqlite3_reset(row);
    if (taken)
        spool_run(queue->spool, "DELETE FROM messages WHERE queue = ? AND id <= ?", "ii", queue->id,
                  last);
    queue->bytes -= taken;
    return taken;
}

void queue_save_decoder(struct queue *queue, const msgpack_sbuffer *fields,
                        const msgpack_sbuffer *state)
{
    spool_run(queue->spool, "UPDATE queues SET next = ?, fields = ?, decoder = ? WHERE id = ?",
              "ibbi", (int64_t)queue->next, fields->data, fields->size, state->data, state->size,
              queue->id);
}

const msgpack_sbuffer *queue_load_decoder(struct queue *queue, const msgpack_sbuffer *fields)
{
    sqlite3_stmt *row =
        spool_select(queue->spool, "SELECT decoder FROM queues WHERE id = ? AND fields = ?", "ib",
                     queue->id, fields->data, fields->size);
    if (!spool_next_row(row))
        return NULL;
    spool_copy_column(row, 0, &queue->spool->loaded);
    sqlite3_reset(row);
    return &queue->spool->loaded;
}

void queue_add_batch(struct queue *queue, int64_t gap, const double *rows, size_t count,
                     size_t width)
{
    size_t size = count * width * sizeof *rows;
    queue->next += count;
    queue->bytes += queue_cost(size);
    spool_run(queue->spool, "INSERT INTO batches VALUES (?, ?, ?, ?, ?)", "iiiib", queue->id,
              (int64_t)queue->next, (int64_t)count, gap, rows, size);
}

bool queue_read_batch(struct queue *queue, uint64_t offset, struct batch *batch)
{
    sqlite3_stmt *row = spool_select(queue->spool,
                                     "SELECT end_offset, count, gap, samples FROM batches"
                                     " WHERE queue = ? AND end_offset > ? ORDER BY end_offset",
                                     "ii", queue->id, (int64_t)offset);
    if (!spool_next_row(row))
        return false;
    batch->end = (uint64_t)sqlite3_column_int64(row, 0);
    batch->first = batch->end - (uint64_t)sqlite3_column_int64(row, 1);
    batch->gap = sqlite3_column_int64(row, 2);
    spool_copy_column(row, 3, &batch->rows);
    sqlite3_reset(row);
    return true;
}

uint64_t queue_drop_batches(struct queue *queue, uint64_t offset)
{
    sqlite3_stmt *row = spool_select(queue->spool,
                                     "DELETE FROM batches WHERE queue = ? AND end_offset <= ?"
                                     " RETURNING count, length(samples)",
                                     "ii", queue->id, (int64_t)offset);
    uint64_t count = 0;
    while (spool_next_row(row)) {
        count += (uint64_t)sqlite3_column_int64(row, 0);
        queue->bytes -= queue_cost((size_t)sqlite3_column_int64(row, 1));
    }
    return count;
}

void queue_renumber(struct queue *queue, int64_t shift)
{
    queue->next += (uint64_t)shift;
    spool_run(queue->spool, "UPDATE batches SET end_offset = end_offset + ? WHERE queue = ?", "ii",
              shift, queue->id);
    spool_run(queue->spool, "UPDATE queues SET next = ? WHERE id = ?", "ii", (int64_t)queue->next,
              queue->id);
}
