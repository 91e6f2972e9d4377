// Simulated rigs as test engineers have them: sampled fast, through noisy sensors, some in a loop.
// Their true response is known, so a session can be judged on it.
#pragma once

#include "tests/scenario/rig.h"

// The input goes through a curve, a dead time and a lag, and then the main dynamics. Times are in
// samples, and the gain is 1 about mid-range.
struct process_kind {
    const char *name;
    double slow, fast; // time constants; a `slow` of INFINITY integrates, and one below 0 runs away
    double period, damping; // of a resonance, in place of `slow`
    size_t dead;
    double curve;             // the square's share at the ends of the input's range
    double friction;          // Coulomb's, as an input
    double noise, resolution; // of the sensor
    double load;              // the deviation of an unmeasured, wandering input
    double ramp;              // of the sensor's reading, for each sample
    double gain, integral;    // of a PI controller, whose set point then takes the steps
    size_t hold;              // the longest that a level is kept
};

enum { PROCESS_DEAD_LIMIT = 512 };

struct process {
    struct process_kind kind;
    struct random random;
    double pipe[PROCESS_DEAD_LIMIT], lagged, output, speed, load, sum, level;
    size_t now, left;
    // Faults. A stuck actuator stays where it was, and a stuck sensor at its last reading.
    double gain_change, bias, acting, reading;
    bool actuator_stuck, sensor_stuck;
};

// Ends with one that has no name.
extern const struct process_kind process_kinds[];

const struct process_kind *process_named(const char *name);
struct process process_start(const struct process_kind *kind, uint64_t seed);
// With random steps from -1 to 1. Writes the input and the reading, and returns the true output.
double process_step(struct process *process, double sample[2]);
// The same with this input, or set point.
double process_drive(struct process *process, double level, double sample[2]);
void process_feed(struct process *process, struct run *run, size_t count);
// About how long it takes to respond.
size_t process_horizon(const struct process_kind *kind);

// What a session makes of a rig over this many samples.
struct process_score {
    double step_error; // of the response to a step in mid-range, as a share of it, at the end
    // Over the second half.
    double coverage; // of forecasts' 95% intervals
    double adequate; // the share of verdicts
};

// The session has one input u and one output y, and room for the results.
struct process_score process_score(struct process *process, struct run *run, size_t count);
double process_step_error(const struct process *process, struct run *run);
