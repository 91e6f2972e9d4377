#include "daemon/net/http/settings.h"

#include <string.h>

#include "daemon/service/base/config.h"

#define AT(member) FIELD_AT(struct web_config, member), .live = true

static bool read_hosts(const msgpack_object *value, void *member, const char *path,
                       struct error *error)
{
    if (value->type != MSGPACK_OBJECT_ARRAY)
        return error_at(error, value, "%s must be a list of names, such as [rig.lab.example]",
                        path);
    for (size_t i = 0; i < value_count(value); i++) {
        const msgpack_object *host = value_at(value, i);
        if (host->type != MSGPACK_OBJECT_STR || !host->via.str.size ||
            memchr(host->via.str.ptr, ':', host->via.str.size) ||
            memchr(host->via.str.ptr, '*', host->via.str.size))
            return error_at(error, host, "%s must hold whole names, with no scheme or port", path);
    }
    *(const msgpack_object **)member = value;
    return true;
}

const struct field web_fields[] = {
    {"hosts", FIELD_CUSTOM, AT(hosts), .read = read_hosts, .initial_text = "none",
     .help = "a list of further host names under which HTTP is served, such as a proxy's"},
    {"cert_file", FIELD_TEXT, AT(cert_file),
     .help = "the certificate for HTTPS, followed by any intermediate ones, in PEM"},
    {"key_file", FIELD_TEXT, AT(key_file), .help = "that certificate's key, in PEM"},
    {"connections", FIELD_INTEGER, AT(connections), .min = 1, .max = 1e5, .initial = 256,
     .help = "HTTP connections at once"},
    {"body_bytes", FIELD_INTEGER, AT(body_bytes), .min = 4096, .max = 0x1p30, .initial = 0x1p26,
     .unit = "bytes", .help = "the body of one HTTP request"},
    {"idle_s", FIELD_NUMBER, AT(idle_s), .min = 0.1, .max = 1e9, .initial = 120, .unit = "s",
     .help = "time between HTTP requests, or with a reply or feed left unread"},
    {"metrics_outputs", FIELD_INTEGER, AT(metrics_outputs), .max = 1e6, .initial = 1000,
     .help = "outputs, over all sessions, that get series of their own in /metrics"},
    {0},
};
