// open, status, events and delete.
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/output/status.h"
#include "clients/cli/session/range.h"
#include "clients/cli/session/requests.h"
#include "clients/cli/session/settings.h"

static bool run_open(struct connection *connection, const struct arguments *arguments,
                     struct error *error)
{
    const char *name = arguments->operands[0];
    struct settings settings = {0};
    const msgpack_object *reply = NULL;
    if (settings_from_arguments(arguments, &settings, error)) {
        writer_value(connection_begin(connection, name), "settings", &settings.map);
        reply = connection_call(connection, "open", error);
        if (!reply)
            settings_locate(&settings, error);
    }
    settings_free(&settings);
    if (value_get(reply, "storage"))
        print_note("samples will not be stored: %s", phrase_text(value_get(reply, "storage")).text);
    if (!reply || argument_text(arguments, "json"))
        return reply && print_json(reply, error);
    printf(value_is_true(value_get(reply, "created")) ? "Opened %s." : "%s is open already.", name);
    const msgpack_object *fields = value_get(reply, "fields");
    for (size_t i = 0; i < value_count(fields); i++)
        printf("%s%s", i ? ", " : " Each sample holds ", phrase_text(value_at(fields, i)).text);
    puts(".");
    return true;
}

const struct command open_command = {
    .name = "open",
    .operands = "NAME",
    .summary = "create a session: one plant under identification",
    .details = "Creates a session. If it exists with the same settings, nothing changes.",
    .example = "narxctl open engine --inputs rack --outputs speed",
    .options = {settings_options, json_option},
    .run = run_open,
};

static double worst_fit(const msgpack_object *outputs)
{
    double worst = NAN;
    for (size_t i = 0; i < entries_of(outputs).size; i++)
        worst = fmin(worst, number_in(&outputs->via.map.ptr[i].val, "fit"));
    return worst;
}

static void print_list(const msgpack_object *sessions)
{
    if (value_count(sessions) == 0) {
        puts("There are no sessions. To create one, see: narxctl open --help");
        return;
    }
    int width = phrase_width("Session");
    for (size_t i = 0; i < value_count(sessions); i++)
        width =
            MAX(width, phrase_width(phrase_text(value_get(value_at(sessions, i), "session")).text));
    puts(phrase_styled(STYLE_DIM, phrase_format("%-*s  %-10s%9s  %-14s%15s%12s", width, "Session",
                                                "Verdict", "Fit", "State", "Samples", "A second")
                                      .text)
             .text);
    for (size_t i = 0; i < value_count(sessions); i++) {
        const msgpack_object *status = value_at(sessions, i);
        printf("%s  %s%9s  %-14s%15s%12s",
               phrase_pad(phrase_text(value_get(status, "session")).text, width).text,
               status_verdict(status, 10).text,
               phrase_percent(worst_fit(value_get(status, "outputs"))).text,
               phrase_words(value_get(status, "state")).text,
               phrase_count(number_in(status, "samples")).text,
               value_is_true(value_get(status, "silent"))
                   ? "silent"
                   : phrase_number(number_in(status, "rate"), 3).text);
        if (value_count(value_get(status, "alarms")))
            printf("  %s", phrase_styled(STYLE_BAD, "ALARM").text);
        putchar('\n');
    }
}

static bool run_status(struct connection *connection, const struct arguments *arguments,
                       struct error *error)
{
    const char *name = arguments->operands[0];
    if (name && !strpbrk(name, "*?["))
        return request_show_status(connection, name, error);
    const msgpack_object *reply = connection_ask(connection, "list", name, error);
    if (!reply || argument_text(arguments, "json"))
        return reply && print_json(reply, error);
    print_list(value_get(reply, "sessions"));
    const msgpack_object *unavailable = value_get(reply, "unavailable");
    struct phrase first = phrase_text(value_get(value_at(unavailable, 0), "reason"));
    for (size_t i = 0; i < value_count(unavailable); i++)
        print_note("%s", phrase_text(value_get(value_at(unavailable, i), "reason")).text);
    const msgpack_object *health = connection_ask(connection, "health", NULL, error);
    const msgpack_object *reason = value_get(health, "reason");
    if (reason && strcmp(phrase_text(reason).text, first.text) != 0)
        print_note("narxd is unhealthy: %s", phrase_text(reason).text);
    return health;
}

const struct command status_command = {
    .name = "status",
    .operands = "[NAME]",
    .summary = "show a session's verdict, advice and fit, or list the sessions",
    .details = "Shows a session's verdict and advice, and its fit beside two baselines. With no "
               "name, or a pattern such as 'rig-*', it lists sessions, each with its worst fit.",
    .example = "narxctl status engine",
    .options = {json_option},
    .run = run_status,
};

static void print_events(const msgpack_object *events)
{
    if (value_count(events) == 0)
        puts("There are no events.");
    for (size_t i = 0; i < value_count(events); i++) {
        const msgpack_object *event = value_at(events, i);
        printf("%s %11s  %s%s\n", phrase_time(number_in(event, "time")).text,
               phrase_count(number_in(event, "seq")).text,
               value_is_text(value_get(event, "kind"), "alarm") ? "alarm: " : "",
               phrase_text(value_get(event, "text")).text);
    }
}

static bool run_events(struct connection *connection, const struct arguments *arguments,
                       struct error *error)
{
    struct range range;
    struct writer all = {0};
    msgpack_unpacked tree = {0};
    writer_map(&all, NULL);
    writer_list(&all, "events");
    bool done = range_read(arguments, true, &range, error) &&
                request_events(connection, arguments->operands[0], range, &all, error);
    writer_end(&all);
    writer_end(&all);
    const msgpack_object *reply = done ? writer_decode(&all, &tree) : NULL;
    if (reply && argument_text(arguments, "json"))
        done = print_json(reply, error);
    else if (reply)
        print_events(value_get(reply, "events"));
    else
        done = done && error_no_memory(error);
    msgpack_unpacked_destroy(&tree);
    writer_free(&all);
    return done;
}

const struct command events_command = {
    .name = "events",
    .operands = "NAME",
    .summary = "list what has happened to a session",
    .details = "Lists a session's latest events, such as a change of verdict or of the plant, each "
               "with its time and sample. With a range it lists all that are held in it.",
    .example = "narxctl events engine\nnarxctl events engine --from 0",
    .options = {range_options, json_option},
    .run = run_events,
};

static bool run_delete(struct connection *connection, const struct arguments *arguments,
                       struct error *error)
{
    for (const char **name = arguments->operands; *name; name++) {
        if (!connection_ask(connection, "delete", *name, error))
            return false;
        printf("Deleted %s.\n", *name);
    }
    return true;
}

const struct command delete_command = {
    .name = "delete",
    .operands = "NAME...",
    .summary = "remove sessions",
    .details =
        "Removes each session with its model, journal and checkpoints. This cannot be undone.",
    .example = "narxctl delete engine",
    .run = run_delete,
};
