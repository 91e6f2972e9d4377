#include "daemon/net/http/metrics.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/net/http/ask.h"
#include "daemon/net/http/parameters.h"
#include "daemon/service/base/counter.h"
#include "proto/base/number.h"

// What must be read on the loop's thread.
struct scrape {
    size_t most_outputs;
    bool is_healthy;
    size_t counter_count;
    struct counter counters[];
};

// One figure of a brief status, or of one of its outputs.
struct figure {
    const char *name, *help;
    const char *key, *inner_key;
    const char *const *choices; // the value is the position among them
};

static const char *const verdicts[] = {"undecided", "adequate", "inadequate", NULL};

static const struct figure session_figures[] = {
    {"session_samples_total", "Samples that the session has accepted", "samples"},
    {"session_sample_rate_hertz", "Samples a second", "rate"},
    {"session_silent", "1 if the rig has fallen silent", "silent"},
    {"session_state", "0 warming up, 1 learning, 2 poorly excited, 3 frozen, 4 recovering", "state",
     .choices = result_state_names},
    {"session_missing_total", "Samples with a value missing", "counts", "missing"},
    {"session_lost_total", "Samples that never arrived", "counts", "lost"},
    {"session_spikes_total", "Values that looked like a sensor fault", "counts", "spikes"},
    {"session_plant_changes_total", "Changes of the plant", "counts", "plant_changes"},
    {"session_monitoring", "1 if every output has a healthy reference", "monitoring"},
    {"session_alarms_total", "Alarms raised", "counts", "alarms"},
    {0},
};

static const struct figure output_figures[] = {
    {"output_verdict", "0 undecided, 1 adequate, 2 inadequate", "verdict", .choices = verdicts},
    {"output_rmse", "RMS error one step ahead, in the output's unit", "rmse"},
    {"output_fit_ratio", "Fit one step ahead: 1 is exact, 0 is no better than the mean", "fit"},
    {"output_last_value_fit_ratio", "Fit of repeating the last value", "last_value", "fit"},
    {"output_drift_ratio", "Error of the reference model over that of the learning one",
     "reference", "drift"},
    {0},
};

static void write_heading(FILE *out, const char *name, const char *suffix, const char *help)
{
    bool is_counter = *suffix || strstr(name, "_total");
    fprintf(out, "# HELP narxd_%s%s %s.\n# TYPE narxd_%s%s %s\n", name, suffix, help, name, suffix,
            is_counter ? "counter" : "gauge");
}

static void write_gauge(FILE *out, const char *name, const char *help, size_t value)
{
    write_heading(out, name, "", help);
    fprintf(out, "narxd_%s %zu\n", name, value);
}

static void write_label(FILE *out, const char *opening, const msgpack_object *text)
{
    fprintf(out, "%s=\"", opening);
    for (size_t i = 0; i < text->via.str.size; i++) {
        char letter = text->via.str.ptr[i];
        if (letter == '\\' || letter == '"' || letter == '\n')
            putc('\\', out);
        putc(letter == '\n' ? 'n' : letter, out);
    }
    putc('"', out);
}

// An unknown has no series. `output` is an entry of the status's outputs, or NULL.
static void write_series(FILE *out, const struct figure *figure, const msgpack_object *status,
                         const msgpack_object_kv *output)
{
    const msgpack_object *value = value_get(output ? &output->val : status, figure->key);
    value = figure->inner_key ? value_get(value, figure->inner_key) : value;
    double number = figure->choices ? value_choice(value, figure->choices)
                    : value_is_type(value, MSGPACK_OBJECT_BOOLEAN) ? value_is_true(value)
                                                                   : value_number(value);
    // Prometheus takes any fall of a total for a restart from 0.
    bool is_total = strstr(figure->name, "_total");
    const msgpack_object *undone = value_get(value_get(status, "rolled_back"),
                                             figure->inner_key ? figure->inner_key : figure->key);
    number += is_total && undone ? value_number(undone) : 0;
    if (!value || !isfinite(number) || (is_total && value_get(status, "replaying")))
        return;
    char text[NUMBER_TEXT_SIZE];
    fprintf(out, "narxd_%s", figure->name);
    write_label(out, "{session", value_get(status, "session"));
    if (output)
        write_label(out, ",output", &output->key);
    fprintf(out, "} %.*s\n", (int)(number_format(text, number) - text), text);
}

static msgpack_object_map outputs_of(const msgpack_object *status)
{
    const msgpack_object *outputs = value_get(status, "outputs");
    return value_is_type(outputs, MSGPACK_OBJECT_MAP) ? outputs->via.map : (msgpack_object_map){0};
}

