// Reading a session's past: its results, its events and its journal.
#include <string.h>
#include <sys/param.h>

#include "daemon/service/durable/journal.h"
#include "daemon/service/requests/methods.h"
#include "daemon/store/results.h"

enum { PAGE_BYTES = 8 * MEBIBYTE, PAGE_EVENTS = 10000 };
enum time_source { TIME_RECEIVED, TIME_STAMP };

struct page_parameters {
    struct session_parameter named;
    size_t from, to, count, buckets;
    double since, until;
    enum time_source clock;
    bool packed;
};

#define AT(member) FIELD_AT(struct page_parameters, member)
#define ENDLESS 0x1p53

// clang-format off
#define PACKED_FIELD {"packed", FIELD_FLAG, AT(packed), .help = "send rows as one bin"}
#define RANGE_FIELDS \
    {"from", FIELD_INTEGER, AT(from), .max = ENDLESS, .help = "the first seq"}, \
    {"to", FIELD_INTEGER, AT(to), .max = ENDLESS, .initial = ENDLESS, .initial_text = "the end", \
     .help = "the seq after the last"}, \
    {"since", FIELD_NUMBER, AT(since), .min = -ENDLESS, .max = ENDLESS, .initial = -ENDLESS, \
     .initial_text = "the start", .unit = "s", .help = "the first time"}, \
    {"until", FIELD_NUMBER, AT(until), .min = -ENDLESS, .max = ENDLESS, .initial = ENDLESS, \
     .initial_text = "the end", .unit = "s", .help = "the time to stop before"}, \
    {"count", FIELD_INTEGER, AT(count), .max = ENDLESS, .initial = ENDLESS, \
     .initial_text = "all", .help = "the most to return"}
// clang-format on

static const char *const clock_names[] = {"received", "stamp", NULL};

static const struct field results_fields[] = {
    SESSION_FIELD,
    RANGE_FIELDS,
    {"clock", FIELD_CHOICE, AT(clock), .choices = clock_names,
     .help = "whether since and until are narxd's Unix time or the rig's stamp"},
    {"buckets", FIELD_INTEGER, AT(buckets), .min = 2, .max = 1e5, .initial_text = "full detail",
     .help = "reduce to the least and greatest in at most this many buckets"},
    PACKED_FIELD,
    {0},
};

static const struct field events_fields[] = {SESSION_FIELD, RANGE_FIELDS, {0}};

static const struct field journal_fields[] = {
    SESSION_FIELD,
    {"after", FIELD_INTEGER, AT(from), .max = ENDLESS, .help = "the previous page's next"},
    PACKED_FIELD,
    {0},
};

struct page {
    struct task task;
    struct page_parameters parameters;
    struct row_layout layout;
    int64_t session;
    uint64_t end;  // the session's seq when the request had its turn
    uint64_t next; // where the next page starts, or 0 if there is none
    uint64_t last_seq;
    size_t count;
    msgpack_sbuffer aligned;
};

static void write_next(struct page *page)
{
    if (page->next)
        writer_integer(&page->task.reply, "next", (int64_t)page->next);
    else
        writer_nil(&page->task.reply, "next");
}

static void write_rows(struct page *page, const char *key, const struct result_rows *rows)
{
    wire_write_rows(&page->task.reply, key, (const double *)rows->values.data, rows->count,
                    layout_result_width(&page->layout), page->parameters.packed);
}

static void write_times(struct page *page, const struct result_rows *rows)
{
    if (page->parameters.packed)
        writer_bin(&page->task.reply, "times", rows->times.data, rows->times.size);
    else
        writer_numbers(&page->task.reply, "times", (const double *)rows->times.data, rows->count);
}

static bool read_rows(struct page *page, struct database *reader, const struct result_range *range)
{
    size_t most = MIN(page->parameters.count, PAGE_BYTES / (range->width * sizeof(double)));
    struct result_rows rows = {0};
    bool read = results_read(reader, range, most, &rows);
    if (read && rows.count && rows.count == most) {
        const double *last = (double *)rows.values.data + (most - 1) * range->width;
        uint64_t next = (uint64_t)last[RESULT_SEQ] + 1;
        page->next = next < range->to ? next : 0;
    }
    write_rows(page, "rows", &rows);
    write_times(page, &rows);
    write_next(page);
    result_rows_free(&rows);
    return read;
}

static bool read_extremes(struct page *page, struct database *reader, struct result_range *range)
{
    size_t most = MIN(page->parameters.buckets, PAGE_BYTES / (2 * range->width * sizeof(double)));
    struct extremes extremes = {.step = 1};
    struct result_rows low = {0}, high = {0};
    bool read = results_skip_missing(reader, range);
    range->to = MIN(range->to, range->from + page->parameters.count);
    if (read && range->from < range->to)
        read = results_reduce(reader, range, most, &extremes) &&
               (extremes_to_rows(&extremes, &low, &high) || error_no_memory(reader->error));
    writer_integer(&page->task.reply, "step", (int64_t)extremes.step);
    write_rows(page, "low", &low);
    write_rows(page, "high", &high);
    write_times(page, &low);
    msgpack_sbuffer_destroy(&extremes.values);
    result_rows_free(&low);
    result_rows_free(&high);
    return read;
}

static bool read_results(struct task *task, struct database *reader)
{
    struct page *page = (struct page *)task;
    const struct page_parameters *wanted = &page->parameters;
    struct result_range range = {page->session, layout_result_width(&page->layout), wanted->from,
                                 MIN(wanted->to, page->end)};
    size_t times = wanted->clock == TIME_STAMP ? RESULT_STAMP : range.width;
    return (wanted->until == ENDLESS ||
            results_find(reader, &range, times, wanted->until, &range.to)) &&
           (wanted->since == -ENDLESS ||
            results_find(reader, &range, times, wanted->since, &range.from)) &&
           (wanted->buckets ? read_extremes(page, reader, &range)
                            : read_rows(page, reader, &range));
}

