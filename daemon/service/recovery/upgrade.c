#include "daemon/service/recovery/upgrade.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "daemon/service/durable/snapshot.h"
#include "daemon/service/recovery/replay.h"
#include "daemon/store/results.h"

struct upgrade {
    struct replay replay;
    struct hosted_session *hosted; // as of the latest snapshot, with the core that is replayed
    struct journal *journal;
    struct database reader;
    struct error reading, *writing;
    bool has_failed;          // to write
    struct event_list events; // the latest that were written
};

static bool fill(struct upgrade *upgrade, struct store_entry entry)
{
    upgrade->has_failed = upgrade->has_failed || !store_fill(upgrade->journal->store, &entry);
    return !upgrade->has_failed;
}

static void forget_predictions(const struct row_layout *layout, double *row)
{
    row[RESULT_STATE] = NAN;
    row[RESULT_FLAGS] = (unsigned)row[RESULT_FLAGS] & RESULT_AFTER_GAP;
    for (size_t o = 0; o < layout->outputs; o++) {
        double *output = row + layout_output_column(layout, o);
        output[RESULT_PREDICTED] = output[RESULT_RESIDUAL] = output[RESULT_SIGMA] = NAN;
        if (layout->ahead)
            row[layout_ahead_column(layout, o)] = NAN;
    }
}

static bool fill_results(struct replay *replay, const struct store_entry *source)
{
    struct upgrade *upgrade = (struct upgrade *)replay;
    const struct row_layout *layout = &replay->effects.facts.layout;
    struct store_entry entry = {
        .session = source->session, .width = layout_result_width(layout), .time = source->time};
    double *rows = replay->effects.sink.results;
    for (size_t i = 0; i < replay->effects.sink.count; i++)
        forget_predictions(layout, rows + i * entry.width);
    for (size_t count = replay->effects.sink.count, some; count; count -= some) {
        entry.kind = ENTRY_RESULTS;
        entry.seq = (uint64_t)rows[RESULT_SEQ];
        entry.offset = some = results_in_block(entry.seq, count);
        entry.data.data = (char *)rows;
        rows += some * entry.width;
        fill(upgrade, entry);
        uint64_t end = entry.seq + some;
        entry.kind = ENTRY_SUMMARY;
        for (entry.offset = 0; summary_is_due(entry.offset, end); entry.offset++) {
            entry.seq = end - summary_span(entry.offset);
            fill(upgrade, entry);
        }
    }
    return !upgrade->has_failed;
}

// Each snapshot holds the latest events of its time, so most of them come again and again.
static void fill_events(struct upgrade *upgrade, int64_t session)
{
    struct event_list *events = &upgrade->hosted->events;
    for (struct event *event; (event = event_list_take(events));) {
        if (event_list_has(&upgrade->events, event)) {
            free(event);
            continue;
        }
        struct writer map = {0};
        event_number(&upgrade->events, event);
        event_write(event, &map);
        if (map.failed)
            upgrade->has_failed = !error_no_memory(upgrade->writing);
        fill(upgrade, (struct store_entry){.session = session,
                                           .kind = ENTRY_EVENT,
                                           .seq = event->seq,
                                           .offset = event->index,
                                           .time = event->time,
                                           .data = map.buffer});
        writer_free(&map);
        event_list_add(&upgrade->events, event, RECENT_EVENTS);
    }
}

static bool shapes_rows(const struct store_entry *entry)
{
    return entry->kind == ENTRY_SAMPLES || strcmp(entry->label, "gap") == 0 ||
           strcmp(entry->label, "flush") == 0;
}

static enum visit upgrade_entry(void *context, const struct store_entry *entry)
{
    struct upgrade *upgrade = context;
    struct replay *replay = &upgrade->replay;
    bool done = true;
    if (entry_is_snapshot(entry->kind)) {
        done = snapshot_restore(upgrade->hosted, entry->data.data, entry->data.size,
                                &(struct session_limits){SIZE_MAX, SIZE_MAX}, replay->error);
        replay->core = upgrade->hosted->core;
        fill_events(upgrade, entry->session);
        sd_notify(0, "EXTEND_TIMEOUT_USEC=120000000");
    } else if (replay->core && shapes_rows(entry)) {
        // Learning would take as long as it did the first time. This fails until there is a model.
        if (session_facts(replay->core).state != RESULT_FROZEN)
            replay_command(replay->core, "freeze", NULL, &(struct error){0});
        done = replay_entry(replay, entry);
    }
    return done && !upgrade->has_failed ? VISIT_NEXT : VISIT_FAILED;
}

static enum visit upgrade_session(void *context, const struct store_entry *session)
{
    struct upgrade *upgrade = context;
    upgrade->replay.core = NULL;
    upgrade->hosted = hosted_new("");
    bool read = upgrade->hosted
                    ? reader_entries(&upgrade->reader, session->session, 0, upgrade_entry, upgrade)
                    : error_no_memory(&upgrade->reading);
    hosted_release(upgrade->hosted);
    event_list_clear(&upgrade->events);
    if (upgrade->has_failed || (!read && upgrade->reading.code == ERROR_MEMORY))
        return VISIT_FAILED;
    if (!read)
        log_warning("some past rows of %s will be missing: %s", session->label,
                    upgrade->reading.text);
    return VISIT_NEXT;
}

static bool fill_all(void *context, struct error *error)
{
    struct upgrade upgrade = {
        {NULL, &upgrade.reading, fill_results}, NULL, context, .writing = error};
    bool filled = database_open(&upgrade.reader, upgrade.journal->directory, DATABASE_READ,
                                &upgrade.reading) &&
                  reader_sessions(&upgrade.reader, upgrade_session, &upgrade);
    if (!filled && !upgrade.has_failed)
        *error = upgrade.reading;
    replay_free(&upgrade.replay);
    database_close(&upgrade.reader);
    return filled;
}

bool upgrade_store(struct journal *journal, struct error *error)
{
    log_info("upgrading the store to format 2");
    return store_upgrade(journal->store, fill_all, journal, error) ||
           error_within(error, "the store was not upgraded, and is as it was");
}
