// The references' lives, and the list of alarms.
#include "daemon/core/monitor/monitor.h"

#include <sys/param.h>

enum { MOST_ROWS = 8192, FEWEST_ROWS = 900 };

void monitor_init(struct monitor *monitor, struct arena *arena)
{
    monitor->channels =
        arena_take(arena, monitor->inputs + monitor->outputs, sizeof *monitor->channels);
    monitor->watched = arena_take(arena, monitor->outputs, sizeof *monitor->watched);
}

void monitor_free(struct monitor *monitor)
{
    for (size_t o = 0; monitor->watched && o < monitor->outputs; o++) {
        reference_free(monitor->watched[o].reference);
        predictor_free(monitor->watched[o].successor);
    }
}

void monitor_set_alarm(struct monitor *monitor, struct alarm *slot, struct alarm alarm)
{
    struct alarm earlier = *slot;
    bool same = alarm.fault == earlier.fault && (!alarm.fault || alarm.channel == earlier.channel);
    // A fault that has doubled or halved is news.
    same &= !alarm.fault || alarm.fault == FAULT_LIMIT ||
            !(fabs(log2(alarm.size / earlier.announced_size)) > 1);
    alarm.announced_size = same ? earlier.announced_size : alarm.size;
    alarm.since = earlier.fault ? earlier.since : alarm.since;
    alarm.raised = earlier.fault ? earlier.raised : *monitor->seq;
    *slot = alarm;
    if (!same)
        monitor->announce(monitor->context, slot, &earlier);
}

void monitor_clear_suspicion(struct monitor *monitor, size_t output)
{
    struct output_monitor *watched = &monitor->watched[output];
    watched->suspected = false;
    monitor_set_alarm(monitor, &watched->alarm, (struct alarm){0});
}

static void drop_reference(struct monitor *monitor, size_t output)
{
    monitor_clear_suspicion(monitor, output);
    reference_free(monitor->watched[output].reference);
    predictor_free(monitor->watched[output].successor);
    monitor->watched[output] = (struct output_monitor){.healthy_from = monitor->history->total};
}

void monitor_accept(struct monitor *monitor)
{
    for (size_t o = 0; o < monitor->outputs; o++)
        if (monitor->watched[o].suspected)
            drop_reference(monitor, o);
    for (size_t c = 0; c < monitor->inputs + monitor->outputs; c++) {
        struct channel_monitor *channel = &monitor->channels[c];
        channel->limit_accepted |= channel->limit.fault != FAULT_NONE;
        channel->sensor_accepted |= channel->sensor.fault != FAULT_NONE;
        monitor_set_alarm(monitor, &channel->limit, (struct alarm){0});
        monitor_set_alarm(monitor, &channel->sensor, (struct alarm){0});
    }
}

void monitor_restart(struct monitor *monitor, enum monitor_mode mode)
{
    monitor_accept(monitor);
    for (size_t o = 0; o < monitor->outputs; o++)
        drop_reference(monitor, o);
    monitor->mode = mode;
}

void monitor_switch(struct monitor *monitor, bool automatic)
{
    if (automatic && monitor->mode == MONITOR_OFF)
        monitor->mode = MONITOR_AUTOMATIC;
    else if (!automatic && monitor->mode == MONITOR_AUTOMATIC)
        monitor_restart(monitor, MONITOR_OFF);
}

void monitor_configure(struct monitor *monitor)
{
    for (size_t o = 0; o < monitor->outputs; o++)
        if (monitor->watched[o].reference)
            charts_set_limits(&monitor->watched[o].reference->charts,
                              monitor->settings->false_rate);
}

static struct record healthy_rows(const struct monitor *monitor, size_t output,
                                  const struct learnt_output *learnt)
{
    const struct output_monitor *watched = &monitor->watched[output];
    uint64_t first = MAX(watched->healthy_from, watched->reference ? 0 : learnt->first_row);
    return history_latest(monitor->history, MIN(MOST_ROWS, monitor->history->total - first));
}

