// Plants to try narxd on: the three of Billings, Jamaluddin and Chen (1990), and an engine.
#include <string.h>

#include "clients/cli/csv.h"
#include "clients/cli/pace.h"
#include "proto/random.h"
#include "proto/suggest.h"

enum { DEFAULT_SAMPLES = 5000, SQUARE_HALF_PERIOD = 60, PRBS_HOLD = 2 };

struct rig {
    struct random random;
    size_t t;
    double u[2], y; // the input at lags 1 and 2, and the output at lag 1
    double prbs;
};

static double uniform_input(struct rig *rig)
{
    return random_uniform(&rig->random, -1, 1);
}

static double s1(const double *u, double y)
{
    return 0.8 * y + 0.4 * (u[0] + u[0] * u[0] + u[0] * u[0] * u[0]);
}

static double s2(const double *u, double y)
{
    return 0.4 * y * y + 0.2 * u[0] + 0.6 * u[0] * u[0];
}

static double s3(const double *u, double y)
{
    return 0.8 * y + 0.5 * u[0] * u[0] * y + u[0] * u[0] * u[0];
}

// The fuel rack, in mm: a square wave covers the range, and a PRBS excites the dynamics.
static double rack_input(struct rig *rig)
{
    if (rig->t % PRBS_HOLD == 0)
        rig->prbs = random_bits(&rig->random) >> 63 ? 1 : -1;
    return 5 + (rig->t / SQUARE_HALF_PERIOD % 2 ? 1.5 : -1.5) + 0.8 * rig->prbs;
}

// Speed in rpm. Torque saturates with the rack and comes partly a sample late; the load is a fan.
static double engine(const double *rack, double speed)
{
    double fuel = 0.6 * rack[0] + 0.4 * rack[1], load = speed / 1500;
    return speed + 260 * tanh((fuel - 1) / 4.5) - 185 * load * load;
}

static const struct plant {
    const char *name, *input, *output;
    double (*drive)(struct rig *rig);
    double (*step)(const double *u, double y);
    double rest_input, rest_output, noise;
} plants[] = {
    {"S1", "u", "y", uniform_input, s1},
    {"S2", "u", "y", uniform_input, s2},
    {"S3", "u", "y", uniform_input, s3},
    {"engine", "rack (mm)", "speed (rpm)", rack_input, engine, 3.5, 1263, 2},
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
    struct pace pace;
};

static void simulate(struct simulation *run, struct csv *out, struct error *error)
{
    const struct plant *plant = run->plant;
    struct rig rig = {{run->seed}, 0, {plant->rest_input, plant->rest_input}, plant->rest_output};
    csv_word(out, plant->input);
    csv_word(out, plant->output);
    csv_end_row(out);
    for (; (rig.t < run->samples || !run->samples) && !out->failure; rig.t++) {
        if (pace_is_early(&run->pace) && csv_flush(out, error))
            pace_wait(&run->pace);
        rig.y = plant->step(rig.u, rig.y) + run->noise * random_normal(&rig.random);
        rig.u[1] = rig.u[0];
        rig.u[0] = plant->drive(&rig);
        csv_number(out, rig.u[0]);
        csv_number(out, rig.y);
        csv_end_row(out);
    }
}

static bool run(struct client *client, const struct arguments *arguments, struct error *error)
{
    (void)client;
    struct simulation simulation = {find_plant(arguments->operands[0], error), DEFAULT_SAMPLES, 1};
    if (!simulation.plant)
        return false;
    simulation.noise = simulation.plant->noise;
    const char *path = argument_text(arguments, "out");
    struct csv out;
    if (!argument_count(arguments, "samples", 0, SIZE_MAX, &simulation.samples, error) ||
        !argument_count(arguments, "seed", 0, SIZE_MAX, &simulation.seed, error) ||
        !argument_number(arguments, "noise", 0, 1e6, &simulation.noise, error) ||
        !pace_from_arguments(arguments, &simulation.pace, error) ||
        !csv_open(&out, path ? path : "-", error))
        return false;
    simulate(&simulation, &out, error);
    return csv_close(&out, error);
}

static const struct command_option options[] = {
    {"samples", "N", "how many, or 0 for no end (default: 5000)"},
    {"seed", "N", "of the random input and noise (default: 1)"},
    {"noise", "SIGMA",
     "of the disturbance added at each step (default: 2 rpm for the engine, else 0)"},
    {"out", "FILE", "write here instead of standard output", OPTION_WRITES},
    {0},
};

const struct command simulate_command = {
    .name = "simulate",
    .operands = "PLANT",
    .summary = "make a record of a simulated plant",
    .details =
        "Writes a record as CSV. PLANT is S1, S2 or S3, the systems of Billings, Jamaluddin "
        "and Chen (1990), with columns u and y; or engine, whose speed in rpm follows a fuel "
        "rack in mm, driven by a square wave plus a PRBS.",
    .example = "narxctl simulate engine --out run.csv",
    .options = {options, rate_option},
    .run = run,
};
