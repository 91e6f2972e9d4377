// A model's linearisation as x(t+1) = A x + B u, y = C x + D u, in deviations from the point.
//
// The states are the past inputs, then each part's past outputs. Dead time is thus in the matrices,
// since neither python-control nor Octave has another place for it. They describe a free run, in
// which neither an observer nor past residuals act.
#pragma once

#include "daemon/core/export/export.h"

struct state_space {
    size_t states, inputs, outputs;
    double *a, *b, *c, *d; // column by column
    const char **names;    // of the states
};

// All lives in the arena.
bool state_space_realize(struct state_space *system, const struct exported *exported,
                         struct arena *arena, struct error *error);