static struct reference *make_reference(const struct monitor *monitor, size_t output,
                                        const struct predictor *model, const struct record *rows,
                                        size_t fresh, uint64_t response_time)
{
    struct reference *made = reference_create(predictor_copy(model), output);
    if (!made || !reference_calibrate(made, rows, fresh, response_time)) {
        reference_free(made);
        return NULL;
    }
    charts_set_limits(&made->charts, monitor->settings->false_rate);
    return made;
}

// A slow fault could creep in with each renewal, so they come only as the healthy rows grow by
// half.
static void schedule_renewal(struct monitor *monitor, struct output_monitor *watched)
{
    watched->next_renewal =
        monitor->history->total + (monitor->history->total - watched->healthy_from) / 2;
}

static void install(struct monitor *monitor, size_t output, struct reference *reference,
                    bool new_model)
{
    struct output_monitor *watched = &monitor->watched[output];
    reference_free(watched->reference);
    watched->reference = reference;
    if (!new_model)
        return;
    watched->since = *monitor->seq;
    watched->count = 0;
}

bool monitor_pin(struct monitor *monitor, size_t output, const struct learnt_output *learnt)
{
    struct record rows = history_latest(
        monitor->history, MIN(MOST_ROWS, monitor->history->total - learnt->first_row));
    struct reference *made =
        make_reference(monitor, output, learnt->model, &rows, rows.count, learnt->response_time);
    if (!made)
        return false;
    monitor->watched[output].healthy_from = monitor->history->total - rows.count;
    install(monitor, output, made, true);
    schedule_renewal(monitor, &monitor->watched[output]);
    return true;
}

// A rig that has been at rest shows less of the plant than the reference was proven on.
static bool is_narrower(const struct reference *newer, const struct reference *older)
{
    for (size_t c = 0; c <= newer->predictor->lags.inputs; c++)
        if (reference_width(newer, c) < 0.8 * reference_width(older, c))
            return true;
    return false;
}

static bool may_be_faulty(const struct monitor *monitor, size_t output)
{
    for (size_t c = 0; c <= monitor->inputs; c++)
        if (monitor->channels[c < monitor->inputs ? c : c + output].sensor.fault)
            return true;
    return monitor->watched[output].suspected;
}

// The present reference competes, so that a model which has only followed the latest rows loses.
static void test_successor(struct monitor *monitor, size_t output, const struct record *rows,
                           uint64_t response_time)
{
    struct output_monitor *watched = &monitor->watched[output];
    const struct reference *old = watched->reference;
    size_t fresh = monitor->history->total - watched->successor_row;
    struct reference *made =
        make_reference(monitor, output, watched->successor, rows, fresh, response_time);
    struct reference *again =
        old ? make_reference(monitor, output, old->predictor, rows, fresh, response_time) : NULL;
    bool stays = again && (!made || again->noise <= made->noise);
    struct reference *best = stays ? again : made;
    reference_free(stays ? made : again);
    if (best && best->noise > 0 &&
        !(old && watched->uncovered <= rows->count / 8 && is_narrower(best, old)))
        install(monitor, output, best, !stays);
    else
        reference_free(best);
    watched->uncovered = 0;
    predictor_free(watched->successor);
    watched->successor = NULL;
}

// A model errs more on new samples than on those it has learnt from, so each is validated for a
// while before it becomes the reference.
void monitor_review(struct monitor *monitor, size_t output, const struct learnt_output *learnt,
                    bool proven)
{
    struct output_monitor *watched = &monitor->watched[output];
    uint64_t total = monitor->history->total;
    bool pinned = monitor->mode == MONITOR_PINNED && watched->reference;
    if (monitor->mode == MONITOR_OFF || may_be_faulty(monitor, output))
        return;
    struct record rows = healthy_rows(monitor, output, learnt);
    if (watched->successor && total - watched->successor_row >= MAX(FEWEST_ROWS, rows.count / 4))
        test_successor(monitor, output, &rows, learnt->response_time);
    if (watched->successor || (!proven && !pinned) ||
        rows.count < MIN(2 * FEWEST_ROWS, monitor->history->kept / 2) ||
        (total < watched->next_renewal && watched->uncovered <= rows.count / 8))
        return;
    watched->successor = predictor_copy(pinned ? watched->reference->predictor : learnt->model);
    watched->successor_row = total;
    schedule_renewal(monitor, watched);
}

