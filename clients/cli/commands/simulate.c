// Plants to try narxd on: the three of Billings, Jamaluddin and Chen (1990), an engine and an oven.
#include <msgpack.h>
#include <string.h>

#include "clients/cli/base/rate_limit.h"
#include "clients/cli/input/samples.h"
#include "clients/cli/output/csv.h"
#include "clients/cli/output/print.h"
#include "proto/base/random.h"
#include "proto/base/suggest.h"

enum { DEFAULT_SAMPLES = 5000, SQUARE_HALF_PERIOD = 60, PRBS_HOLD = 2 };
enum { OVEN_DEAD_TIME = 15, OVEN_HOLD = 200, INPUT_LAGS = OVEN_DEAD_TIME + 2 };

struct plant_state {
    struct random random;
    size_t t;
    double u[INPUT_LAGS], y[2]; // from lag 1 on
    double prbs;
};

static double uniform_input(struct plant_state *state)
{
    return random_uniform(&state->random, -1, 1);
}

static double s1(const double *u, const double *y)
{
    return 0.8 * y[0] + 0.4 * (u[0] + u[0] * u[0] + u[0] * u[0] * u[0]);
}

static double s2(const double *u, const double *y)
{
    return 0.4 * y[0] * y[0] + 0.2 * u[0] + 0.6 * u[0] * u[0];
}

static double s3(const double *u, const double *y)
{
    return 0.8 * y[0] + 0.5 * u[0] * u[0] * y[0] + u[0] * u[0] * u[0];
}

// The fuel rack, in mm: a square wave covers the range, and a PRBS excites the dynamics.
static double rack_input(struct plant_state *state)
{
    if (state->t % PRBS_HOLD == 0)
        state->prbs = random_bits(&state->random) >> 63 ? 1 : -1;
    return 5 + (state->t / SQUARE_HALF_PERIOD % 2 ? 1.5 : -1.5) + 0.8 * state->prbs;
}

// Speed in rpm. Torque saturates with the rack and comes partly a sample late; the load is a fan.
static double engine(const double *rack, const double *speed)
{
    double fuel = 0.6 * rack[0] + 0.4 * rack[1], load = speed[0] / 1500;
    return speed[0] + 260 * tanh((fuel - 1) / 4.5) - 185 * load * load;
}

static double heater_input(struct plant_state *state)
{
    return state->t % OVEN_HOLD ? state->u[0] : random_uniform(&state->random, 10, 90);
}

// Sampled each second: 0.8 degrees for each percent, through lags of 100 s and 20 s.
static double oven(const double *heater, const double *temp)
{
    const double slow = exp(-1.0 / 100), fast = exp(-1.0 / 20), *late = heater + OVEN_DEAD_TIME;
    double first = 1 - (100 * slow - 20 * fast) / 80, both = (1 - slow) * (1 - fast);
    return (slow + fast) * temp[0] - slow * fast * temp[1] + both * 20 +
           0.8 * (first * late[0] + (both - first) * late[1]);
}

static const struct plant {
    const char *name, *input, *output;
    double (*drive)(struct plant_state *state);
    double (*step)(const double *u, const double *y);
    double rest_input, rest_output, noise;
    bool noisy_sensor; // the noise is in the reading, and not in the plant
} plants[] = {
    {"S1", "u", "y", uniform_input, s1},
    {"S2", "u", "y", uniform_input, s2},
    {"S3", "u", "y", uniform_input, s3},
    {"engine", "rack (mm)", "speed (rpm)", rack_input, engine, 3.5, 1263, 2},
    {"oven", "heater (%)", "temp (°C)", heater_input, oven, 50, 60, 0.3, true},
};

static const struct plant *find_plant(const char *name, struct error *error)
{
    struct suggestion suggestion = {name, strlen(name)};
    for (size_t i = 0; i < sizeof plants / sizeof *plants; i++) {
        if (strcasecmp(plants[i].name, name) == 0)
            return &plants[i];
        suggest_offer(&suggestion, plants[i].name);
    }
    error_record(error, ERROR_MALFORMED, NULL, "there is no plant \"%s\"; %s", name,
                 suggestion.text);
    return NULL;
}

