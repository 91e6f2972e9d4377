// A predictor's squared error over a record, and its derivatives with respect to the weights.
//
// The record is cut into segments. Each starts from measured outputs and then feeds on the model's
// own, so segments of one row give the one-step error and endless ones the free-run error. A
// missing input ends a segment; a missing output only goes unscored.
//
// A model with an observer has no segments. Its filter runs over the record, and each innovation
// counts by the inverse of its variance.
#pragma once

#include "daemon/core/model/record.h"
#include "daemon/core/model/sensitivity.h"
#include "daemon/core/optimize/budget.h"

#define SEGMENT_ENDLESS SIZE_MAX

// The rows from `first` up to `end`, or with `outside` all the others.
struct part {
    size_t first, end;
    bool outside;
};

static const struct part WHOLE_RECORD = {.outside = true};

// What a pass over the record found.
struct error_sums {
    double squares[CHANNEL_LIMIT];
    size_t rows[CHANNEL_LIMIT]; // scored
    double log_variances;       // of the innovations scored, with an observer
    size_t clamped;             // rows where a free run left the plausible range and was held back
};

// Where an output stays if the model is stable, and the error that counts as none.
struct output_range {
    double low, high, floor;
};

// Fills one range for each output.
void record_ranges(const struct record *record, const struct lags *lags,
                   struct output_range *ranges);

// What one row costs, in a budget's units of work.
struct row_work {
    double pass, derivatives;
};

struct row_work objective_row_work(enum family family, const struct lags *lags, size_t parameters);

struct objective {
    struct predictor *predictor; // its weights are scratch space
    struct budget *budget;
    const struct output_range *ranges;
    // The caller may change these between passes.
    struct record record;
    struct part part;
    size_t segment;
    bool thrifty;            // a large model's curvature may be estimated from some of the rows
    size_t first_curved;     // the curvature is wanted only among the weights from this one on
    double *run;             // NULL, or a row of outputs for each row, to fill with the model's
    const double *other_run; // NULL, or such outputs, whose errors the gradient is to carry instead

    struct error_sums tally;
    double importance[CHANNEL_LIMIT]; // multiplies each output's squared error
    double *penalty;                  // multiplies each squared weight
    size_t depth;                     // the furthest output lag
    struct state state;
    struct sensitivity filtered;
    double *past, *feedback, *by_raw, *sensitivity, *block;
    size_t block_rows;
    struct row_work work;
};

// Starts on the whole record, one step ahead. False if the arena ran out of memory.
bool objective_init(struct objective *objective, struct predictor *predictor,
                    const struct output_range *ranges, struct budget *budget, struct arena *arena);

// Penalises a node's own weights by `strength`, and those on its value by a share of that.
void objective_regularize(struct objective *objective, double strength, double outer_share);

// The weighted squared error plus the penalty on the weights; infinity if it cannot be computed or
// the fit is cancelled. Unless NULL, `gradient` gets half its gradient, and then `curvature` half
// its Gauss-Newton Hessian, as the lower triangle of a column-major matrix.
double objective_evaluate(struct objective *objective, const double *weights, double *gradient,
                          double *curvature);

// Makes each output's errors in the last pass count 1 on average, so that units do not matter.
// Returns what that pass would now cost.
double objective_balance(struct objective *objective);
// The last pass's RMS error: the geometric mean over the outputs, or infinity with no rows.
double objective_error(const struct objective *objective);
