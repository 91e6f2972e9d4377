#include "daemon/core/intake/screen.h"

#include <math.h>
#include <sys/param.h>

#include "daemon/core/base/sort.h"

// Distances beyond the range, in widths of that range.
static const double FAR_OUTPUT = 1;
static const double FAR_INPUT = 2;
static const double FAULT_CODE = 8; // for a value that repeats exactly
static const double EXTREME = 50;

// In standard deviations of the prediction. Within range it takes the second to be a spike.
static const double SURPRISE = 5, SPIKE = 8;
// A surprise was a spike if the next row undoes this share of it.
static const double UNDONE = 0.5;
static const double PROVEN_WIDTH = 15; // standard deviations
// An input jumps about if its mean squared step passes this share of its width squared.
static const double ROUGH = 0.003;

enum {
    LONGEST_SPIKE = 3,
    CALM_ROWS = 8,
    SPIKES_TO_EXPECT_MORE = 2,
    LONGEST_FAULT = 10000,
    SCRUBBED_ROWS = 256
};

void screen_init(struct screen *screen, size_t inputs, size_t outputs, struct arena *arena)
{
    *screen = (struct screen){inputs, outputs};
    screen->channels = arena_take(arena, inputs + outputs, sizeof *screen->channels);
    for (size_t c = 0; screen->channels && c < inputs + outputs; c++)
        screen->channels[c].suspects = arena_doubles(arena, SCREEN_SUSPECTS);
}

void screen_interrupt(struct screen *screen)
{
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++) {
        screen->channels[c].run = 0;
        screen->channels[c].absent++;
    }
}

void screen_reset(struct screen *screen)
{
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++)
        screen->channels[c] =
            (struct channel_screen){INFINITY,  -INFINITY, INFINITY,
                                    -INFINITY, NAN,       .suspects = screen->channels[c].suspects};
    screen->seen = screen->outside = screen->upheaval = 0;
    screen->proven = false;
}

static inline bool is_beyond(double low, double high, double value, double widths)
{
    double margin = widths * (high - low);
    return high >= low && (value < low - margin || value > high + margin);
}

// Nothing is far for a channel that has never moved.
static inline bool is_far(const struct channel_screen *channel, double value, double widths)
{
    return is_beyond(channel->low, channel->high, value, widths) && channel->high > channel->low;
}

bool screen_is_outside(const struct channel_screen *channel, double value, double margin)
{
    return is_beyond(channel->learnt_low, channel->learnt_high, value, margin);
}

static inline void widen(double *low, double *high, double value)
{
    *low = value < *low ? value : *low;
    *high = value > *high ? value : *high;
}

// Counting back from the latest.
static double *suspect_at(const struct channel_screen *channel, uint64_t back)
{
    return &channel->suspects[(channel->run - 1 - back) % SCREEN_SUSPECTS];
}

double screen_suspect(const struct channel_screen *channel, size_t rows)
{
    return channel->run >= rows && channel->run && !channel->since_run ? *suspect_at(channel, 0)
                                                                       : NAN;
}

static inline void take_value(struct channel_screen *channel, double value)
{
    channel->since_run++;
    if (isnan(value)) {
        channel->absent++;
        return;
    }
    double step = value - channel->last;
    if (channel->absent == 0 && !isnan(step))
        channel->step_power += (step * step + 1e-250 - channel->step_power) / 64;
    channel->streak = channel->absent > LONGEST_HOLD ? 0 : channel->streak + 1;
    channel->absent = 0;
    channel->last = value;
    widen(&channel->low, &channel->high, value);
}

