#include "daemon/store/entry_writer.h"

#include "proto/base/now.h"

void entry_writer_free(struct entry_writer *writer)
{
    msgpack_sbuffer_destroy(&writer->packed);
    msgpack_sbuffer_destroy(&writer->extremes.values);
    msgpack_sbuffer_destroy(&writer->summaries);
}

static bool insert(struct database *database, const struct store_record *record)
{
    return database_run(database, "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        "iiiidtiib", record->id, record->session, (int64_t)record->kind,
                        (int64_t)record->seq, record->time, record->label, (int64_t)record->offset,
                        database_checksum(record), &record->data);
}

static bool insert_table(struct entry_writer *writer, struct store_record record,
                         const struct table_view *table)
{
    if (!columns_pack(table, &writer->packed))
        return error_no_memory(writer->database->error);
    record.data = writer->packed;
    return insert(writer->database, &record);
}

static bool write_snapshot(struct entry_writer *writer, const struct store_record *record)
{
    struct database *database = writer->database;
    int64_t previous;
    if (!insert(database, record) ||
        !database_number(database, &previous, "SELECT snapshot FROM sessions WHERE id = ?", "i",
                         record->session))
        return false;
    if (previous)
        sweeper_unpin(writer->sweeper, previous);
    return database_run(database, "REPLACE INTO sessions VALUES (?, ?, ?, ?, NULL)", "itii",
                        record->session, record->label, record->id, (int64_t)record->data.size);
}

static bool write_checkpoint(struct database *database, struct store_record record)
{
    if (!record.data.size)
        return database_run(database, "DELETE FROM checkpoints WHERE session = ? AND name = ?",
                            "it", record.session, record.label);
    record.id = 0; // as it is read back
    return database_run(database, "REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?)", "itidib",
                        record.session, record.label, (int64_t)record.seq, record.time,
                        database_checksum(&record), &record.data);
}

bool entry_write(struct entry_writer *writer, const struct store_record *record)
{
    struct database *database = writer->database;
    switch (record->kind) {
    case RECORD_DELETE:
        return database_run(database, "DELETE FROM sessions WHERE id = ?", "i", record->session) &&
               database_run(database, "DELETE FROM checkpoints WHERE session = ?", "i",
                            record->session) &&
               database_run(database, "REPLACE INTO deleted VALUES (?)", "i", record->session);
    case RECORD_CHECKPOINT:
        return write_checkpoint(database, *record);
    case RECORD_SNAPSHOT:
    case RECORD_ROLLBACK:
    case RECORD_HOLE:
        return write_snapshot(writer, record);
    case RECORD_RESULTS:
        return !record->offset ||
               insert_table(writer, *record,
                            &(struct table_view){(const double *)record->data.data, record->offset,
                                                 record->width, record->width, 1});
    case RECORD_SUMMARY:
        return !msgpack_sbuffer_write(&writer->summaries, (const char *)record, sizeof *record) ||
               error_no_memory(database->error);
    default:
        return insert(database, record) &&
               (!record->starts_tail ||
                database_run(database, "UPDATE sessions SET tail = ? WHERE id = ?", "ii",
                             record->id, record->session));
    }
}

static bool write_summary(struct entry_writer *writer, const struct store_record *record)
{
    struct result_range block = {record->session, record->width, record->seq,
                                 record->seq + summary_span(record->offset)};
    const struct extremes *extremes = &writer->extremes;
    int64_t is_kept;
    if (!database_number(writer->database, &is_kept, "SELECT count(*) FROM sessions WHERE id = ?",
                         "i", record->session))
        return false;
    // Whoever reads a damaged block is told so. It must not stop the commit.
    if (!is_kept || !results_reduce(writer->database, &block, SUMMARY_BUCKETS, &writer->extremes))
        return !sqlite3_get_autocommit(writer->database->handle);
    return insert_table(writer, *record,
                        &(struct table_view){(double *)extremes->values.data, SUMMARY_BUCKETS,
                                             2 * extremes->columns, 1, SUMMARY_BUCKETS});
}

bool entry_summarise(struct entry_writer *writer, double until_s)
{
    struct store_record *queue = (struct store_record *)writer->summaries.data;
    size_t count = writer->summaries.size / sizeof *queue, done = 0;
    bool written = true;
    while (written && done < count && now_steady_s() < until_s)
        written = write_summary(writer, &queue[done++]);
    writer->summaries.size -= done * sizeof *queue;
    if (done)
        memmove(queue, queue + done, writer->summaries.size);
    return written;
}
