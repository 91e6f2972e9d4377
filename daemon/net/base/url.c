#include "daemon/net/base/url.h"

#include <stdio.h>
#include <string.h>

enum { SCHEME_LENGTH = sizeof "tcp://" - 1 };

bool url_read(const msgpack_object *value, void *url, const char *path, struct error *error)
{
    char text[ADDRESS_TEXT_SIZE];
    if (!schema_read_value(&(struct field){.type = FIELD_TEXT, .size = sizeof text}, value, text,
                           path, error))
        return false;
    bool tcp = strncasecmp(text, "tcp://", SCHEME_LENGTH) == 0;
    if (!tcp && strncasecmp(text, "udp://", SCHEME_LENGTH) != 0)
        return error_at(error, value, "%s must start with tcp:// or udp://, as in %s", path,
                        "\"udp://127.0.0.1:9001\"");
    ((struct url *)url)->type = tcp ? SOCK_STREAM : SOCK_DGRAM;
    if (address_from_host(text + SCHEME_LENGTH, &((struct url *)url)->address, error))
        return true;
    error->where = value;
    return error_within(error, "%s", path);
}

const char *url_format(const struct url *url, char text[ADDRESS_TEXT_SIZE])
{
    char address[ADDRESS_TEXT_SIZE];
    snprintf(text, ADDRESS_TEXT_SIZE, "%s://%.300s", url->type == SOCK_STREAM ? "tcp" : "udp",
             address_format(&url->address, address));
    return text;
}