// `newest` is 1 if the channel has not seen the newest row yet.
static void accept_suspects(struct screen *screen, struct history *history, size_t index,
                            size_t newest)
{
    struct channel_screen *channel = &screen->channels[index];
    for (uint64_t i = 0; i < channel->run; i++) {
        size_t back = newest + channel->since_run + i;
        // What was held in place of those that the ring has lost was wrong.
        double value = i < SCREEN_SUSPECTS ? *suspect_at(channel, i) : NAN;
        if (back < history_count(history))
            history_back(history, back)[index] = value;
        else if (i >= SCREEN_SUSPECTS)
            break;
        widen(&channel->low, &channel->high, value);
    }
    channel->last = channel->since_run ? channel->last : *suspect_at(channel, 0);
    screen->spikes -= MIN(screen->spikes, channel->run);
    screen->upheaval = index < screen->inputs ? SCREEN_SUSPECTS : screen->upheaval;
    channel->run = channel->streak = 0;
}

// How many suspects in a row it takes before this one is accepted.
static uint64_t suspects_to_accept(const struct screen *screen,
                                   const struct channel_screen *channel, double value)
{
    if (screen->proven && value == screen_suspect(channel, 1) && is_far(channel, value, FAULT_CODE))
        return LONGEST_FAULT;
    return screen->proven && is_far(channel, value, EXTREME) ? SCREEN_SUSPECTS : LONGEST_SPIKE;
}

// True if the value stays a suspect.
static bool hold_as_suspect(struct screen *screen, struct history *history, size_t index,
                            uint64_t needed)
{
    struct channel_screen *channel = &screen->channels[index];
    double *value = &history_back(history, 0)[index];
    channel->run = channel->since_run ? 0 : channel->run;
    if (channel->run >= needed) {
        accept_suspects(screen, history, index, 1);
        return false;
    }
    for (size_t c = screen->inputs;
         !channel->run && index < screen->inputs && c < screen->inputs + screen->outputs; c++) {
        screen->channels[c].earlier_low = screen->channels[c].low;
        screen->channels[c].earlier_high = screen->channels[c].high;
    }
    channel->run++;
    channel->absent++;
    channel->since_run = 0;
    *suspect_at(channel, 0) = *value;
    *value = NAN;
    screen->spikes++;
    return true;
}

// Its rows become unknown, but for those that the next predictions need.
static void end_outage(struct screen *screen, struct history *history, size_t index, size_t span)
{
    const struct channel_screen *channel = &screen->channels[index];
    double value = history_back(history, 0)[index];
    if (!(fabs(value - channel->last) > SCREEN_MARGIN * screen_width(channel)))
        return;
    for (size_t back = 1; back <= channel->absent && back < history_count(history); back++)
        history_back(history, back)[index] = back <= span ? value : NAN;
    screen->misled = true;
}

bool screen_inputs(struct screen *screen, struct history *history, size_t span)
{
    double *row = history_back(history, 0);
    bool any = screen->outage = screen->misled = false;
    for (size_t c = 0; c < screen->inputs; c++) {
        struct channel_screen *channel = &screen->channels[c];
        if (screen->seen >= ROWS_FOR_RANGE && is_far(channel, row[c], FAR_INPUT) &&
            hold_as_suspect(screen, history, c, suspects_to_accept(screen, channel, row[c]))) {
            any = true;
        } else {
            if (screen_is_away(channel))
                end_outage(screen, history, c, span);
            take_value(channel, row[c]);
        }
        if (!isnan(row[c]))
            continue;
        screen->outage |= screen_is_away(channel) && channel->absent <= SCREEN_SUSPECTS;
        double width = screen_width(channel);
        bool unknown = channel->step_power > ROUGH * width * width && width > 0 &&
                       (channel->absent <= LONGEST_SPIKE || !channel->since_run);
        row[c] = unknown ? NAN : isnan(channel->last) ? 0 : channel->last;
    }
    return any;
}

// An output that leaves its range soon after an input seemed to, and in some proportion to it,
// shows that the input really did.
static bool answers_input(struct screen *screen, struct history *history,
                          const struct channel_screen *output, double value)
{
    double widths = fmax(value - output->earlier_high, output->earlier_low - value) /
                    (output->earlier_high - output->earlier_low);
    bool answered = false;
    for (size_t c = 0; c < screen->inputs; c++) {
        const struct channel_screen *input = &screen->channels[c];
        bool pulse = input->run <= LONGEST_SPIKE;
        if (!input->run || input->since_run > (pulse ? ROWS_FOR_RANGE : SCREEN_SUSPECTS))
            continue;
        // An input that has only wavered about its level has yet to show its range.
        double width = fmax(screen_width(input), SCREEN_MARGIN * fabs(input->high));
        if (fabs(*suspect_at(input, 0) - input->high) > EXTREME * (pulse ? 1 : widths) * width)
            continue;
        accept_suspects(screen, history, c, 0);
        answered = true;
    }
    return answered;
}

