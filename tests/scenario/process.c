#include "tests/scenario/process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SUBSTEPS = 8, LOOKS = 30 };

const struct process_kind process_kinds[] = {
    {"furnace", .slow = 100, .fast = 20, .dead = 15, .noise = 0.01, .hold = 300},
    {"oversampled", .slow = 500, .fast = 50, .dead = 30, .noise = 0.015, .hold = 1200},
    {"conveyor", .slow = 40, .dead = 320, .noise = 0.015, .hold = 200},
    {"coarse sensor", .slow = 80, .fast = 15, .noise = 0.001, .resolution = 0.12, .hold = 300},
    {"resonance", .period = 30, .damping = 0.015, .noise = 0.05, .hold = 20},
    {"control valve", .slow = 15, .dead = 25, .curve = 0.4, .noise = 0.02, .hold = 60},
    {"friction", .slow = 45, .fast = 4, .friction = 0.08, .noise = 0.01, .hold = 150},
    {"wandering load", .slow = 60, .fast = 10, .dead = 5, .noise = 0.01, .load = 0.08, .hold = 200},
    {"drifting sensor", .slow = 10, .noise = 0.02, .ramp = 3e-4, .hold = 40},
    {"PI loop", .slow = 100, .fast = 20, .dead = 10, .noise = 0.01, .gain = 2, .integral = 0.02,
     .hold = 400},
    {"PI loop with a load", .slow = 50, .fast = 5, .noise = 0.01, .load = 0.08, .gain = 2,
     .integral = 0.05, .hold = 200},
    {"integrator in a loop", .slow = INFINITY, .fast = 8, .noise = 0.01, .gain = 1.5, .hold = 200},
    {"unstable in a loop", .slow = -20, .noise = 0.01, .gain = 4, .hold = 100},
    {0},
};

const struct process_kind *process_named(const char *name)
{
    const struct process_kind *kind = process_kinds;
    while (strcmp(kind->name, name) != 0)
        kind++;
    return kind;
}

struct process process_start(const struct process_kind *kind, uint64_t seed)
{
    return (struct process){*kind, {seed}};
}

// An integrator crosses its range in about as long.
static const double INTEGRATION_TIME = 50;

size_t process_horizon(const struct process_kind *kind)
{
    double own = isinf(kind->slow) ? INTEGRATION_TIME / 2
                 : kind->slow < 0  ? -kind->slow / 2
                                   : kind->slow;
    return (size_t)(own + kind->fast + 2 * kind->period) + kind->dead / 2;
}

static void move(struct process *process, double input)
{
    const struct process_kind *kind = &process->kind;
    double h = 1.0 / SUBSTEPS, omega = kind->period ? 2 * M_PI / kind->period : 0;
    process->pipe[process->now % PROCESS_DEAD_LIMIT] = input + kind->curve * input * input;
    double arriving = process->pipe[(process->now++ - kind->dead) % PROCESS_DEAD_LIMIT];
    for (size_t part = 0; part < SUBSTEPS; part++) {
        process->lagged += (arriving - process->lagged) * (kind->fast ? h / kind->fast : 1);
        double force = process->lagged - kind->friction * tanh(10 * process->output);
        process->speed +=
            h * omega * (omega * (force - process->output) - 2 * kind->damping * process->speed);
        process->output +=
            h * (kind->period        ? process->speed
                 : isinf(kind->slow) ? force / INTEGRATION_TIME
                                     : force / fabs(kind->slow) - process->output / kind->slow);
    }
}

double process_drive(struct process *process, double level, double sample[2])
{
    const struct process_kind *kind = &process->kind;
    double truth = process->output, memory = exp(-1 / (3.0 * (double)process_horizon(kind)));
    double reading = truth + process->bias + kind->ramp * (double)process->now +
                     kind->noise * random_normal(&process->random);
    if (!process->sensor_stuck)
        process->reading =
            kind->resolution ? round(reading / kind->resolution) * kind->resolution : reading;
    sample[1] = process->reading;
    process->sum += kind->integral * (level - sample[1]);
    sample[0] = kind->gain ? process->sum + kind->gain * (level - sample[1]) : level;
    process->load = memory * process->load +
                    kind->load * sqrt(1 - memory * memory) * random_normal(&process->random);
    if (!process->actuator_stuck)
        process->acting = sample[0] * (1 + process->gain_change);
    move(process, process->acting + process->load);
    return truth;
}

double process_step(struct process *process, double sample[2])
{
    if (process->left-- == 0) {
        process->left =
            (size_t)((double)process->kind.hold * random_uniform(&process->random, 0.2, 1));
        process->level = random_uniform(&process->random, -1, 1);
    }
    return process_drive(process, process->level, sample);
}

void process_feed(struct process *process, struct run *run, size_t count)
{
    for (double sample[2]; count > 0; count--) {
        process_step(process, sample);
        run_push(run, sample, 1);
    }
}

// `inputs` are every second value.
static const msgpack_object *forecast(struct run *run, const double *inputs, size_t steps)
{
    struct writer request = {0};
    msgpack_unpacked tree = {0};
    writer_map(&request, NULL);
    writer_list(&request, "inputs");
    for (size_t t = 0; t < steps; t++)
        writer_number(&request, NULL, inputs[2 * t]);
    writer_end(&request);
    writer_end(&request);
    const msgpack_object *reply = run_command_on(run, "forecast", writer_decode(&request, &tree));
    msgpack_unpacked_destroy(&tree);
    writer_free(&request);
    return run_find(reply, "outputs.y");
}

double process_step_error(const struct process *process, struct run *run)
{
    size_t steps = 3 * process_horizon(&process->kind);
    double *plan = calloc(2 * steps, sizeof *plan), *wanted = calloc(2 * steps, sizeof *wanted);
    double errors = 0, squares = 0;
    for (int side = -1; plan && wanted && side <= 1; side += 2) {
        struct process twin = *process;
        for (size_t t = 0; t < steps; t++) {
            wanted[2 * t] += side * twin.output;
            move(&twin, plan[2 * t] = 0.3 * side);
        }
        const msgpack_object *values = value_get(forecast(run, plan, steps), "values");
        for (size_t t = 0; t < steps; t++)
            wanted[2 * t + 1] += side * value_number(value_at(values, t));
    }
    for (size_t t = 0; wanted && t < steps; t++) {
        errors += pow(wanted[2 * t] - wanted[2 * t + 1], 2);
        squares += pow(wanted[2 * t], 2);
    }
    free(plan);
    free(wanted);
    return sqrt(errors / squares);
}

struct process_score process_score(struct process *process, struct run *run, size_t count)
{
    size_t steps = 2 * process_horizon(&process->kind), interval = count / 2 / LOOKS;
    double *future = calloc(2 * steps, sizeof *future);
    struct process_score score = {0};
    process_feed(process, run, count - LOOKS * interval);
    for (size_t look = 0; future && look < LOOKS; look++) {
        struct process twin = *process;
        for (size_t t = 0; t < steps; t++)
            process_step(&twin, future + 2 * t);
        const msgpack_object *reply = forecast(run, future, steps);
        for (size_t t = 0; t < steps; t++)
            score.coverage +=
                (fabs(value_number(value_at(value_get(reply, "values"), t)) - future[2 * t + 1]) <=
                 1.96 * value_number(value_at(value_get(reply, "sigma"), t))) /
                (double)(LOOKS * steps);
        score.adequate +=
            value_is_text(value_get(run_status(run), "verdict"), "adequate") / (double)LOOKS;
        process_feed(process, run, interval);
    }
    free(future);
    score.step_error = process_step_error(process, run);
    return score;
}
