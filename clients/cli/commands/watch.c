// Following feeds: as a table for people, or as JSON lines.
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "clients/cli/base/interrupt.h"
#include "clients/cli/output/results_csv.h"
#include "clients/cli/output/status.h"
#include "clients/cli/session/connection.h"
#include "proto/base/now.h"
#include "proto/rpc/notice.h"
#include "proto/rpc/result.h"
#include "proto/rpc/wire.h"

enum { COLUMN_WIDTH = 11, HEADING_EVERY = 30, NAME_SIZE = 129 };
// A terminal cannot be read faster, so there it shows only the newest result this often.
static const double line_interval_s = 0.1;

// What is known of one session, kept in a tree by name.
struct followed {
    char name[NAME_SIZE];
    struct row_layout layout;
    struct writer saved; // the layout's notice, which `columns` points into
    msgpack_unpacked tree;
    const msgpack_object *columns;
    double *newest; // a result that waits to be shown, if `waiting`
    bool waiting;
    size_t lines;
};

struct display {
    bool json, thinned, several;
    size_t left; // results still to show
    void *sessions;
    struct writer line;
};

static int compare_names(const void *one, const void *other)
{
    return strcmp(one, other);
}

static void forget_layout(struct followed *followed)
{
    msgpack_unpacked_destroy(&followed->tree);
    writer_free(&followed->saved);
    free(followed->newest);
}

static void free_followed(void *followed)
{
    forget_layout(followed);
    free(followed);
}

static struct followed *find_followed(struct display *display, const char *name)
{
    struct followed **found = (struct followed **)tfind(name, &display->sessions, compare_names);
    if (found)
        return *found;
    struct followed *followed = calloc(1, sizeof *followed);
    if (followed)
        snprintf(followed->name, sizeof followed->name, "%s", name);
    if (followed && tsearch(followed, &display->sessions, compare_names))
        return followed;
    free(followed);
    return NULL;
}

static bool take_layout(struct followed *followed, const msgpack_object *notice,
                        struct error *error)
{
    forget_layout(followed);
    followed->layout = (struct row_layout){
        (size_t)number_in(notice, "inputs"), (size_t)number_in(notice, "outputs"),
        value_is_true(value_get(notice, "stamped")), value_is_true(value_get(notice, "ahead"))};
    writer_value(&followed->saved, NULL, notice);
    followed->columns = value_get(writer_decode(&followed->saved, &followed->tree), "columns");
    followed->newest = calloc(layout_result_width(&followed->layout), sizeof(double));
    followed->waiting = false;
    followed->lines = 0;
    return (followed->columns && followed->newest) || error_no_memory(error);
}

static int column_width(const struct followed *followed, size_t column)
{
    return MAX(COLUMN_WIDTH, phrase_width(phrase_text(value_at(followed->columns, column)).text));
}

static void print_prefix(const struct display *display, const struct followed *followed)
{
    if (display->several)
        printf("%s  ", phrase_pad(followed->name, COLUMN_WIDTH).text);
}

static void print_heading(const struct display *display, const struct followed *followed)
{
    print_prefix(display, followed);
    fputs(phrase_styled(STYLE_DIM, "      seq").text, stdout);
    for (size_t i = RESULT_STAMP; i < layout_result_width(&followed->layout); i++)
        printf(" %s",
               phrase_styled(STYLE_DIM, phrase_pad(phrase_text(value_at(followed->columns, i)).text,
                                                   -column_width(followed, i))
                                            .text)
                   .text);
    printf("  %s\n", phrase_styled(STYLE_DIM, "state").text);
}

static void print_result(const struct display *display, struct followed *followed,
                         const double *row)
{
    if (followed->lines++ == 0 || (display->thinned && followed->lines % HEADING_EVERY == 0))
        print_heading(display, followed);
    print_prefix(display, followed);
    printf("%9.0f", row[RESULT_SEQ]);
    for (size_t i = RESULT_STAMP; i < layout_result_width(&followed->layout); i++) {
        bool stamp = i == RESULT_STAMP && followed->layout.stamped;
        printf(" %*s", column_width(followed, i), phrase_number(row[i], stamp ? 13 : 5).text);
    }
    printf("  %s", state_name(row[RESULT_STATE]));
    for (unsigned bit = 0; result_flag_names[bit]; bit++)
        if ((unsigned)row[RESULT_FLAGS] >> bit & 1)
            printf(" %s", phrase_styled(STYLE_UNSURE, result_flag_names[bit]).text);
    putchar('\n');
}