static bool suspect_output(struct screen *screen, struct history *history, size_t index,
                           double error, double variance)
{
    struct channel_screen *channel = &screen->channels[index];
    double value = history_back(history, 0)[index];
    if (screen->seen < ROWS_FOR_RANGE || isnan(value))
        return false;
    if (is_beyond(channel->earlier_low, channel->earlier_high, value, FAR_OUTPUT / 2) &&
        suspects_to_accept(screen, channel, value) < LONGEST_FAULT &&
        answers_input(screen, history, channel, value))
        screen->outside++;
    if (error * error <= SURPRISE * SURPRISE * variance)
        return false;
    // A model is expected to err where it has not been.
    bool predicted = !screen->outside && !isnan(error * variance);
    if (is_far(channel, value, predicted ? FAR_OUTPUT : EXTREME)) {
        uint64_t needed = suspects_to_accept(screen, channel, value);
        return hold_as_suspect(screen, history, index,
                               screen->upheaval && needed < LONGEST_FAULT ? 1 : needed);
    }
    // A spike comes alone, out of calm. Surprises in a cluster are the plant's own.
    bool alone = channel->calm >= CALM_ROWS;
    channel->spikes_in_range = alone ? channel->spikes_in_range : 0;
    channel->calm = 0;
    predicted &= alone && error * error > SPIKE * SPIKE * variance;
    channel->surprise = predicted ? error : 0;
    channel->before_surprise = channel->last;
    return predicted && channel->spikes_in_range >= SPIKES_TO_EXPECT_MORE &&
           hold_as_suspect(screen, history, index, 1);
}

// Errors have heavy tails on many rigs, so a surprise within range is accepted, until the next row
// has shown twice running that it should not have been. True if this one was a spike.
static bool settle_surprise(struct screen *screen, struct history *history, size_t index,
                            double error, double variance)
{
    struct channel_screen *channel = &screen->channels[index];
    double back = history_back(history, 0)[index] - channel->before_surprise;
    bool was_suspect = channel->run && !channel->since_run;
    bool spike = was_suspect ? error * error <= SURPRISE * SURPRISE * variance
                             : error / channel->surprise < -UNDONE ||
                                   (fabs(back / channel->surprise) < UNDONE / 2 &&
                                    error / channel->surprise < UNDONE / 2);
    channel->spikes_in_range = spike ? channel->spikes_in_range + 1 : 0;
    if (!spike || was_suspect || history_count(history) < 2)
        return spike;
    history_back(history, 1)[index] = history_back(history, 1)[index + screen->outputs] = NAN;
    screen->spikes++;
    return true;
}

bool screen_output(struct screen *screen, struct history *history, size_t output, double predicted,
                   double variance)
{
    size_t index = screen->inputs + output;
    struct channel_screen *channel = &screen->channels[index];
    double value = history_back(history, 0)[index], error = value - predicted;
    bool rebound = channel->surprise != 0 && !isnan(error) &&
                   settle_surprise(screen, history, index, error, variance);
    channel->surprise = 0;
    channel->calm++;
    if (!(rebound && !is_far(channel, value, FAR_OUTPUT)) &&
        suspect_output(screen, history, index, error, variance))
        return true;
    take_value(channel, value);
    double width = screen_width(channel);
    screen->proven |= width * width > PROVEN_WIDTH * PROVEN_WIDTH * variance && variance > 0;
    return false;
}

void screen_accept(struct screen *screen, const double *row)
{
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++)
        take_value(&screen->channels[c], row[c]);
}