static void write_figures(FILE *out, const msgpack_object *sessions, size_t count)
{
    for (const struct figure *figure = session_figures; figure->name; figure++) {
        write_heading(out, figure->name, "", figure->help);
        for (size_t i = 0; i < count; i++)
            write_series(out, figure, value_at(sessions, i), NULL);
    }
    for (const struct figure *figure = output_figures; figure->name; figure++) {
        write_heading(out, figure->name, "", figure->help);
        for (size_t i = 0; i < count; i++) {
            msgpack_object_map outputs = outputs_of(value_at(sessions, i));
            for (size_t o = 0; o < outputs.size; o++)
                write_series(out, figure, value_at(sessions, i), &outputs.ptr[o]);
        }
    }
}

static void write_tally(FILE *out, const msgpack_object *sessions, const char *name,
                        const char *key, const char *const *choices)
{
    write_heading(out, name, "", "Sessions of each kind");
    for (; *choices; choices++) {
        size_t count = 0;
        for (size_t i = 0; i < value_count(sessions); i++)
            count += value_is_text(value_get(value_at(sessions, i), key), *choices);
        fprintf(out, "narxd_%s{%s=\"%s\"} %zu\n", name, key, *choices, count);
    }
}

// Sessions past the limit on series have these too, since an alarm must never go unseen.
static void write_alarms(FILE *out, const msgpack_object *sessions)
{
    write_heading(out, "alarm", "", "1 for each alarm that is open");
    for (size_t i = 0; i < value_count(sessions); i++) {
        const msgpack_object *alarms = value_get(value_at(sessions, i), "alarms");
        for (size_t a = 0; a < value_count(alarms); a++) {
            const msgpack_object *alarm = value_at(alarms, a), *output = value_get(alarm, "output");
            write_label(out, "narxd_alarm{session", value_get(value_at(sessions, i), "session"));
            write_label(out, ",fault", value_get(alarm, "fault"));
            write_label(out, ",channel", value_get(alarm, "channel"));
            if (value_is_type(output, MSGPACK_OBJECT_STR))
                write_label(out, ",output", output);
            fputs("} 1\n", out);
        }
    }
}

static void write_sessions(FILE *out, const msgpack_object *sessions, size_t most_outputs)
{
    size_t silent = 0, outputs = 0, detailed = 0;
    for (size_t i = 0; i < value_count(sessions); i++) {
        silent += value_is_true(value_get(value_at(sessions, i), "silent"));
        outputs += outputs_of(value_at(sessions, i)).size;
        detailed += outputs <= most_outputs;
    }
    write_tally(out, sessions, "sessions_by_state", "state", result_state_names);
    write_tally(out, sessions, "sessions_by_verdict", "verdict", verdicts);
    write_gauge(out, "sessions_silent", "Sessions whose rig has fallen silent", silent);
    write_gauge(out, "sessions_left_out", "Sessions past web.metrics_outputs, with no series",
                value_count(sessions) - detailed);
    write_figures(out, sessions, detailed);
    write_alarms(out, sessions);
}

static void write_daemon(FILE *out, const struct scrape *scrape)
{
    write_heading(out, "build_info", "", "The version that is running");
    fputs("narxd_build_info{version=\"" NARX_VERSION "\"} 1\n", out);
    write_gauge(out, "healthy", "1 unless the daemon is in trouble", scrape->is_healthy);
    for (size_t i = 0; i < scrape->counter_count; i++) {
        const struct counter *counter = &scrape->counters[i];
        const char *suffix = counter->is_gauge ? "" : "_total";
        write_heading(out, counter->name, suffix, counter->help);
        fprintf(out, "narxd_%s%s %" PRIu64 "\n", counter->name, suffix, counter->value);
    }
}

static void render(struct exchange *exchange)
{
    const struct scrape *scrape = exchange->context;
    msgpack_unpacked tree = {0};
    const msgpack_object *reply = ask_reply(exchange, &tree);
    char *text = NULL;
    size_t size = 0;
    FILE *out = reply ? open_memstream(&text, &size) : NULL;
    if (out) {
        write_daemon(out, scrape);
        write_sessions(out, value_get(reply, "sessions"), scrape->most_outputs);
        bool failed = ferror(out);
        if (fclose(out) || failed) {
            free(text);
            text = NULL;
        }
    }
    exchange_give(exchange, "text/plain; version=0.0.4; charset=utf-8", text, size);
    msgpack_unpacked_destroy(&tree);
}

void metrics_start(struct exchange *exchange)
{
    size_t count = 0;
    for (const struct counter *counter = counter_first(); counter; counter = counter->next)
        count++;
    struct scrape *scrape = malloc(sizeof *scrape + count * sizeof(struct counter));
    if (!(exchange->context = scrape)) {
        (void)error_no_memory(&exchange->error);
        return;
    }
    *scrape = (struct scrape){peer_config(exchange->peer)->web.metrics_outputs,
                              !service_trouble(exchange->peer->server->service)};
    for (const struct counter *counter = counter_first(); counter; counter = counter->next)
        scrape->counters[scrape->counter_count++] = *counter;
    snprintf(exchange->method, sizeof exchange->method, "list");
    exchange->render = render;
    parameters_read(exchange, ask_service);
}
