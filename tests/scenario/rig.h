// Simulated rigs, and a session to run them through, for the C tests and benchmarks.
#pragma once

#include "daemon/core/session/session.h"
#include "proto/base/random.h"

enum plant {
    PLANT_CUBIC,     // S1 of the 1990 paper
    PLANT_MILD,      // first order, with a square
    PLANT_BILINEAR,  // the input changes the pole
    PLANT_SATURATED, // second order, behind a saturating actuator
    PLANT_LINEAR,    // y(t) = 1.2 y(t-1) - 0.35 y(t-2) + 0.3 u(t-1): poles 0.7 and 0.5, gain 2
    PLANT_DELAYED,   // y(t) = u(t-3)
    PLANT_SQUARED,   // y(t) = 0.5 y(t-1) + 0.4 u(t-1) + u(t-6)^2
    PLANT_PIPELINE,  // y(t) = 0.7 y(t-1) + u(t-40)
    PLANT_WANDERING, // a random walk, whatever the input
};

enum { RIG_MEMORY = 64 };

struct rig {
    enum plant plant;
    struct random random;
    double gain; // on the input
    double sensor_noise, process_noise;
    double noise_memory; // the share of the last process noise that is added again
    double u[RIG_MEMORY], y[RIG_MEMORY], last_noise;
    size_t now;
};

// With a gain of 1 and a process noise of 0.02.
struct rig rig_start(enum plant plant, uint64_t seed);
// Uniform from -1 to 1.
double rig_white(struct rig *rig);
// Writes the input and the measured output.
void rig_step(struct rig *rig, double input, double sample[2]);

enum { RUN_EVENTS = 256 };

struct run {
    struct session *session;
    struct row_layout layout;
    struct session_sink sink;
    size_t event_count; // the first RUN_EVENTS are kept
    struct {
        uint64_t seq;
        const char *kind;
        char text[200];
        struct session_alarm alarm;
    } events[RUN_EVENTS];
    struct writer reply;
    msgpack_unpacked tree;
    struct error error;
};

// Settings are YAML, and there is room for `rows` results. `session` is NULL if they are refused.
struct run run_start(const char *settings, size_t rows);
void run_free(struct run *run);

void run_push(struct run *run, const double *samples, size_t count);
// Drives the rig with white noise of this amplitude.
void run_drive(struct run *run, struct rig *rig, size_t count, double amplitude);

// Each answer lasts until the next. A command that fails gives NULL and leaves `error`.
const msgpack_object *run_command(struct run *run, const char *command, const char *parameters);
const msgpack_object *run_command_on(struct run *run, const char *command,
                                     const msgpack_object *parameters);
const msgpack_object *run_status(struct run *run);
// Follows a path such as "outputs.y.advice.0".
const msgpack_object *run_find(const msgpack_object *value, const char *path);
double run_figure(struct run *run, const char *path);
// A second run from the same state, with no results or events yet.
struct run run_fork(struct run *run, size_t rows);
// Saves the session, and goes on with the one loaded from that.
void run_reload(struct run *run);

const double *run_result(const struct run *run, size_t row);
// One of the first output's columns.
double run_output(const struct run *run, size_t row, enum result_output_column column);
// Of the first output's residuals in the last `rows`, without those unknown or flagged as spikes.
double run_rmse(const struct run *run, size_t rows);
// The place of the first such event at or after `seq`, or -1.
int run_event(const struct run *run, const char *kind, uint64_t seq);
