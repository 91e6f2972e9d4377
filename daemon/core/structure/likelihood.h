// Fitting a model with an observer by maximum likelihood: its weights by Levenberg-Marquardt, and
// its noises by a direct search.
#pragma once

#include "daemon/core/optimize/objective.h"
#include "daemon/core/structure/linear_start.h"

// Logarithms, to base 10, that mean the same for any model of a plant: what the process noise and
// the load add to the output's variance beside the sensor's, and the load's time constant.
enum { NOISE_PROCESS, NOISE_LOAD, NOISE_LOAD_SAMPLES, NOISE_TERMS };

struct state_model {
    struct predictor *predictor; // owned; NULL for no model
    double noise[NOISE_TERMS];
    double variance;  // of an innovation, on average
    double criterion; // Schwarz's, so lower is better; infinite for no model
};

// A record of the inputs and one output.
struct likelihood {
    struct record record;
    size_t first; // the row where every model starts, so that they can be compared
    double rows;  // with a measurement, from there on
    // Unless 0, the noises are not fitted but set, so that the filter takes about this many rows to
    // follow a measurement. A model is then judged by its forecasts over that time, whatever the
    // true noise is like.
    double horizon;
    struct output_range range;
    const struct kernel *kernel;
    struct budget *budget;
    struct random random;
};

void likelihood_init(struct likelihood *likelihood, const struct record *record, size_t inputs,
                     size_t first, const struct kernel *kernel, struct budget *budget);

// What one more weight must take off an objective's cost, by Schwarz's criterion.
double likelihood_chance(const struct likelihood *likelihood);
// False for no predictor, or if the arena ran out of memory.
bool likelihood_objective(struct likelihood *likelihood, struct predictor *predictor,
                          struct objective *objective, struct arena *arena);

// Each of these leaves the criterion up to date. It is infinite if memory runs out.

// `like` gives the noises; with NULL they are sought from scratch.
struct state_model likelihood_from_linear(struct likelihood *likelihood,
                                          const struct linear_model *linear,
                                          const struct state_model *like);
// Takes over a predictor that may have no observer yet, and finds one for it.
struct state_model likelihood_from_predictor(struct likelihood *likelihood,
                                             struct predictor *predictor);
// A model of another shape that starts out as the linear one, scaled to that one's clean outputs.
struct state_model likelihood_reshape(struct likelihood *likelihood,
                                      const struct state_model *linear,
                                      const struct model_shape *shape);
void likelihood_score(struct likelihood *likelihood, struct state_model *model);
// Up to so many iterations on the weights. False once more would be of no use.
bool likelihood_fit_weights(struct likelihood *likelihood, struct state_model *model,
                            size_t iterations);
// Moves each noise in steps of this many decades.
void likelihood_fit_noise(struct likelihood *likelihood, struct state_model *model, double step);

// The output's variance, some while after unit noise starts to come in through a lag of this
// memory.
double likelihood_noise_gain(const struct observer *observer, double memory);

// A linear model's coefficients in the plant's units.
struct linear_model state_model_linear(const struct state_model *model);
struct state_model state_model_copy(const struct state_model *model);
void state_model_free(struct state_model *model);
// Leaves the better in `best` and frees the other. True if that was `other`.
bool state_model_keep_better(struct state_model *best, struct state_model *other);
