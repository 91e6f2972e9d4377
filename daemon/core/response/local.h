// An estimate linearised at an operating point, and its curves there, each with its band.
#pragma once

#include "daemon/core/model/dynamics.h"
#include "daemon/core/response/estimate.h"

struct local_model {
    const struct estimate *estimate;
    double point[CHANNEL_LIMIT]; // by the model's own channels
    bool at_rest;                // the output was free to come to rest there, and did
    struct dynamics dynamics;
    double *changes; // of the coefficients: along the correction, then along each direction
    double rival_point[CHANNEL_LIMIT];
    struct dynamics rival;
};

// Where to linearise, by the session's channels.
struct local_place {
    double values[CHANNEL_LIMIT];
    bool given[CHANNEL_LIMIT]; // an output that is not given comes to rest, if it can within range
    double low[CHANNEL_LIMIT], high[CHANNEL_LIMIT]; // NaN if unknown
};

// False if the arena ran out of memory or the model is not finite there.
bool local_init(struct local_model *local, const struct estimate *estimate,
                const struct local_place *place, struct arena *arena);

// Each band lives in the arena, so check that for failure.

// After a unit step at time 0.
struct confidence_band local_step(const struct local_model *local, size_t input, size_t length,
                                  struct arena *arena);
// The logarithm of the magnitude and the phase in radians, at rising frequencies in radians a row.
// The phase is unwrapped about that of a dead time of `delay` rows.
void local_frequency(const struct local_model *local, size_t input, const double *omegas,
                     size_t count, double delay, struct confidence_band *log_magnitude,
                     struct confidence_band *phase, struct arena *arena);
// Where the output rests at each of an input's rising levels; NaN where it does not.
struct confidence_band local_steady(const struct local_model *local, size_t input,
                                    const double *levels, size_t count, struct arena *arena);
