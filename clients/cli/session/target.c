#include "clients/cli/session/target.h"

#include <strings.h>
#include <unistd.h>

#include "clients/cli/base/model_document.h"
#include "clients/cli/output/save.h"
#include "clients/cli/session/channel_values.h"
#include "proto/rpc/result.h"
#include "proto/value/yaml.h"

static bool attach(struct target_session *target, const msgpack_object *settings,
                   struct error *error)
{
    const struct narx_session *session =
        connection_open_session(target->connection, target->name.text, settings, error);
    if (!session)
        return false;
    const struct narx_layout *layout = narx_layout(session);
    target->temporary = settings;
    target->channels = layout->fields + layout->stamped;
    target->count = layout->inputs + layout->outputs;
    return target->count <= CHANNEL_LIMIT ||
           error_set(error, ERROR_IO, "narxd gave a session of too many channels");
}

bool target_open_temporary(struct target_session *target, struct connection *connection,
                           const struct writer *settings, struct error *error)
{
    *target = (struct target_session){connection};
    connection->is_private = true;
    if (!connection_name_temporary(connection, &target->name, error))
        return false;
    msgpack_unpacked tree = {0};
    const msgpack_object *map = writer_decode(settings, &tree);
    bool opened = map ? attach(target, map, error) : error_no_memory(error);
    msgpack_unpacked_destroy(&tree);
    return opened;
}

static bool open_file(struct target_session *target, struct connection *connection,
                      const char *path, const msgpack_object *document, struct error *error)
{
    if (!model_check(document, path, error))
        return false;
    struct writer settings = {0};
    writer_map(&settings, NULL);
    writer_value(&settings, "inputs", value_get(document, "inputs"));
    writer_value(&settings, "outputs", value_get(document, "outputs"));
    writer_value(&settings, "from", document);
    writer_end(&settings);
    bool opened = target_open_temporary(target, connection, &settings, error);
    writer_free(&settings);
    return opened;
}

bool target_open(struct target_session *target, struct connection *connection, const char *operand,
                 struct error *error)
{
    *target = (struct target_session){connection, phrase_format("%s", operand)};
    if (strcasecmp(save_ending(operand), "json") != 0)
        return attach(target, NULL, error);
    if (access(operand, F_OK) != 0 && attach(target, NULL, error))
        return true;
    struct yaml *file = yaml_from_file(operand, error);
    bool opened = file && open_file(target, connection, operand, yaml_root(file), error);
    yaml_free(file);
    return opened;
}

bool target_close(struct target_session *target, bool done, struct error *error)
{
    return target->temporary
               ? connection_delete_temporary(target->connection, target->name.text, done, error)
               : done;
}

bool target_run(struct connection *connection, const struct arguments *arguments,
                target_action *action, struct error *error)
{
    struct target_session target = {0};
    bool done = target_open(&target, connection, arguments->operands[0], error) &&
                action(&target, arguments, error);
    return target_close(&target, done, error);
}

bool target_begin_at(const struct target_session *target, struct error *error)
{
    double values[CHANNEL_LIMIT];
    if (!channel_values_read(target->connection->arguments, "at", target->channels, target->count,
                             values, error))
        return false;
    channel_values_write(connection_begin(target->connection, target->name.text), "at",
                         target->channels, target->count, values);
    return true;
}
