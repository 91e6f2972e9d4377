#include "tests/fuzz/script.h"

#include <math.h>

#include "proto/base/random.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_STEPS = 24, MOST_SAMPLES = 600 };

const struct session_limits SCRIPT_LIMITS = {.parameters = 80, .bytes = 8 << 20};

struct run {
    struct session *session;
    struct session_sink sink;
    struct writer *log;
    struct random random;
    size_t samples;
    double level;
};

static void note_event(void *log, const struct session_event *event)
{
    writer_text(log, NULL, event->kind);
    writer_text(log, NULL, event->text);
}

static void note_results(struct run *run)
{
    struct row_layout layout = session_facts(run->session).layout;
    writer_numbers(run->log, NULL, run->sink.results,
                   run->sink.count * layout_result_width(&layout));
    run->sink.count = 0;
}

static void push_plant(struct run *run, double count)
{
    double sample[2 * CHANNEL_LIMIT + 1];
    struct row_layout layout = session_facts(run->session).layout;
    for (size_t pushed = 0; (double)pushed < count && run->samples < MOST_SAMPLES; pushed++) {
        double input = random_uniform(&run->random, -1, 1);
        sample[0] = (double)session_facts(run->session).samples;
        for (size_t i = 0; i < layout.inputs + layout.outputs; i++)
            sample[layout.stamped + i] =
                (i < layout.inputs ? input : run->level) + random_uniform(&run->random, 0, 0.02);
        run->level = 0.6 * run->level + tanh(2 * input);
        run->samples++;
        session_push(run->session, sample, 1, &run->sink);
        note_results(run);
    }
}

static void push_given(struct run *run, const msgpack_object *numbers)
{
    double sample[2 * CHANNEL_LIMIT + 1];
    struct row_layout layout = session_facts(run->session).layout;
    for (size_t i = 0; i < layout_sample_width(&layout); i++)
        sample[i] = value_number(value_at(numbers, i));
    session_push(run->session, sample, 1, &run->sink);
    note_results(run);
}

static void run_command(struct run *run, const char *name, const msgpack_object *parameters,
                        struct writer *reply)
{
    const struct session_command *command = session_commands;
    while (strcmp(command->name, name) != 0)
        command++;
    struct error error = {0};
    writer_map(reply, NULL);
    if (!command->run(run->session, parameters, &run->sink, reply, &error))
        require_explained(&error);
    writer_end(reply);
    note_results(run);
}

static void adopt_own_model(struct run *run)
{
    struct writer model = {0};
    msgpack_unpacked tree;
    msgpack_unpacked_init(&tree);
    run_command(run, "model", &(msgpack_object){.type = MSGPACK_OBJECT_MAP}, &model);
    run_command(run, "adopt", writer_decode(&model, &tree), run->log);
    msgpack_unpacked_destroy(&tree);
    writer_free(&model);
}

static void run_step(struct run *run, const msgpack_object *step)
{
    push_plant(run, value_number(value_get(step, "plant")));
    if (value_get(step, "sample"))
        push_given(run, value_get(step, "sample"));
    for (const struct session_command *command = session_commands; command->name; command++) {
        const msgpack_object *parameters = value_get(step, command->name);
        if (!value_is_type(parameters, MSGPACK_OBJECT_MAP))
            continue;
        if (strcmp(command->name, "adopt") == 0 && parameters->via.map.size == 0)
            adopt_own_model(run);
        else
            run_command(run, command->name, parameters, run->log);
    }
}

void script_run(struct session *session, const msgpack_object *steps, struct writer *log)
{
    struct session_facts facts = session_facts(session);
    double *results =
        calloc(1 + facts.most_held, layout_result_width(&facts.layout) * sizeof(double));
    struct run run = {session, {results, 0, note_event, log}, log};
    for (size_t i = 0; i < value_count(steps) && i < MOST_STEPS; i++)
        run_step(&run, value_at(steps, i));
    writer_map(log, NULL);
    session_write_status(session, SESSION_FULL, log);
    writer_end(log);
    free(results);
}
