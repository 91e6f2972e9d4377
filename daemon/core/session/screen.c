#include "daemon/core/session/screen.h"

#include <math.h>

#include "daemon/core/kernel/sort.h"

// Distances beyond the range, in widths of that range.
static const double FAR_OUTPUT = 1;
static const double FAR_INPUT = 2;
static const double ABSURD = 50;

// In standard deviations of the prediction.
static const double SURPRISE = 5;
static const double MISFIT = 3;

enum { ROWS_FOR_RANGE = 16, SPIKES_TO_EXPECT_MORE = 2, LONGEST_STUCK = 10000, SCRUBBED_ROWS = 256 };

static const double NEVER = 1e9;

void screen_init(struct screen *screen, size_t inputs, size_t outputs, struct arena *arena)
{
    *screen = (struct screen){inputs, outputs};
    screen->channels = arena_take(arena, inputs + outputs, sizeof *screen->channels);
}

void screen_interrupt(struct screen *screen)
{
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++) {
        screen->channels[c].run = 0;
        screen->channels[c].age = NEVER;
        screen->channels[c].alternative = NAN;
    }
    screen->has_surprise = false;
}

void screen_reset(struct screen *screen)
{
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++)
        screen->channels[c] =
            (struct channel_screen){INFINITY, -INFINITY, INFINITY, -INFINITY, NAN};
    screen->seen = screen->tainted = screen->outside = 0;
    screen_interrupt(screen);
}

static inline bool is_beyond(double low, double high, double value, double widths)
{
    double margin = widths * (high - low);
    return high >= low && (value < low - margin || value > high + margin);
}

static inline bool is_far(const struct channel_screen *channel, double value, double widths)
{
    return is_beyond(channel->low, channel->high, value, widths);
}

