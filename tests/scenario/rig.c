#include "tests/scenario/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/value/yaml.h"

static const struct session_limits LIMITS = {.parameters = 4096, .bytes = 1U << 30};

struct rig rig_start(enum plant plant, uint64_t seed)
{
    return (struct rig){.plant = plant, .random = {seed}, .gain = 1, .process_noise = 0.02};
}

double rig_white(struct rig *rig)
{
    return random_uniform(&rig->random, -1, 1);
}

static double respond(const struct rig *rig)
{
#define U(lag) (rig->gain * rig->u[(rig->now - (lag)) % RIG_MEMORY])
#define Y(lag) rig->y[(rig->now - (lag)) % RIG_MEMORY]
    switch (rig->plant) {
    case PLANT_CUBIC:
        return 0.8 * Y(1) + 0.4 * U(1) * (1 + U(1) + U(1) * U(1));
    case PLANT_MILD:
        return 0.6 * Y(1) + 0.5 * U(1) + 0.3 * U(1) * U(1);
    case PLANT_BILINEAR:
        return 0.5 * Y(1) + 0.3 * U(1) * Y(1) + 0.6 * U(2);
    case PLANT_SATURATED:
        return 1.2 * Y(1) - 0.5 * Y(2) + 0.5 * tanh(2 * U(1)) + 0.2 * U(2);
    case PLANT_LINEAR:
        return 1.2 * Y(1) - 0.35 * Y(2) + 0.3 * U(1);
    case PLANT_DELAYED:
        return U(3);
    case PLANT_SQUARED:
        return 0.5 * Y(1) + 0.4 * U(1) + U(6) * U(6);
    case PLANT_PIPELINE:
        return 0.7 * Y(1) + U(40);
    default:
        return Y(1);
    }
}

void rig_step(struct rig *rig, double input, double sample[2])
{
    double noise = rig->process_noise * random_normal(&rig->random);
    double output = respond(rig) + noise + rig->noise_memory * rig->last_noise;
    rig->last_noise = noise;
    rig->y[rig->now % RIG_MEMORY] = output;
    rig->u[rig->now++ % RIG_MEMORY] = sample[0] = input;
    sample[1] =
        output + (rig->sensor_noise > 0 ? rig->sensor_noise * random_normal(&rig->random) : 0);
}

static void note_event(void *context, const struct session_event *event)
{
    struct run *run = context;
    if (run->event_count < RUN_EVENTS) {
        run->events[run->event_count].seq = event->seq;
        run->events[run->event_count].kind = event->kind;
        run->events[run->event_count].alarm = event->alarm;
        snprintf(run->events[run->event_count].text, sizeof run->events->text, "%s", event->text);
    }
    run->event_count++;
}

struct run run_start(const char *settings, size_t rows)
{
    struct run run = {.sink.event = note_event};
    struct yaml *yaml = yaml_from_text(settings, "settings", &run.error);
    run.session = yaml ? session_open(yaml_root(yaml), &LIMITS, &run.error) : NULL;
    yaml_free(yaml);
    if (run.session) {
        run.layout = session_facts(run.session).layout;
        run.sink.results = calloc(rows + 1, layout_result_width(&run.layout) * sizeof(double));
    }
    return run;
}

void run_free(struct run *run)
{
    session_free(run->session);
    free(run->sink.results);
    writer_free(&run->reply);
    msgpack_unpacked_destroy(&run->tree);
}

void run_push(struct run *run, const double *samples, size_t count)
{
    run->sink.context = run;
    session_push(run->session, samples, count, &run->sink);
}

void run_drive(struct run *run, struct rig *rig, size_t count, double amplitude)
{
    for (double sample[2]; count > 0; count--) {
        rig_step(rig, amplitude * rig_white(rig), sample);
        run_push(run, sample, 1);
    }
}

const msgpack_object *run_command_on(struct run *run, const char *command,
                                     const msgpack_object *parameters)
{
    const struct session_command *entry = session_commands;
    while (strcmp(entry->name, command) != 0)
        entry++;
    struct writer reply = {0};
    run->sink.context = run;
    writer_map(&reply, NULL);
    bool done = entry->run(run->session, parameters, &run->sink, &reply, &run->error);
    writer_end(&reply);
    writer_free(&run->reply);
    run->reply = reply;
    return done ? writer_decode(&run->reply, &run->tree) : NULL;
}

const msgpack_object *run_command(struct run *run, const char *command, const char *parameters)
{
    struct yaml *yaml = yaml_from_text(parameters, "parameters", &run->error);
    const msgpack_object *reply = yaml ? run_command_on(run, command, yaml_root(yaml)) : NULL;
    yaml_free(yaml);
    return reply;
}

const msgpack_object *run_status(struct run *run)
{
    writer_clear(&run->reply);
    writer_map(&run->reply, NULL);
    session_write_status(run->session, SESSION_FULL, &run->reply);
    writer_end(&run->reply);
    return writer_decode(&run->reply, &run->tree);
}

const msgpack_object *run_find(const msgpack_object *value, const char *path)
{
    for (char key[CHANNEL_NAME_SIZE]; *path; path += *path == '.') {
        int length = (int)strcspn(path, ".");
        snprintf(key, sizeof key, "%.*s", length, path);
        value =
            value_count(value) ? value_at(value, strtoul(key, NULL, 10)) : value_get(value, key);
        path += length;
    }
    return value;
}

double run_figure(struct run *run, const char *path)
{
    return value_number(run_find(run_status(run), path));
}

struct run run_fork(struct run *run, size_t rows)
{
    struct run fork = {.layout = run->layout, .sink.event = note_event};
    writer_clear(&run->reply);
    session_save(run->session, NULL, &run->reply);
    fork.session = session_load(writer_decode(&run->reply, &run->tree), &LIMITS, &fork.error);
    fork.sink.results = calloc(rows + 1, layout_result_width(&run->layout) * sizeof(double));
    return fork;
}

void run_reload(struct run *run)
{
    writer_clear(&run->reply);
    session_save(run->session, NULL, &run->reply);
    session_free(run->session);
    run->session = session_load(writer_decode(&run->reply, &run->tree), &LIMITS, &run->error);
}

const double *run_result(const struct run *run, size_t row)
{
    return run->sink.results + row * layout_result_width(&run->layout);
}

double run_output(const struct run *run, size_t row, enum result_output_column column)
{
    return run_result(run, row)[layout_output_column(&run->layout, 0) + column];
}

double run_rmse(const struct run *run, size_t rows)
{
    double sum = 0, count = 0;
    for (size_t row = run->sink.count - rows; row < run->sink.count; row++) {
        double residual = run_output(run, row, RESULT_RESIDUAL);
        if (isfinite(residual) && !((unsigned)run_result(run, row)[RESULT_FLAGS] & RESULT_SPIKE)) {
            sum += residual * residual;
            count++;
        }
    }
    return sqrt(sum / count);
}

int run_event(const struct run *run, const char *kind, uint64_t seq)
{
    for (size_t i = 0; i < run->event_count && i < RUN_EVENTS; i++)
        if (run->events[i].seq >= seq && strcmp(run->events[i].kind, kind) == 0)
            return (int)i;
    return -1;
}
