// Requests of any kind.
#include "clients/c/connect.h"
#include "clients/c/link.h"
#include "clients/c/session_state.h"
#include "proto/value/yaml.h"

// Finds out before sending whether the connection is gone, while trying again is still safe.
static bool is_connected(struct narx *narx)
{
    enum link_outcome outcome;
    while ((outcome = link_serve(narx, 0)) == LINK_MESSAGE)
        continue;
    return outcome == LINK_NOTHING || connect_again(narx);
}

static const msgpack_object *request(struct narx *narx, const char *method,
                                     const msgpack_object *map)
{
    if (!value_is_type(map, MSGPACK_OBJECT_MAP)) {
        error_record(&narx->error, ERROR_INVALID, NULL, "the parameters must be a map");
        return NULL;
    }
    if (!is_connected(narx))
        return NULL;
    writer_entries(link_begin(narx, method, NULL), map);
    const msgpack_object *reply = link_call(narx);
    sessions_take_results(narx, value_get(map, "session"), reply);
    return reply;
}

static const msgpack_object no_parameters = {.type = MSGPACK_OBJECT_MAP};

const msgpack_object *narx_request(struct narx *narx, const char *method,
                                   const struct writer *parameters)
{
    msgpack_unpacked tree = {0};
    const msgpack_object *map = parameters ? writer_decode(parameters, &tree) : &no_parameters;
    const msgpack_object *reply = map ? request(narx, method, map) : NULL;
    if (!map)
        error_record(&narx->error, ERROR_MEMORY, NULL, "out of memory");
    msgpack_unpacked_destroy(&tree);
    return reply;
}

const char *narx_call(struct narx *narx, const char *method, const char *parameters)
{
    struct yaml *yaml = yaml_from_text(parameters ? parameters : "{}", "parameters", &narx->error);
    const msgpack_object *reply = yaml ? request(narx, method, yaml_root(yaml)) : NULL;
    yaml_free(yaml);
    return reply ? handle_json(narx, reply) : NULL;
}