void monitor_interrupt(struct monitor *monitor)
{
    for (size_t o = 0; o < monitor->outputs; o++)
        if (monitor->watched[o].reference)
            reference_restart(monitor->watched[o].reference);
}

bool monitor_is_complete(const struct monitor *monitor)
{
    for (size_t o = 0; o < monitor->outputs; o++)
        if (!monitor->watched[o].reference)
            return false;
    return true;
}

const struct alarm *monitor_next_alarm(const struct monitor *monitor, size_t *place)
{
    size_t of_channels = 2 * (monitor->inputs + monitor->outputs);
    while (*place < of_channels + monitor->outputs) {
        size_t at = (*place)++;
        const struct alarm *alarm = at >= of_channels ? &monitor->watched[at - of_channels].alarm
                                    : at % 2          ? &monitor->channels[at / 2].limit
                                                      : &monitor->channels[at / 2].sensor;
        if (alarm->fault)
            return alarm;
    }
    return NULL;
}

static void archive_channel(struct channel_monitor *channel, size_t channels,
                            const struct archive *archive)
{
    alarm_archive(&channel->limit, "limit", channels, archive);
    alarm_archive(&channel->sensor, "sensor", channels, archive);
    ARCHIVE(archive, channel, limit_accepted);
    ARCHIVE(archive, channel, sensor_accepted);
    ARCHIVE(archive, channel, inside);
    ARCHIVE(archive, channel, repeats);
    ARCHIVE(archive, channel, last);
    ARCHIVE(archive, channel, motion);
}

static void archive_output(struct monitor *monitor, size_t output,
                           const struct document_context *context, const struct archive *archive)
{
    struct output_monitor *watched = &monitor->watched[output];
    size_t channels = monitor->inputs + monitor->outputs;
    ARCHIVE(archive, watched, healthy_from);
    ARCHIVE(archive, watched, next_renewal);
    if (archive_has(archive, "trial", watched->successor)) {
        struct archive nested = archive_enter(archive, "trial");
        watched->successor = document_archive(watched->successor, context, &nested);
        archive_require(&nested, "first_output",
                        watched->successor && predictor_has_output(watched->successor, output));
        archive_leave(&nested);
        archive_count(archive, "trial_row", &watched->successor_row);
    }
    if (!archive_has(archive, "reference", watched->reference))
        return;
    struct archive nested = archive_enter(archive, "reference");
    watched->reference = reference_archive(watched->reference, output, context, &nested);
    archive_leave(&nested);
    ARCHIVE(archive, watched, since);
    ARCHIVE(archive, watched, uncovered);
    ARCHIVE(archive, watched, count);
    ARCHIVE(archive, watched, bias);
    ARCHIVE(archive, watched, error);
    ARCHIVE(archive, watched, learning_error);
    ARCHIVE(archive, watched, suspected);
    ARCHIVE(archive, watched, plain);
    ARCHIVE(archive, watched, onset);
    ARCHIVE(archive, watched, first_excursion);
    ARCHIVE(archive, watched, last_excursion);
    ARCHIVE(archive, watched, last_diagnosis);
    ARCHIVE(archive, watched, next_check);
    if (archive_has(archive, "jump_row", watched->jump_row))
        ARCHIVE(archive, watched, jump_row);
    diagnosis_archive(&watched->diagnosis, channels, archive);
    alarm_archive(&watched->alarm, "alarm", channels, archive);
}

void monitor_archive(struct monitor *monitor, const struct document_context *context,
                     const struct archive *archive)
{
    size_t channels = monitor->inputs + monitor->outputs;
    ARCHIVE_ENUM(archive, monitor, mode, MONITOR_MODES);
    for (size_t c = 0; c < channels; c++) {
        struct archive nested = archive_enter_item(archive, "channel", c);
        archive_channel(&monitor->channels[c], channels, &nested);
        archive_leave(&nested);
    }
    for (size_t o = 0; o < monitor->outputs; o++) {
        struct archive nested = archive_enter_item(archive, "output", o);
        archive_output(monitor, o, context, &nested);
        archive_leave(&nested);
    }
    if (archive_loading(archive) && !archive_failed(archive))
        monitor_configure(monitor);
}