static struct writer *begin_json(struct display *display, const char *kind)
{
    writer_clear(&display->line);
    writer_map(&display->line, NULL);
    writer_text(&display->line, "topic", kind);
    return &display->line;
}

static bool end_json(struct display *display, struct error *error)
{
    writer_end(&display->line);
    msgpack_unpacked tree = {0};
    const msgpack_object *line = writer_decode(&display->line, &tree);
    bool printed = line ? print_json_line(line, error) : error_no_memory(error);
    msgpack_unpacked_destroy(&tree);
    return printed;
}

static bool print_result_json(struct display *display, const struct followed *followed,
                              const double *row, struct error *error)
{
    struct writer *line = begin_json(display, "predictions");
    writer_text(line, "session", followed->name);
    writer_integer(line, "seq", (int64_t)row[RESULT_SEQ]);
    writer_text(line, "state", state_name(row[RESULT_STATE]));
    writer_integer(line, "flags", (int64_t)row[RESULT_FLAGS]);
    writer_map(line, "values");
    for (size_t i = RESULT_STAMP; i < layout_result_width(&followed->layout); i++)
        writer_number(line, phrase_text(value_at(followed->columns, i)).text, row[i]);
    writer_end(line);
    return end_json(display, error);
}

static bool print_notice_json(struct display *display, const char *kind,
                              const msgpack_object *notice, struct error *error)
{
    writer_entries(begin_json(display, kind), notice);
    return end_json(display, error);
}

static void show_waiting(const struct display *display, struct followed *followed)
{
    if (followed->waiting)
        print_result(display, followed, followed->newest);
    followed->waiting = false;
}

static void visit_waiting(const void *node, VISIT order, void *display)
{
    if (order == postorder || order == leaf)
        show_waiting(display, *(struct followed *const *)node);
}

static bool take_results(struct display *display, struct followed *followed,
                         const struct narx_notice *notice, struct error *error)
{
    if (!followed->newest || notice->width != layout_result_width(&followed->layout))
        return error_set(error, ERROR_IO, "results of %s came without their layout",
                         followed->name);
    for (size_t i = 0; i < notice->count && display->left > 0; i++, display->left--) {
        const double *row = notice->rows + i * notice->width;
        if (display->json && !print_result_json(display, followed, row, error))
            return false;
        if (display->thinned)
            memcpy(followed->newest, row, notice->width * sizeof *row);
        else if (!display->json)
            print_result(display, followed, row);
        followed->waiting = display->thinned;
    }
    return true;
}

static void print_tests(const struct display *display, const struct followed *followed,
                        const msgpack_object *status)
{
    const msgpack_object *outputs = value_get(status, "outputs");
    for (size_t i = 0; i < entries_of(outputs).size; i++) {
        const msgpack_object *output = &outputs->via.map.ptr[i].val;
        const msgpack_object *advice = value_at(value_get(output, "advice"), 0);
        if (!value_is_number(value_get(output, "rmse")))
            continue;
        print_prefix(display, followed);
        printf("# %s: %s; RMSE %s, linear %s, last value %s%s%s\n",
               phrase_text(&outputs->via.map.ptr[i].key).text, status_verdict(output, 0).text,
               phrase_number(number_in(output, "rmse"), 3).text,
               phrase_number(number_in(value_get(output, "linear"), "rmse"), 3).text,
               phrase_number(number_in(value_get(output, "last_value"), "rmse"), 3).text,
               advice ? "; " : "", phrase_text(advice).text);
    }
}

static void print_notice(const struct display *display, struct followed *followed, const char *kind,
                         const msgpack_object *notice)
{
    show_waiting(display, followed);
    if (strcmp(kind, "tests") == 0) {
        print_tests(display, followed, value_get(notice, "status"));
        return;
    }
    struct phrase text =
        strcmp(kind, "events") == 0
            ? phrase_format("! at %.0f: %s", number_in(notice, "seq"),
                            phrase_text(value_get(notice, "text")).text)
            : phrase_format("! fell behind, and missed %s and %s",
                            phrase_counted(number_in(notice, "predictions"), "prediction").text,
                            phrase_counted(number_in(notice, "events"), "event").text);
    print_prefix(display, followed);
    puts(phrase_styled(STYLE_BOLD, text.text).text);
}

