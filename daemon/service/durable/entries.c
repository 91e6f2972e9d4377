#include "daemon/service/durable/entries.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/store/results.h"
#include "proto/base/now.h"

enum { ENTRY_BYTES = 80 };

static struct store_entry *add_entry(struct hosted_session *hosted, enum entry_kind kind,
                                     const char *label)
{
    struct journal *journal = hosted->service->journal;
    struct hosted_journal *own = &hosted->journal;
    struct store_entry *entry = calloc(1, sizeof *entry);
    if (!entry) {
        journal_lose_for_memory(hosted);
        return NULL;
    }
    if (!own->id)
        own->id = journal->next_id++;
    *entry = (struct store_entry){.owner = hosted_retain(hosted),
                                  .id = own->last_entry = journal->next_id++,
                                  .session = own->id,
                                  .kind = kind,
                                  .seq = hosted->facts.seq,
                                  .time = now_unix_s()};
    memcpy(entry->label, label, strlen(label) + 1);
    if (kind < ENTRY_RESULTS && kind != ENTRY_EVENT) // these do not order the samples
        own->samples = NULL;
    if (entry_is_in_tail(kind)) {
        entry->starts_tail = !own->tail_bytes;
        if (entry->starts_tail)
            own->tail_since_ms = uv_now(hosted->service->loop);
        own->tail_bytes += ENTRY_BYTES;
    }
    journal_gather(journal, entry);
    return entry;
}

bool journal_keeps(const struct hosted_session *hosted)
{
    return hosted->service->journal->store && !hosted->deleted && !hosted->journal.has_hole;
}

static bool append(struct hosted_session *hosted, struct store_entry *entry, const double *numbers,
                   size_t count)
{
    size_t bytes = count * sizeof *numbers;
    if (!buffer_resize(&entry->data, entry->data.size + bytes)) {
        journal_lose_for_memory(hosted);
        return false;
    }
    memcpy(entry->data.data + entry->data.size - bytes, numbers, bytes);
    journal_tally(hosted->service, entry, (ptrdiff_t)bytes);
    hosted->service->journal->gathered_bytes += bytes;
    return true;
}

void journal_samples(struct hosted_session *hosted, const char *producer, uint64_t offset,
                     const double *samples, size_t count)
{
    if (!journal_keeps(hosted))
        return;
    struct hosted_journal *own = &hosted->journal;
    size_t numbers = count * layout_sample_width(&hosted->facts.layout);
    if (!own->samples || strcmp(own->samples->label, producer) != 0) {
        if (!(own->samples = add_entry(hosted, ENTRY_SAMPLES, producer)))
            return;
        own->samples->offset = offset - count;
    }
    if (!append(hosted, own->samples, samples, numbers))
        return;
    own->samples->offset = offset;
    own->tail_bytes += numbers * sizeof *samples;
    own->tail_ns += (double)count * hosted->facts.sample_ns;
}

static struct store_entry *add_for_results(struct hosted_session *hosted, enum entry_kind kind,
                                           uint64_t seq, uint64_t offset)
{
    struct store_entry *entry = add_entry(hosted, kind, "");
    if (entry) {
        entry->seq = seq;
        entry->offset = offset;
        entry->width = layout_result_width(&hosted->facts.layout);
    }
    return entry;
}

void journal_results(struct hosted_session *hosted, const double *rows, size_t count)
{
    struct hosted_journal *own = &hosted->journal;
    size_t width = layout_result_width(&hosted->facts.layout);
    for (size_t some; count && journal_keeps(hosted); count -= some, rows += some * width) {
        uint64_t seq = (uint64_t)rows[RESULT_SEQ];
        some = results_in_block(seq, count);
        if (!own->results || own->results->seq + own->results->offset != seq)
            own->results = add_for_results(hosted, ENTRY_RESULTS, seq, 0);
        if (!own->results || !append(hosted, own->results, rows, some * width))
            return;
        own->results->offset += some;
        for (size_t level = 0; summary_is_due(level, seq + some); level++) {
            own->results = NULL;
            add_for_results(hosted, ENTRY_SUMMARY, seq + some - summary_span(level), level);
        }
    }
}

// Takes the bytes of `data`. Returns NULL if it is not stored.
static struct store_entry *add_data(struct hosted_session *hosted, enum entry_kind kind,
                                    const char *label, struct writer *data)
{
    if (journal_keeps(hosted) && data && data->failed)
        journal_lose_for_memory(hosted);
    struct store_entry *entry = journal_keeps(hosted) ? add_entry(hosted, kind, label) : NULL;
    if (!entry || !data)
        return entry;
    entry->data = data->buffer;
    data->buffer = (msgpack_sbuffer){0};
    journal_tally(hosted->service, entry, (ptrdiff_t)entry->data.size);
    hosted->journal.tail_bytes += entry_is_in_tail(kind) ? entry->data.size : 0;
    return entry;
}

void journal_event(struct hosted_session *hosted, const struct event *event)
{
    struct writer map = {0};
    event_write(event, &map);
    struct store_entry *entry = add_data(hosted, ENTRY_EVENT, "", &map);
    if (entry) {
        entry->seq = event->seq;
        entry->offset = event->index;
        entry->time = event->time;
    }
    writer_free(&map);
}

void journal_add(struct hosted_session *hosted, enum entry_kind kind, const char *label,
                 struct writer *data)
{
    struct hosted_journal *own = &hosted->journal;
    bool is_snapshot = entry_is_snapshot(kind);
    if (own->has_hole && (is_snapshot || kind == ENTRY_DELETE)) {
        kind = is_snapshot ? ENTRY_HOLE : kind;
        journal_set_hole(hosted, false);
    }
    const struct store_entry *entry = add_data(hosted, kind, label, data);
    if (entry && is_snapshot) {
        own->snapshot_bytes = entry->data.size;
        own->tail_bytes = 0;
        own->tail_ns = 0;
    }
}
