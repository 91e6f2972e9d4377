#include "daemon/store/entry_writer.h"

#include "proto/base/now.h"

void entry_writer_free(struct entry_writer *writer)
{
    msgpack_sbuffer_destroy(&writer->packed);
    msgpack_sbuffer_destroy(&writer->extremes.values);
    msgpack_sbuffer_destroy(&writer->summaries);
}

static bool insert(struct database *database, const struct store_entry *entry)
{
    return database_run(database, "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        "iiiidtiib", entry->id, entry->session, (int64_t)entry->kind,
                        (int64_t)entry->seq, entry->time, entry->label, (int64_t)entry->offset,
                        database_checksum(entry), &entry->data);
}

static bool insert_table(struct entry_writer *writer, struct store_entry entry,
                         const struct table_view *table)
{
    if (!columns_pack(table, &writer->packed))
        return error_no_memory(writer->database->error);
    entry.data = writer->packed;
    return insert(writer->database, &entry);
}

static bool write_snapshot(struct entry_writer *writer, const struct store_entry *entry)
{
    struct database *database = writer->database;
    int64_t previous;
    if (!insert(database, entry) ||
        !database_number(database, &previous, "SELECT snapshot FROM sessions WHERE id = ?", "i",
                         entry->session))
        return false;
    if (previous)
        sweeper_unpin(writer->sweeper, previous);
    return database_run(database, "REPLACE INTO sessions VALUES (?, ?, ?, ?, NULL)", "itii",
                        entry->session, entry->label, entry->id, (int64_t)entry->data.size);
}

static bool write_checkpoint(struct database *database, struct store_entry entry)
{
    if (!entry.data.size)
        return database_run(database, "DELETE FROM checkpoints WHERE session = ? AND name = ?",
                            "it", entry.session, entry.label);
    entry.id = 0; // as it is read back
    return database_run(database, "REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?)", "itidib",
                        entry.session, entry.label, (int64_t)entry.seq, entry.time,
                        database_checksum(&entry), &entry.data);
}

bool entry_write(struct entry_writer *writer, const struct store_entry *entry)
{
    struct database *database = writer->database;
    switch (entry->kind) {
    case ENTRY_DELETE:
        return database_run(database, "DELETE FROM sessions WHERE id = ?", "i", entry->session) &&
               database_run(database, "DELETE FROM checkpoints WHERE session = ?", "i",
                            entry->session) &&
               database_run(database, "REPLACE INTO deleted VALUES (?)", "i", entry->session);
    case ENTRY_CHECKPOINT:
        return write_checkpoint(database, *entry);
    case ENTRY_SNAPSHOT:
    case ENTRY_ROLLBACK:
    case ENTRY_HOLE:
        return write_snapshot(writer, entry);
    case ENTRY_RESULTS:
        return !entry->offset ||
               insert_table(writer, *entry,
                            &(struct table_view){(const double *)entry->data.data, entry->offset,
                                                 entry->width, entry->width, 1});
    case ENTRY_SUMMARY:
        return !msgpack_sbuffer_write(&writer->summaries, (const char *)entry, sizeof *entry) ||
               error_no_memory(database->error);
    default:
        return insert(database, entry) &&
               (!entry->starts_tail ||
                database_run(database, "UPDATE sessions SET tail = ? WHERE id = ?", "ii", entry->id,
                             entry->session));
    }
}

static bool write_summary(struct entry_writer *writer, const struct store_entry *entry)
{
    struct result_range block = {entry->session, entry->width, entry->seq,
                                 entry->seq + summary_span(entry->offset)};
    const struct extremes *extremes = &writer->extremes;
    int64_t is_kept;
    if (!database_number(writer->database, &is_kept, "SELECT count(*) FROM sessions WHERE id = ?",
                         "i", entry->session))
        return false;
    // Whoever reads a damaged block is told so. It must not stop the commit.
    if (!is_kept || !results_reduce(writer->database, &block, SUMMARY_BUCKETS, &writer->extremes))
        return !sqlite3_get_autocommit(writer->database->handle);
    return insert_table(writer, *entry,
                        &(struct table_view){(double *)extremes->values.data, SUMMARY_BUCKETS,
                                             2 * extremes->columns, 1, SUMMARY_BUCKETS});
}

bool entry_summarise(struct entry_writer *writer, double until_s)
{
    struct store_entry *queue = (struct store_entry *)writer->summaries.data;
    size_t count = writer->summaries.size / sizeof *queue, done = 0;
    bool written = true;
    while (written && done < count && now_steady_s() < until_s)
        written = write_summary(writer, &queue[done++]);
    writer->summaries.size -= done * sizeof *queue;
    if (done)
        memmove(queue, queue + done, writer->summaries.size);
    return written;
}