// A page ends between two seqs, so that `next` alone says where to go on.
static enum visit write_event(void *context, const struct store_entry *entry)
{
    struct page *page = context;
    if (page->count >= MIN(page->parameters.count, PAGE_EVENTS) &&
        (!page->count || entry->seq > page->last_seq)) {
        page->next = entry->seq;
        return VISIT_STOP;
    }
    page->count++;
    page->last_seq = entry->seq;
    writer_encoded(&page->task.reply, NULL, entry->data.data, entry->data.size);
    return VISIT_NEXT;
}

static bool read_events(struct task *task, struct database *reader)
{
    struct page *page = (struct page *)task;
    const struct page_parameters *wanted = &page->parameters;
    struct event_range range = {wanted->from, wanted->to, wanted->since, wanted->until};
    writer_list(&task->reply, "events");
    bool read = reader_events(reader, page->session, &range, write_event, page);
    writer_end(&task->reply);
    write_next(page);
    return read;
}

static enum visit write_entry(void *context, const struct store_entry *entry)
{
    static const char *const kinds[] = {[ENTRY_SAMPLES] = "samples",
                                        [ENTRY_COMMAND] = "command",
                                        [ENTRY_ROLLBACK] = "rollback",
                                        [ENTRY_HOLE] = "hole"};
    struct page *page = context;
    struct writer *reply = &page->task.reply;
    if (entry->kind > ENTRY_HOLE || !kinds[entry->kind] || !entry->data.size)
        return VISIT_NEXT;
    writer_map(reply, NULL);
    writer_integer(reply, "seq", (int64_t)entry->seq);
    writer_number(reply, "time", entry->time);
    writer_text(reply, "kind", kinds[entry->kind]);
    if (entry->kind == ENTRY_COMMAND) {
        writer_text(reply, "verb", entry->label);
        writer_encoded(reply, "parameters", entry->data.data, entry->data.size);
    } else if (entry->kind == ENTRY_SAMPLES) {
        size_t width = layout_sample_width(&page->layout);
        double *aligned = buffer_resize(&page->aligned, entry->data.size);
        if (aligned)
            wire_write_rows(reply, "samples", memcpy(aligned, entry->data.data, entry->data.size),
                            entry->data.size / (width * sizeof *aligned), width,
                            page->parameters.packed);
        reply->failed |= !aligned;
    }
    writer_end(reply);
    if (reply->buffer.size < PAGE_BYTES / 2)
        return VISIT_NEXT;
    page->next = (uint64_t)entry->id;
    return VISIT_STOP;
}

static bool read_entries(struct task *task, struct database *reader)
{
    struct page *page = (struct page *)task;
    writer_list(&task->reply, "entries");
    bool read =
        reader_entries(reader, page->session, (int64_t)page->parameters.from, write_entry, page);
    writer_end(&task->reply);
    write_next(page);
    msgpack_sbuffer_destroy(&page->aligned);
    return read;
}

// What was delivered does not change, so only the client's own earlier requests need to come first,
// and a reader is not kept behind a rig's backlog.
static void start_reading(struct task *task, task_step *turn)
{
    if (task->client->tasks > 1 || task->hosted->journal.is_replaying)
        task_enqueue(task, turn);
    else
        turn(task);
}

static void take_turn(struct task *task)
{
    struct page *page = (struct page *)task;
    page->session = task->hosted->journal.id;
    page->end = task->hosted->facts.seq;
    task_let_go(task);
    journal_read(task, task->read, task_finish);
}

static bool start_page(struct request *request, task_reading *read)
{
    struct page_parameters parameters = {0};
    struct hosted_session *hosted = request_read_session(request, &parameters);
    if (!hosted || !journal_require(request->service, request->error))
        return false;
    if (parameters.clock == TIME_STAMP && !hosted->facts.layout.stamped)
        return error_set(request->error, ERROR_INVALID,
                         "clock is stamp, but %s has no time or counter; leave it out",
                         hosted->name);
    struct page *page = task_for_request(request, hosted, sizeof *page, PAGE_BYTES);
    if (!page)
        return false;
    page->parameters = parameters;
    page->layout = hosted->facts.layout;
    page->task.read = read;
    start_reading(&page->task, take_turn);
    return true;
}

static bool results(struct request *request)
{
    return start_page(request, read_results);
}

static bool journal(struct request *request)
{
    return start_page(request, read_entries);
}

static void write_recent_events(struct task *task)
{
    event_list_write(&task->hosted->events, "events", &task->reply);
    task_finish(task);
}

static bool events(struct request *request)
{
    for (const struct field *field = events_fields + 1; field->name; field++)
        if (value_is_number(value_get(request->parameters, field->name)))
            return start_page(request, read_events);
    struct hosted_session *hosted = request_read_session(request, &(struct page_parameters){0});
    struct task *task = hosted ? task_for_request(request, hosted, sizeof *task, 0) : NULL;
    if (task)
        start_reading(task, write_recent_events);
    return task;
}

const struct method page_methods[] = {
    {"results", "Read past results, in full or reduced", results_fields, ACCESS_READ, results},
    {"events", "List a session's latest events, or those of a range", events_fields, ACCESS_READ,
     events},
    {"journal", "Read a page of a session's journal", journal_fields, ACCESS_READ, journal},
    {0},
};