struct simulation {
    const struct plant *plant;
    size_t samples, seed;
    double noise;
    struct rate_limit rate_limit;
    msgpack_sbuffer inputs; // doubles from --input, or empty
};

static void simulate(struct simulation *run, struct csv *out, struct error *error)
{
    const struct plant *plant = run->plant;
    const double *given = (const double *)run->inputs.data;
    struct plant_state state = {{run->seed}, .y = {plant->rest_output, plant->rest_output}};
    for (size_t lag = 0; lag < INPUT_LAGS; lag++)
        state.u[lag] = plant->rest_input;
    csv_word(out, plant->input);
    csv_word(out, plant->output);
    csv_end_row(out);
    for (; (state.t < run->samples || !run->samples) && !out->failure; state.t++) {
        if (rate_limit_is_early(&run->rate_limit) && csv_flush(out, error))
            rate_limit_wait(&run->rate_limit);
        double y = plant->step(state.u, state.y), noise = run->noise * random_normal(&state.random);
        double u = given ? given[state.t] : plant->drive(&state);
        state.y[1] = state.y[0];
        state.y[0] = plant->noisy_sensor ? y : y + noise;
        memmove(state.u + 1, state.u, sizeof state.u - sizeof *state.u);
        state.u[0] = isnan(u) ? state.u[0] : u;
        csv_number(out, state.u[0]);
        csv_number(out, y + noise);
        csv_end_row(out);
    }
}

static bool read_inputs(struct simulation *run, const struct arguments *arguments,
                        struct error *error)
{
    const char *path = argument_text(arguments, "input"), *input = run->plant->input;
    struct phrase name = phrase_format("%.*s", (int)strcspn(input, " "), input);
    if (!path)
        return true;
    if (argument_text(arguments, "samples"))
        return usage_error(error, "give --input or --samples, not both");
    if (!samples_read_all(path, (const char *[]){name.text}, 1, arguments, &run->inputs, error))
        return false;
    run->samples = run->inputs.size / sizeof(double);
    return run->samples || error_set(error, ERROR_INVALID, "%s has no rows", path);
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    (void)connection;
    struct simulation simulation = {find_plant(arguments->operands[0], error), DEFAULT_SAMPLES, 1};
    if (!simulation.plant)
        return false;
    simulation.noise = simulation.plant->noise;
    const char *path = argument_text(arguments, "out");
    struct csv out;
    if (!argument_count(arguments, "samples", 0, SIZE_MAX, &simulation.samples, error) ||
        !argument_count(arguments, "seed", 0, SIZE_MAX, &simulation.seed, error) ||
        !argument_number(arguments, "noise", 0, 1e6, &simulation.noise, error) ||
        !rate_limit_from_arguments(arguments, &simulation.rate_limit, error))
        return false;
    bool opened = read_inputs(&simulation, arguments, error) && csv_open(&out, path, error);
    if (opened)
        simulate(&simulation, &out, error);
    msgpack_sbuffer_destroy(&simulation.inputs);
    return opened && csv_close(&out, error);
}

static const struct command_option options[] = {
    {"samples", "N", "how many, or 0 for no end (default: 5000)"},
    {"seed", "N", "of the random input and noise (default: 1)"},
    {"noise", "SIGMA",
     "of the disturbance added at each step, or the oven's sensor (default: 2 rpm for the engine, "
     "0.3 °C for the oven, else 0)"},
    {"input", "FILE", "drive it with this signal, such as excite writes", OPTION_READS},
    {0},
};

const struct command simulate_command = {
    .name = "simulate",
    .operands = "PLANT",
    .summary = "make a record of a simulated plant",
    .details = "Writes a record as CSV. PLANT is S1, S2 or S3, the systems of Billings, Jamaluddin "
               "and Chen (1990), with columns u and y; engine, whose speed in rpm follows a fuel "
               "rack in mm, driven by a square wave plus a PRBS; or oven, whose temp follows a "
               "heater with a gain of 0.8, lags of 100 and 20 samples and a dead time of 15.",
    .example = "narxctl simulate engine --out run.csv",
    .options = {options, out_option, rate_option},
    .run = run,
};
