#include "daemon/core/export/state_space.h"

#include <stdio.h>
#include <sys/param.h>

enum { STATE_LIMIT = 2000, STATE_NAME_SIZE = 2 * CHANNEL_NAME_SIZE + 24 };

struct realization {
    struct state_space *system;
    const struct exported *exported;
    // The first state of each input, and then of each part. The last entry is the end.
    size_t first[CHANNEL_LIMIT + 1];
    char (*names)[STATE_NAME_SIZE];
};

static size_t place_states(struct realization *work)
{
    const struct composite *model = work->exported->model;
    size_t inputs = work->exported->channels->inputs;
    for (size_t i = 0; i < inputs; i++) {
        size_t end = 1;
        for (size_t p = 0; p < model->count; p++) {
            struct lag_range range = model->parts[p]->lags.of[i];
            end = MAX(end, range.count ? (size_t)range.first + range.count : 0);
        }
        work->first[i + 1] = work->first[i] + end - 1;
    }
    for (size_t p = 0; p < model->count; p++) {
        const struct predictor *part = model->parts[p];
        size_t count = composite_repeats(model, p) ? 0 : part->measured - part->input_taps;
        work->first[inputs + p + 1] = work->first[inputs + p] + count;
    }
    return work->first[inputs + model->count];
}

// Each lag after the first takes the one before it. `user` is the output that a part gives.
static void add_state(struct realization *work, size_t state, size_t channel, size_t lag,
                      size_t user)
{
    const char *const *names = work->exported->channels->names;
    if (lag > 1)
        work->system->a[(state - 1) * work->system->states + state] = 1;
    snprintf(work->names[state], STATE_NAME_SIZE, "%s(t-%zu)%s%s", names[channel], lag,
             user == channel ? "" : " for ", user == channel ? "" : names[user]);
    work->system->names[state] = work->names[state];
}

// Fills one row of A and B, or of C and D, with a part's slopes.
static void put_slopes(const struct realization *work, size_t part, const double *slopes,
                       double *by_states, double *by_inputs, size_t rows)
{
    const struct predictor *predictor = work->exported->model->parts[part];
    size_t first = work->first[work->system->inputs + part];
    for (size_t i = 0; i < predictor->measured; i++) {
        struct tap tap = predictor->taps[i];
        if (i >= predictor->input_taps)
            by_states[(first + i - predictor->input_taps) * rows] = slopes[i];
        else if (tap.lag > 0)
            by_states[(work->first[tap.channel] + tap.lag - 1) * rows] = slopes[i];
        else
            by_inputs[tap.channel * rows] = slopes[i];
    }
}

static void add_part(struct realization *work, size_t part)
{
    const struct composite *model = work->exported->model;
    struct state_space *system = work->system;
    struct predictor *predictor = model->parts[part];
    size_t inputs = system->inputs, state = work->first[inputs + part];
    double predicted[CHANNEL_LIMIT], slopes[REGRESSOR_LIMIT];
    predictor_evaluate(predictor, predicted);
    for (size_t own = 0; own < predictor->lags.outputs; own++) {
        size_t output = predictor->first_output + own;
        bool gives = composite_part(model, output) == predictor;
        predictor_differentiate(predictor, own, NULL, slopes);
        if (gives)
            put_slopes(work, part, slopes, system->c + output, system->d + output, system->outputs);
        for (size_t lag = 1; lag <= predictor->lags.of[inputs + own].count; lag++, state++) {
            add_state(work, state, inputs + output, lag, inputs + (gives ? output : part));
            if (lag == 1)
                put_slopes(work, part, slopes, system->a + state, system->b + state,
                           system->states);
        }
    }
}

bool state_space_realize(struct state_space *system, const struct exported *exported,
                         struct arena *arena, struct error *error)
{
    struct realization work = {system, exported};
    size_t inputs = exported->channels->inputs, outputs = exported->channels->outputs;
    size_t states = place_states(&work);
    if (states > STATE_LIMIT)
        return error_set(error, ERROR_LIMIT,
                         "the matrices would have %zu states, one for each sample of dead time and "
                         "each lag, and the limit is %d; decimate the samples, or export an FMU",
                         states, STATE_LIMIT);
    *system = (struct state_space){states,
                                   inputs,
                                   outputs,
                                   arena_doubles(arena, states * states),
                                   arena_doubles(arena, states * inputs),
                                   arena_doubles(arena, outputs * states),
                                   arena_doubles(arena, outputs * inputs),
                                   arena_take(arena, states, sizeof *system->names)};
    work.names = arena_take(arena, states, sizeof *work.names);
    if (arena->failed)
        return error_no_memory(error);
    for (size_t i = 0; i < inputs; i++) {
        if (work.first[i] < work.first[i + 1])
            system->b[i * states + work.first[i]] = 1;
        for (size_t state = work.first[i]; state < work.first[i + 1]; state++)
            add_state(&work, state, i, state - work.first[i] + 1, i);
    }
    for (size_t p = 0; p < exported->model->count; p++)
        if (!composite_repeats(exported->model, p))
            add_part(&work, p);
    return true;
}