// Nothing is absurd for a channel that has never moved.
static bool is_absurd(const struct channel_screen *channel, double value)
{
    return channel->high > channel->low && is_far(channel, value, ABSURD);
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

static void suspect(struct screen *screen, struct channel_screen *channel, double *value,
                    double stand_in, size_t span)
{
    channel->run = channel->age == 1 ? channel->run + 1 : 1;
    channel->age = 0;
    for (size_t i = SCREEN_PATIENCE - 1; i > 0; i--)
        channel->suspects[i] = channel->suspects[i - 1];
    channel->suspects[0] = *value;
    *value = stand_in;
    screen->tainted = span + 1;
    screen->spikes++;
}

static void believe(struct screen *screen, struct history *history, size_t index)
{
    struct channel_screen *channel = &screen->channels[index];
    for (size_t i = 0; i < SCREEN_PATIENCE && (double)i < channel->run; i++) {
        if (channel->age + (double)i >= (double)history_count(history) || channel->age < 0)
            break;
        history_back(history, (size_t)channel->age + i)[index] = channel->suspects[i];
        widen(&channel->low, &channel->high, channel->suspects[i]);
        screen->spikes -= screen->spikes > 0;
    }
    channel->run = 0;
    channel->age = NEVER;
    screen->tainted = 0;
}

static bool has_lasted(const struct channel_screen *channel)
{
    return channel->age == 1 && channel->run >= SCREEN_PATIENCE;
}

static void swap_alternatives(struct screen *screen, double *last_row)
{
    for (size_t c = screen->inputs; c < screen->inputs + screen->outputs; c++) {
        double measured = last_row[c];
        if (!isnan(screen->channels[c].alternative)) {
            last_row[c] = screen->channels[c].alternative;
            screen->channels[c].alternative = measured;
        }
    }
}

static void predict_in_hindsight(struct screen *screen, struct history *history,
                                 struct predictor *predictor)
{
    double predicted[CHANNEL_LIMIT];
    bool known = predictor && history_count(history) > predictor->span + 1;
    if (known) {
        swap_alternatives(screen, history_back(history, 1));
        known = predictor_gather(predictor, history_back(history, 0), history->stride);
        swap_alternatives(screen, history_back(history, 1));
    }
    if (known)
        predictor_evaluate(predictor, predicted);
    for (size_t o = 0; o < screen->outputs; o++)
        screen->channels[screen->inputs + o].hindsight = known ? predicted[o] : NAN;
}

bool screen_inputs(struct screen *screen, struct history *history, struct predictor *predictor)
{
    double *row = history_back(history, 0);
    bool any = false;
    for (size_t c = 0; c < screen->inputs && screen->seen >= ROWS_FOR_RANGE; c++) {
        struct channel_screen *channel = &screen->channels[c];
        if (!is_far(channel, row[c], FAR_INPUT))
            continue;
        if (has_lasted(channel)) {
            believe(screen, history, c);
            continue;
        }
        suspect(screen, channel, &row[c], channel->last, predictor ? predictor->span : 0);
        any = any || channel->high > channel->low;
    }
    if (screen->has_surprise)
        predict_in_hindsight(screen, history, predictor);
    screen->has_surprise = false;
    return any;
}

// A suspect input was real if the output moves further than any usual input would move it.
static bool answers_input(struct screen *screen, struct history *history,
                          const struct channel_screen *output, double residual, size_t span)
{
    bool answered = false;
    for (size_t c = 0; c < screen->inputs; c++) {
        const struct channel_screen *input = &screen->channels[c];
        if (input->age > (double)span || is_absurd(input, input->suspects[0]))
            continue;
        if (input->high == input->low || fabs(residual) > (output->high - output->low) / 2) {
            believe(screen, history, c);
            answered = true;
        }
    }
    return answered;
}

// Settles the last row's surprise. True if the history held the wrong one of the two.
static bool reconsider(struct screen *screen, struct history *history, size_t index,
                       double residual, double variance)
{
    struct channel_screen *channel = &screen->channels[index];
    double other = history_back(history, 0)[index] - channel->hindsight, sigma = sqrt(variance);
    bool replaced = channel->replaced != 0;
    bool better =
        fabs(residual) > MISFIT * sigma && fabs(other) < fmin(fabs(residual) / 3, MISFIT * sigma);
    bool wrong =
        history_count(history) > 1 && (better || (replaced && fabs(residual) > SURPRISE * sigma));
    channel->spiky = replaced != wrong ? channel->spiky + 1 : 0;
    screen->spikes += replaced != wrong;
    if (wrong) {
        double *last_row = history_back(history, 1);
        last_row[index] = channel->alternative;
        last_row[index + screen->outputs] = NAN;
        last_row[history->stride - 1] = 0;
    }
    channel->alternative = NAN;
    return wrong;
}

static enum screening note_surprise(struct screen *screen, struct channel_screen *channel,
                                    double *value, double predicted)
{
    if (isnan(predicted))
        return SCREENED_SOUND;
    screen->has_surprise = true;
    channel->replaced = channel->spiky >= SPIKES_TO_EXPECT_MORE;
    channel->alternative = channel->replaced ? *value : predicted;
    *value = channel->replaced ? predicted : *value;
    return channel->replaced ? SCREENED_SUSPECT : SCREENED_SOUND;
}

// A sensor that fails often repeats one absurd code, which no length of time makes true.
static bool is_stuck(const struct channel_screen *channel, double value)
{
    return value == channel->suspects[0] && is_absurd(channel, value) &&
           channel->run < LONGEST_STUCK;
}

enum screening screen_output(struct screen *screen, struct history *history, size_t output,
                             double predicted, double variance, size_t span)
{
    size_t index = screen->inputs + output;
    struct channel_screen *channel = &screen->channels[index];
    double *value = &history_back(history, 0)[index], residual = *value - predicted;
    if (!isnan(channel->alternative) && reconsider(screen, history, index, residual, variance) &&
        !is_absurd(channel, *value))
        return SCREENED_MISLED;
    // With no prediction, the range alone decides.
    if (residual * residual <= SURPRISE * SURPRISE * variance || isnan(*value))
        return SCREENED_SOUND;
    if (!is_absurd(channel, *value) && answers_input(screen, history, channel, residual, span))
        return SCREENED_MISLED;
    double far = screen->outside || isnan(variance) ? ABSURD : FAR_OUTPUT;
    if (screen->seen < ROWS_FOR_RANGE || !is_far(channel, *value, far))
        return note_surprise(screen, channel, value, predicted);
    if (has_lasted(channel) && !is_stuck(channel, *value)) {
        believe(screen, history, index);
        return SCREENED_MISLED;
    }
    bool plausible = !isnan(predicted) && !is_far(channel, predicted, FAR_OUTPUT);
    suspect(screen, channel, value, plausible ? predicted : channel->last, span);
    return SCREENED_SUSPECT;
}

bool screen_finish(struct screen *screen, const double *row, bool learnt, size_t span)
{
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++) {
        struct channel_screen *channel = &screen->channels[c];
        double value = channel->age == 0 ? channel->suspects[0] : row[c];
        if (c < screen->inputs && screen_is_outside(channel, value, SCREEN_MARGIN))
            screen->outside = span + 1;
        if (channel->age++ == 0 || isnan(value))
            continue;
        channel->last = value;
        widen(&channel->low, &channel->high, value);
        if (learnt)
            widen(&channel->learnt_low, &channel->learnt_high, value);
    }
    bool outside = screen->outside > 0;
    screen->seen++;
    screen->outside -= outside;
    screen->tainted -= screen->tainted > 0;
    return outside;
}

int screen_find_suspect(const struct screen *screen, size_t rows)
{
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++)
        if (screen->channels[c].age == 1 && screen->channels[c].run >= (double)rows)
            return (int)c;
    return -1;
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
    struct channel_screen bulk = {sorted[SCREEN_PATIENCE], sorted[count - 1 - SCREEN_PATIENCE]};
    // A true change is still going on in the newest row.
    if (is_far(&bulk, history_back(history, 0)[index], ABSURD / 2) ||
        (!is_absurd(&bulk, sorted[0]) && !is_absurd(&bulk, sorted[count - 1])))
        return;
    struct channel_screen *channel = &screen->channels[index];
    channel->low = bulk.low;
    channel->high = bulk.high;
    for (size_t back = 0; back < rows; back++) {
        double *value = &history_back(history, back)[index];
        if (is_absurd(&bulk, *value)) {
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

void screen_scrub(struct screen *screen, struct history *history)
{
    for (size_t c = 0;
         history_count(history) <= SCRUBBED_ROWS && c < screen->inputs + screen->outputs; c++)
        scrub_channel(screen, history, c);
}

void screen_archive(struct screen *screen, const struct archive *archive)
{
    ARCHIVE_ARRAY(archive, screen, channels, screen->inputs + screen->outputs);
    ARCHIVE(archive, screen, seen);
    ARCHIVE(archive, screen, tainted);
    ARCHIVE(archive, screen, outside);
    ARCHIVE(archive, screen, spikes);
    ARCHIVE(archive, screen, has_surprise);
}
