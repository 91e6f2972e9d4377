// What the files of the `forecast` command share.
#pragma once

#include "daemon/core/online/parts.h"

// All that is the same for each plan of inputs. Check the arena for failure.
struct forecast {
    const struct session *session;
    struct arena *arena;
    size_t steps, stride;
    size_t past;    // of the steps, those that the decimator's filter has yet to let through
    size_t moves;   // the rows of a plan, of which the last is held
    size_t columns; // of the Jacobian: each move of each input, or 0 if none is wanted
    bool selected_only;
    double *rows;                          // the first future row, with the plan in hand
    bool unstable_at_start[CHANNEL_LIMIT]; // by output
    double pole_steps;                     // the work spent on finding poles
};

// One plan's results, for each output at each step.
struct forecast_outlook {
    double *values, *variances;
    double *slopes; // `columns` for each value
    bool out_of_range, unstable;
};

// The row of the plan that is in force at a step from `past` on.
static inline size_t forecast_move_at(const struct forecast *forecast, size_t step)
{
    return step - forecast->past < forecast->moves ? step - forecast->past : forecast->moves - 1;
}

// forecast_blend.c

// The candidates that have weight, ready to run. It lives in the arena.
struct forecast_blend *forecast_blend_create(const struct forecast *forecast);
// Leaves their disagreement in `variances`, and each selected model at the last step.
void forecast_blend_run(struct forecast_blend *blend, const struct forecast_outlook *outlook);

// forecast_interval.c. Each is for an output whose selected model knows its state.

// Once, before any plan.
void forecast_judge_start(struct forecast *forecast, size_t output);
// Straight after a run.
bool forecast_is_unstable(struct forecast *forecast, const struct forecast_outlook *outlook,
                          size_t output);
// Turns the disagreement into the variance of the measured output.
void forecast_find_interval(struct forecast *forecast, const struct forecast_outlook *outlook,
                            size_t output);
