#include "clients/c/handle.h"

#include <stdlib.h>

#include "proto/value/json.h"

enum { RECONNECT_MS = 60000 };

struct narx *narx_new(void)
{
    struct narx *narx = calloc(1, sizeof *narx);
    if (narx) {
        narx->descriptor = -1;
        narx->reconnect_ms = RECONNECT_MS;
    }
    return narx;
}

const struct error *narx_last_error(const struct narx *narx)
{
    return &narx->error;
}

const char *narx_error(const struct narx *narx)
{
    return narx ? narx->error.text : "out of memory";
}

const char *narx_error_code(const struct narx *narx)
{
    return error_code_names[narx ? narx->error.code : ERROR_MEMORY];
}

void narx_set_reconnect_ms(struct narx *narx, int reconnect_ms)
{
    narx->reconnect_ms = reconnect_ms;
}

int narx_descriptor(const struct narx *narx)
{
    return narx->descriptor;
}

pid_t narx_child(const struct narx *narx)
{
    return narx->child;
}

const double *handle_rows(struct narx *narx, const msgpack_object *packed)
{
    msgpack_sbuffer_clear(&narx->rows);
    if (value_is_type(packed, MSGPACK_OBJECT_BIN) &&
        msgpack_sbuffer_write(&narx->rows, packed->via.bin.ptr, packed->via.bin.size) == 0)
        return (const double *)narx->rows.data;
    error_record(&narx->error, ERROR_MEMORY, NULL, "out of memory");
    return NULL;
}

const char *handle_json(struct narx *narx, const msgpack_object *value)
{
    free(narx->json);
    narx->json = json_from_value(value, JSON_ONE_LINE);
    if (!narx->json)
        error_record(&narx->error, ERROR_MEMORY, NULL, "out of memory");
    return narx->json;
}