bool screen_finish(struct screen *screen, const double *row, bool learnt, size_t span)
{
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++) {
        struct channel_screen *channel = &screen->channels[c];
        double value = channel->since_run ? row[c] : screen_suspect(channel, 1);
        if (c < screen->inputs && !channel->absent &&
            screen_is_outside(channel, value, SCREEN_MARGIN))
            screen->outside = span + 1;
        if (learnt && !channel->absent)
            widen(&channel->learnt_low, &channel->learnt_high, value);
    }
    bool outside = screen->outside > 0;
    screen->seen++;
    screen->outside -= outside;
    screen->upheaval -= screen->upheaval > 0;
    return outside;
}

static void scrub_channel(struct screen *screen, struct history *history, size_t index)
{
    double sorted[SCRUBBED_ROWS];
    size_t rows = history_count(history), count = 0;
    for (size_t back = 0; back < rows; back++)
        if (!isnan(history_back(history, back)[index]))
            sorted[count++] = history_back(history, back)[index];
    if (count < ROWS_FOR_RANGE)
        return;
    sort_ascending(sorted, count);
    struct channel_screen bulk = {sorted[LONGEST_SPIKE], sorted[count - 1 - LONGEST_SPIKE]};
    // A true change is still going on in the newest row.
    if (is_far(&bulk, history_back(history, 0)[index], EXTREME / 2) ||
        (!is_far(&bulk, sorted[0], EXTREME) && !is_far(&bulk, sorted[count - 1], EXTREME)))
        return;
    struct channel_screen *channel = &screen->channels[index];
    channel->low = bulk.low;
    channel->high = bulk.high;
    channel->step_power = fmin(channel->step_power, pow(screen_width(&bulk), 2));
    for (size_t back = 0; back < rows; back++) {
        double *value = &history_back(history, back)[index];
        if (is_far(&bulk, *value, EXTREME)) {
            *value = NAN;
            screen->spikes++;
        }
        widen(&channel->low, &channel->high, *value);
        for (size_t o = 0; o < screen->outputs; o++)
            history_back(history, back)[screen->inputs + screen->outputs + o] = NAN;
    }
    channel->learnt_low = channel->low;
    channel->learnt_high = channel->high;
}

bool screen_scrub(struct screen *screen, struct history *history)
{
    uint64_t before = screen->spikes;
    for (size_t c = 0;
         history_count(history) <= SCRUBBED_ROWS && c < screen->inputs + screen->outputs; c++)
        scrub_channel(screen, history, c);
    return screen->spikes > before;
}

static void archive_channel(struct channel_screen *channel, const struct archive *archive)
{
    ARCHIVE(archive, channel, low);
    ARCHIVE(archive, channel, high);
    ARCHIVE(archive, channel, learnt_low);
    ARCHIVE(archive, channel, learnt_high);
    ARCHIVE(archive, channel, last);
    ARCHIVE(archive, channel, absent);
    ARCHIVE(archive, channel, streak);
    ARCHIVE(archive, channel, step_power);
    ARCHIVE(archive, channel, surprise);
    ARCHIVE(archive, channel, before_surprise);
    ARCHIVE(archive, channel, spikes_in_range);
    ARCHIVE(archive, channel, calm);
    ARCHIVE(archive, channel, earlier_low);
    ARCHIVE(archive, channel, earlier_high);
    ARCHIVE(archive, channel, run);
    ARCHIVE(archive, channel, since_run);
    ARCHIVE_ARRAY(archive, channel, suspects, MIN(channel->run, SCREEN_SUSPECTS));
}

void screen_archive(struct screen *screen, const struct archive *archive)
{
    ARCHIVE_ITEMS(archive, screen, channels, screen->inputs + screen->outputs, archive_channel);
    ARCHIVE(archive, screen, seen);
    ARCHIVE(archive, screen, outside);
    ARCHIVE(archive, screen, upheaval);
    ARCHIVE(archive, screen, spikes);
    ARCHIVE(archive, screen, proven);
}
