#include "clients/cli/export/model_file.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "clients/cli/output/print.h"
#include "clients/cli/output/save.h"
#include "clients/cli/session/target.h"
#include "proto/base/utf8.h"
#include "proto/rpc/wire.h"
#include "proto/value/json.h"

const char *const model_format_names[] = {"session", "json", "c",           "fmu",
                                          "mat",     "m",    "state-space", NULL};

enum model_format model_file_format(const char *path)
{
    for (enum model_format format = MODEL_JSON; model_format_names[format]; format++)
        if (strcasecmp(save_ending(path), model_format_names[format]) == 0)
            return format;
    return MODEL_UNNAMED;
}

static bool save_json(const msgpack_object *value, const char *path, struct error *error)
{
    char *json = json_from_value(value, JSON_INDENTED);
    size_t length = json ? strlen(json) : 0;
    if (json)
        json[length] = '\n';
    bool saved = json ? save_bytes(path, json, length + 1, error) : error_no_memory(error);
    free(json);
    return saved;
}

bool model_file_fetch(struct connection *connection, const char *path, enum model_format format,
                      struct error *error)
{
    const char *name = basename(path);
    writer_text(&connection->request, "format", model_format_names[format]);
    if (is_utf8(name, strlen(name)))
        writer_text(&connection->request, "name", name);
    const msgpack_object *reply = connection_call(connection, "model", error);
    const msgpack_object *data = value_get(reply, "data"), *model = value_get(reply, "model");
    if (value_is_true(value_get(reply, "out_of_range")))
        print_note("this operating point is outside the range that the model has learnt");
    if (value_is_true(value_get(reply, "needs_period")))
        print_note(
            "the model has no period, so set the unit's parameter `period`, which starts at 1 s");
    if (value_is_type(data, MSGPACK_OBJECT_BIN))
        return save_bytes(path, data->via.bin.ptr, data->via.bin.size, error);
    return reply && save_json(model ? model : value_get(reply, "state_space"), path, error);
}

bool model_file_save_fitted(struct connection *connection, const msgpack_object *settings,
                            const char *path, struct error *error)
{
    enum model_format format = model_file_format(path);
    struct writer encoded = {0};
    struct target_session target = {0};
    if (format == MODEL_UNNAMED && *save_ending(path))
        print_note("the ending of %s names no format, so it gets JSON", path);
    writer_value(&encoded, NULL, settings);
    bool saved = target_open_temporary(&target, connection, &encoded, error) &&
                 connection_begin(connection, target.name.text) &&
                 model_file_fetch(connection, path, format ? format : MODEL_JSON, error);
    writer_free(&encoded);
    return target_close(&target, saved, error);
}