static bool take_notice(struct display *display, const struct narx_notice *notice,
                        const msgpack_object *value, struct error *error)
{
    struct followed *followed = find_followed(display, notice->session);
    if (!followed)
        return error_no_memory(error);
    if (strcmp(notice->kind, "layout") == 0)
        return take_layout(followed, value, error);
    if (strcmp(notice->kind, "predictions") == 0)
        return take_results(display, followed, notice, error);
    if (display->json)
        return print_notice_json(display, notice->kind, value, error);
    print_notice(display, followed, notice->kind, value);
    return true;
}

static bool follow(struct connection *connection, struct display *display, struct error *error)
{
    for (double next_line_s = 0; display->left > 0 && !interrupt_signal();) {
        struct narx_notice notice;
        if (!narx_next(connection->narx, (int)(1e3 * line_interval_s), &notice))
            return interrupt_signal() || connection_failed(connection, error);
        if (notice.kind &&
            !take_notice(display, &notice, narx_notice_value(connection->narx), error))
            return false;
        if (display->thinned && (now_steady_s() >= next_line_s || display->left == 0)) {
            twalk_r(display->sessions, visit_waiting, display);
            next_line_s = now_steady_s() + line_interval_s;
        }
        if (fflush(stdout) != 0)
            break;
    }
    return true;
}

static bool read_topics(const char *text, unsigned *topics, struct error *error)
{
    for (size_t length; text && *text; text += length + (text[length] == ',')) {
        length = strcspn(text, ",");
        size_t i = 0;
        while (i < TOPIC_COUNT &&
               (strlen(topic_names[i]) != length || strncasecmp(topic_names[i], text, length) != 0))
            i++;
        if (i == TOPIC_COUNT)
            return usage_error(
                error, "--topics cannot hold \"%.*s\"; choose from predictions, tests, events",
                (int)length, text);
        *topics |= 1U << i;
    }
    return true;
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    const char *name = arguments->operands[0];
    struct display display = {.json = argument_text(arguments, "json"),
                              .several = strpbrk(name, "*?["),
                              .left = SIZE_MAX};
    struct narx_feed feed = {.resume = argument_text(arguments, "from")};
    size_t every = 0, from = 0;
    if (!read_topics(argument_text(arguments, "topics"), &feed.topics, error) ||
        !argument_count(arguments, "every", 1, 1000000000, &every, error) ||
        !argument_count(arguments, "from", 0, SIZE_MAX, &from, error) ||
        !argument_count(arguments, "count", 1, SIZE_MAX, &display.left, error) ||
        !connection_get(connection, error))
        return false;
    feed.every = (unsigned)every;
    feed.from = from;
    display.thinned = !display.json && !every && !feed.resume && display.left == SIZE_MAX &&
                      isatty(STDOUT_FILENO);
    narx_set_reconnect_ms(connection->narx, -1);
    if (!narx_subscribe(connection->narx, name, &feed))
        return connection_failed(connection, error);
    const msgpack_object *list = connection_ask(connection, "list", name, error);
    if (!list)
        return false;
    print_note(value_count(value_get(list, "sessions"))
                   ? "watching %s; Ctrl-C stops"
                   : "there is no session %s yet; waiting for one",
               name);
    interrupt_catch();
    bool followed = follow(connection, &display, error);
    tdestroy(display.sessions, free_followed);
    writer_free(&display.line);
    return followed;
}

static const struct command_option options[] = {
    {"topics", "LIST", "some of predictions,tests,events (default: all)"},
    {"every", "N", "show only every Nth prediction"},
    {"from", "SEQ", "start at this past result, if the daemon still holds it"},
    {"count", "N", "stop after N predictions"},
    {0},
};

const struct command watch_command = {
    .name = "watch",
    .operands = "NAME",
    .summary = "follow predictions, verdicts and events as they happen",
    .details =
        "Follows a session, or all that match a pattern such as 'rig-*'. On a terminal it "
        "shows ten predictions a second, and otherwise all. Lines that start with # give "
        "the verdict, and lines with ! events. If narxd restarts, it goes on where it stopped.",
    .example = "narxctl watch engine --from 0 --count 20",
    .options = {options, json_option},
    .run = run,
};
