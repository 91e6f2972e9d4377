// Step and frequency responses of a predictor's local coefficients, as `dynamics` holds them.
#pragma once

#include <complex.h>

#include "daemon/core/model/predictor.h"

// Fills `length` values for each of its outputs, after a unit step of an input at time 0.
void transfer_step(const struct predictor *predictor, const double *coefficients, size_t input,
                   size_t length, double *steps);

// For a model of one output, what a small change of the coefficients does to that step.
void transfer_step_change(const struct predictor *predictor, const double *coefficients,
                          const double *changes, size_t input, const double *step, size_t length,
                          double *change);

// What each lag does to one frequency.
struct phasors {
    const struct predictor *predictor;
    double complex shift, *taps; // by one row, and by each regressor's lag
    double complex *equations;   // scratch
};

// Check the arena for failure.
void phasors_init(struct phasors *phasors, const struct predictor *predictor, struct arena *arena);
// To `omega` radians a row.
void phasors_tune(struct phasors *phasors, double omega);
// The output counts among the model's own.
double complex phasors_respond(const struct phasors *phasors, const double *coefficients,
                               size_t input, size_t output);
// For a model of one output, what a small change of the coefficients does to that response.
double complex phasors_change(const struct phasors *phasors, const double *coefficients,
                              const double *changes, size_t input, double complex response);
