#include "clients/cli/session/target.h"

#include <strings.h>
#include <unistd.h>

#include "clients/cli/output/save.h"
#include "clients/cli/session/channel_values.h"
#include "proto/rpc/result.h"
#include "proto/rpc/token.h"
#include "proto/value/yaml.h"

static bool attach(struct subject *subject, const msgpack_object *settings, struct error *error)
{
    const struct narx_session *session =
        client_open(subject->client, subject->name.text, settings, error);
    if (!session)
        return false;
    const struct narx_layout *layout = narx_layout(session);
    subject->temporary = settings;
    subject->channels = layout->fields + layout->stamped;
    subject->count = layout->inputs + layout->outputs;
    return subject->count <= CHANNEL_LIMIT ||
           error_set(error, ERROR_IO, "narxd gave a session of too many channels");
}

// As for a command that always works on a file.
static bool connect_privately(struct client *client, struct error *error)
{
    const struct arguments *given = client->arguments;
    struct arguments arguments = *given;
    struct command command = *given->command;
    command.private_daemon = true;
    arguments.command = &command;
    client->arguments = &arguments;
    bool connected = client_connect(client, error);
    client->arguments = given;
    return connected;
}

bool subject_open_temporary(struct subject *subject, struct client *client,
                            const struct writer *settings, struct error *error)
{
    char unique[TOKEN_MADE_SIZE];
    if (!token_make(unique, error) || !connect_privately(client, error))
        return false;
    *subject = (struct subject){
        client, phrase_format("%s-%.12s", client->arguments->command->name, unique)};
    msgpack_unpacked tree = {0};
    const msgpack_object *map = writer_decode(settings, &tree);
    bool opened = map ? attach(subject, map, error) : error_no_memory(error);
    msgpack_unpacked_destroy(&tree);
    return opened;
}

static bool open_file(struct subject *subject, struct client *client, const char *path,
                      const msgpack_object *document, struct error *error)
{
    if (!value_get(document, "inputs") || !value_get(document, "outputs"))
        return error_set(error, ERROR_INVALID, "%s is not a model that fit or export wrote as JSON",
                         path);
    struct writer settings = {0};
    writer_map(&settings, NULL);
    writer_value(&settings, "inputs", value_get(document, "inputs"));
    writer_value(&settings, "outputs", value_get(document, "outputs"));
    writer_value(&settings, "from", document);
    writer_end(&settings);
    bool opened = subject_open_temporary(subject, client, &settings, error);
    writer_free(&settings);
    return opened;
}

bool subject_open(struct subject *subject, struct client *client, const char *operand,
                  struct error *error)
{
    *subject = (struct subject){client, phrase_format("%s", operand)};
    if (strcasecmp(save_ending(operand), "json") != 0)
        return attach(subject, NULL, error);
    if (access(operand, F_OK) != 0 && attach(subject, NULL, error))
        return true;
    struct yaml *file = yaml_from_file(operand, error);
    bool opened = file && open_file(subject, client, operand, yaml_root(file), error);
    yaml_free(file);
    return opened;
}

bool subject_close(struct subject *subject, bool done, struct error *error)
{
    struct error ignored;
    if (!subject->temporary || narx_descriptor(subject->client->narx) < 0)
        return done;
    return client_ask(subject->client, "delete", subject->name.text, done ? error : &ignored) &&
           done;
}

bool subject_run(struct client *client, const struct arguments *arguments, subject_action *action,
                 struct error *error)
{
    struct subject subject = {0};
    bool done = subject_open(&subject, client, arguments->operands[0], error) &&
                action(&subject, arguments, error);
    return subject_close(&subject, done, error);
}

bool subject_begin_at(const struct subject *subject, struct error *error)
{
    double values[CHANNEL_LIMIT];
    if (!point_from_arguments(subject->client->arguments, "at", subject->channels, subject->count,
                              values, error))
        return false;
    point_write(client_begin(subject->client, subject->name.text), "at", subject->channels,
                subject->count, values);
    return true;
}
