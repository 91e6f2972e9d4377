// cluster: the members of a cluster, and where its sessions are.
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/output/print.h"
#include "clients/cli/session/connection.h"
#include "clients/cli/session/settings.h"
#include "proto/value/json.h"

enum { NAME_WIDTH = 24 };

static struct phrase padded(const msgpack_object *map, const char *key)
{
    return phrase_pad(phrase_text(value_get(map, key)).text, NAME_WIDTH);
}

static void print_heading(const char *first, const char *rest)
{
    puts(phrase_styled(STYLE_DIM, phrase_format("%-*s %s", NAME_WIDTH, first, rest).text).text);
}

static void print_members(const msgpack_object *members)
{
    bool differ = false;
    print_heading("Member", "Shards  Sessions   Load  Arithmetic");
    for (size_t i = 0; i < value_count(members); i++) {
        const msgpack_object *member = value_at(members, i), *shards = value_get(member, "shards");
        struct phrase arithmetic = phrase_text(value_get(member, "arithmetic"));
        double sessions = 0, load = 0;
        for (size_t s = 0; s < value_count(shards); s++) {
            sessions += number_in(value_at(shards, s), "sessions");
            load += number_in(value_at(shards, s), "load");
        }
        printf("%s %6zu %9s %6.3f  %s\n", padded(member, "member").text, value_count(shards),
               phrase_count(sessions).text, load, arithmetic.text);
        differ |= !value_is_text(value_get(value_at(members, 0), "arithmetic"), arithmetic.text);
    }
    if (differ)
        print_note("the members' arithmetic differs, so a takeover can change a model slightly; "
                   "give all one version and one NARX_KERNEL");
}

static void print_cluster(const msgpack_object *cluster)
{
    const msgpack_object *shards = value_get(cluster, "shards");
    if (!value_is_true(value_get(cluster, "connected")))
        print_note("this member cannot reach NATS, so this is what it last heard");
    print_members(value_get(cluster, "members"));
    putchar('\n');
    print_heading("Session", " Shard  Member");
    for (size_t i = 0; i < value_count(shards); i++) {
        const msgpack_object *names = value_get(value_at(shards, i), "sessions");
        struct phrase member = phrase_text(value_get(value_at(shards, i), "member"));
        for (size_t s = 0; s < value_count(names); s++)
            printf("%s %6zu  %s\n",
                   phrase_pad(phrase_text(value_at(names, s)).text, NAME_WIDTH).text, i,
                   member.text);
        if (!names)
            printf("%-*s %6zu  %s\n", NAME_WIDTH, "?", i,
                   *member.text ? phrase_format("%s, not answering yet", member.text).text
                                : "none");
    }
}

static bool print_session(const msgpack_object *place, struct error *error)
{
    char *format = json_from_value(value_get(place, "format"), JSON_ONE_LINE);
    if (!format)
        return error_no_memory(error);
    printf("%s is in shard %s, on %s, with %s and %s.\n",
           phrase_text(value_get(place, "session")).text,
           phrase_count(number_in(place, "shard")).text,
           phrase_text(value_get(place, "member")).text,
           phrase_counted(number_in(place, "seq"), "result").text,
           phrase_counted(number_in(place, "bad_records"), "bad record").text);
    printf("  %-10s%s\n", "format", phrase_clean(format).text);
    free(format);
    msgpack_object_map subjects = entries_of(value_get(place, "subjects"));
    for (size_t i = 0; i < subjects.size; i++)
        printf("  %-10s%s\n", phrase_text(&subjects.ptr[i].key).text,
               phrase_text(&subjects.ptr[i].val).text);
    printf("  %-10s%s in the stream %s\n", "stored",
           phrase_text(value_get(place, "stored_results")).text,
           phrase_text(value_get(place, "stream")).text);
    return true;
}

static bool run_cluster(struct connection *connection, const struct arguments *arguments,
                        struct error *error)
{
    const char *name = arguments->operands[0];
    struct settings format = {0};
    bool read = !name || settings_assign_all(&format, arguments->operands + 1, error);
    struct writer *request = connection_begin(connection, name);
    if (name && arguments->operands[1])
        writer_value(request, "format", &format.map);
    settings_free(&format);
    const msgpack_object *reply = read ? connection_call(connection, "cluster", error) : NULL;
    bool is_json = argument_text(arguments, "json");
    if (!reply && error->code == ERROR_UNKNOWN_METHOD) {
        error_record(error, ERROR_NOT_FOUND, NULL,
                     "This narxd stands alone. For a cluster, --connect to a member's socket.");
        return !name && !is_json && puts(error->text) != EOF;
    }
    if (!reply || is_json)
        return reply && print_json(reply, error);
    if (name)
        return print_session(reply, error);
    print_cluster(reply);
    return true;
}

const struct command cluster_command = {
    .name = "cluster",
    .operands = "[NAME [KEY=YAML...]]",
    .summary = "show a cluster's members, and where each session is",
    .details = "Connected to a member of a cluster, shows the members and where each session is. "
               "With a name it shows that session's subjects. Keys such as format=text and "
               "fields=[rack,speed] replace the way that its messages are read.",
    .example = "narxctl cluster",
    .options = {json_option},
    .run = run_cluster,
};
