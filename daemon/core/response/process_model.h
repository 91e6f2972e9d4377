// The simplest continuous model with a dead time that has a given step response:
//
//   G(s) = exp(-delay s) (N(s) / D(s) + direct)         time is in rows
//
// A sampled model's own poles and lags say little to an engineer. It has a whole number of rows of
// delay, and may have poles that stand in for the rest of it, cancel zeros, or serve another input.
#pragma once

#include "daemon/core/model/dynamics.h"
#include "daemon/core/response/uncertainty.h"

enum { PROCESS_ORDER_LIMIT = 6, PROCESS_PARAMETER_LIMIT = 2 * PROCESS_ORDER_LIMIT + 2 };

// The parameters are the delay; (a, b) of each factor s^2 + a s + b of D, and then c of s + c if
// the order is odd; and N's coefficients from the constant up. As many zeros as poles stands for
// `direct`, which then comes last.
struct process_form {
    size_t order, zeros;
    double parameters[PROCESS_PARAMETER_LIMIT];
};

static inline size_t process_form_size(const struct process_form *form)
{
    return form->order + form->zeros + 2;
}

// Coefficients from the constant up: `zeros` + 1 and `order` + 1 of them.
void process_form_polynomials(const struct process_form *form, double *numerator,
                              double *denominator);

struct process_model {
    struct process_form form;
    double misfit; // RMS, as a share of the step's peak
    double last;   // what the step has beyond the form, at its end
    // For each direction of the step's band, the change in each parameter, and then in `last`.
    double *changes;
};

enum { PROCESS_CHANGES = PROCESS_PARAMETER_LIMIT + 1 };

// Fits the first `length` rows. The sampled model's poles serve as guesses. False if the arena ran
// out of memory or nothing fits.
bool process_model_fit(struct process_model *model, const struct confidence_band *step,
                       size_t length, bool filtered, const struct dynamics *sampled,
                       const struct kernel *kernel, struct arena *arena);
