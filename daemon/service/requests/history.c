#include "daemon/service/requests/history.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/service/durable/replay.h"

enum { PAGE_BYTES = 8 * MEBIBYTE };

struct gathering {
    struct replay replay;
    struct history *history;
};

static enum visit take_results(struct replay *replay, const double *rows, size_t count)
{
    struct history *history = ((struct gathering *)replay)->history;
    size_t width = layout_result_width(&replay->hosted->facts.layout);
    for (; count && rows[RESULT_SEQ] < (double)history->end; count--, rows += width) {
        if (rows[RESULT_SEQ] < (double)history->from)
            continue;
        if (msgpack_sbuffer_write(&history->rows, (const char *)rows, width * sizeof *rows)) {
            error_record(&history->task.error, ERROR_MEMORY, NULL, "out of memory");
            return VISIT_FAILED;
        }
        history->count++;
    }
    bool is_done = replay->hosted->facts.seq >= history->end || history->task.service->stopping;
    return is_done ? VISIT_STOP : VISIT_NEXT;
}

static bool read_results(struct task *task, struct database *reader)
{
    struct history *history = (struct history *)task;
    struct gathering gathering = {{hosted_new(""), task->limits, reader, take_results}, history};
    bool read = gathering.replay.hosted ? reader_since_seq(reader, history->session, history->from,
                                                           replay_record, &gathering)
                                        : error_no_memory(&task->error);
    hosted_release(gathering.replay.hosted);
    replay_free(&gathering.replay);
    return read;
}

static void free_rows(struct task *task)
{
    msgpack_sbuffer_destroy(&((struct history *)task)->rows);
}

// What did reach the disk can still be read when the latest entries did not.
static void start_reading(struct task *task)
{
    task->error.code = ERROR_NONE;
    task_read(task, read_results, ((struct history *)task)->next);
}

void history_start(struct history *history, uint64_t from, uint64_t end, task_step *next)
{
    history->session = history->task.hosted->journal.id;
    history->from = from;
    history->end = end;
    history->next = next;
    history->task.cleanup = free_rows;
    journal_await(&history->task, start_reading);
}

struct page_parameters {
    struct named named;
    size_t from, count;
    bool packed;
};

#define PACKED_FIELD                                                                               \
    {                                                                                              \
        "packed", FIELD_FLAG, FIELD_AT(struct page_parameters, packed),                            \
            .help = "send rows as one bin"                                                         \
    }

static const struct field results_fields[] = {
    SESSION_FIELD,
    {"from", FIELD_INTEGER, FIELD_AT(struct page_parameters, from), .max = 0x1p53, .required = true,
     .help = "the seq of the first result"},
    {"count", FIELD_INTEGER, FIELD_AT(struct page_parameters, count), .max = 0x1p53,
     .initial = 0x1p53, .initial_text = "all", .help = "the most results to return"},
    PACKED_FIELD,
    {0},
};

static const struct field journal_fields[] = {
    SESSION_FIELD,
    {"after", FIELD_INTEGER, FIELD_AT(struct page_parameters, from), .max = 0x1p53,
     .help = "the previous page's next"},
    PACKED_FIELD,
    {0},
};

struct page {
    struct history history;
    struct page_parameters parameters;
    struct row_layout layout;
    int64_t last; // the last entry on a page that is full
};

static void write_results(struct task *task)
{
    const struct page *page = (struct page *)task;
    wire_write_rows(&task->reply, "rows", (const double *)page->history.rows.data,
                    page->history.count, layout_result_width(&page->layout),
                    page->parameters.packed);
}

static void end_results(struct task *task)
{
    task_work(task, write_results, (double)((struct history *)task)->rows.size, task_finish);
}

static void start_results(struct task *task)
{
    struct page *page = (struct page *)task;
    uint64_t from = page->parameters.from;
    uint64_t most = PAGE_BYTES / (layout_result_width(&page->layout) * sizeof(double));
    uint64_t end = MIN(from + MIN(page->parameters.count, most), task->hosted->facts.seq);
    task_let_go(task);
    if (from < end)
        history_start(&page->history, from, end, end_results);
    else
        end_results(task);
}

static enum visit write_entry(void *context, const struct store_record *record)
{
    static const char *const kinds[] = {[RECORD_SAMPLES] = "samples",
                                        [RECORD_COMMAND] = "command",
                                        [RECORD_ROLLBACK] = "rollback",
                                        [RECORD_HOLE] = "hole"};
    struct page *page = context;
    struct writer *reply = &page->history.task.reply;
    if (record->kind > RECORD_HOLE || !kinds[record->kind] || !record->data.size)
        return VISIT_NEXT;
    writer_map(reply, NULL);
    writer_integer(reply, "seq", (int64_t)record->seq);
    writer_number(reply, "time", record->time);
    writer_text(reply, "kind", kinds[record->kind]);
    if (record->kind == RECORD_COMMAND) {
        writer_text(reply, "verb", record->label);
        writer_encoded(reply, "parameters", record->data.data, record->data.size);
    } else if (record->kind == RECORD_SAMPLES) {
        size_t width = layout_sample_width(&page->layout);
        double *aligned = buffer_resize(&page->history.rows, record->data.size);
        if (aligned)
            wire_write_rows(reply, "samples", memcpy(aligned, record->data.data, record->data.size),
                            record->data.size / (width * sizeof *aligned), width,
                            page->parameters.packed);
        reply->failed |= !aligned;
    }
    writer_end(reply);
    if (reply->buffer.size < PAGE_BYTES / 2)
        return VISIT_NEXT;
    page->last = record->id;
    return VISIT_STOP;
}

static bool read_entries(struct task *task, struct database *reader)
{
    struct page *page = (struct page *)task;
    writer_list(&task->reply, "entries");
    if (!reader_entries(reader, page->history.session, (int64_t)page->parameters.from, write_entry,
                        page))
        return false;
    writer_end(&task->reply);
    if (page->last)
        writer_integer(&task->reply, "next", page->last);
    else
        writer_nil(&task->reply, "next");
    return true;
}

static void start_entries(struct task *task)
{
    task->error.code = ERROR_NONE;
    task_read(task, read_entries, task_finish);
}

static void start_journal(struct task *task)
{
    ((struct history *)task)->session = task->hosted->journal.id;
    task_let_go(task);
    journal_await(task, start_entries);
}

static bool start_page(struct call *call, task_step *turn)
{
    struct page_parameters parameters;
    struct hosted *hosted = call_read_session(call, &parameters);
    if (!hosted || !journal_require(call->service, call->error))
        return false;
    struct page *page = task_for_call(call, hosted, sizeof *page, PAGE_BYTES);
    if (!page)
        return false;
    page->parameters = parameters;
    page->layout = hosted->facts.layout;
    page->history.task.cleanup = free_rows;
    task_enqueue(&page->history.task, turn);
    return true;
}

static bool results(struct call *call)
{
    return start_page(call, start_results);
}

static bool journal(struct call *call)
{
    return start_page(call, start_journal);
}

const struct request history_requests[] = {
    {"results", "Work out past results again", results_fields, ACCESS_READ, results},
    {"journal", "Read a page of a session's journal", journal_fields, ACCESS_READ, journal},
    {0},
};
