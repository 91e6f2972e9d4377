#include "daemon/net/port/settings.h"

#include <arpa/inet.h>
#include <string.h>

#include "daemon/core/session/session.h"
#include "proto/rig/decoder.h"

enum { SIX_BITS = 128, FOUR_BITS = 32, FOUR_AT = 12 };

static struct in6_addr map_four(struct in_addr four)
{
    struct in6_addr six = {.s6_addr = {[FOUR_AT - 2] = 0xff, 0xff}};
    memcpy(six.s6_addr + FOUR_AT, &four, sizeof four);
    return six;
}

static bool read_network(const msgpack_object *value, struct network *network)
{
    char text[INET6_ADDRSTRLEN + 8], *end = NULL;
    if (value->type != MSGPACK_OBJECT_STR || value->via.str.size >= sizeof text)
        return false;
    snprintf(text, sizeof text, "%.*s", VALUE_TEXT(value));
    char *slash = strchr(text, '/');
    unsigned long bits = slash ? strtoul(slash + 1, &end, 10) : 0;
    if (slash && (end == slash + 1 || *end))
        return false;
    if (slash)
        *slash = '\0';
    struct in_addr four;
    unsigned most = inet_pton(AF_INET, text, &four) == 1 ? FOUR_BITS : SIX_BITS;
    network->bits = slash ? SIX_BITS - most + bits : SIX_BITS;
    if (most == FOUR_BITS)
        network->first = map_four(four);
    return bits <= most && (most == FOUR_BITS || inet_pton(AF_INET6, text, &network->first) == 1);
}

static bool read_allow(const msgpack_object *value, void *member, const char *path,
                       struct error *error)
{
    struct allowed *allowed = member;
    bool is_list = value->type == MSGPACK_OBJECT_ARRAY;
    allowed->count = is_list ? value_count(value) : 1;
    if (!allowed->count || allowed->count > PORT_ALLOW_LIMIT)
        return error_at(error, value, "%s must list 1 to %d senders", path, PORT_ALLOW_LIMIT);
    for (size_t i = 0; i < allowed->count; i++) {
        const msgpack_object *item = is_list ? value_at(value, i) : value;
        if (!read_network(item, &allowed->at[i]))
            return error_at(error, item,
                            "%s takes addresses and networks, as in [192.168.1.20, 10.0.0.0/24]",
                            path);
    }
    return true;
}

bool port_allows(const struct port_settings *settings, const struct address *sender)
{
    if (!settings->allow.count)
        return address_is_loopback(sender);
    const struct sockaddr_in *four = (const void *)&sender->socket;
    const struct sockaddr_in6 *six = (const void *)&sender->socket;
    struct in6_addr host = four->sin_family == AF_INET ? map_four(four->sin_addr) : six->sin6_addr;
    for (size_t i = 0; i < settings->allow.count; i++) {
        const struct network *network = &settings->allow.at[i];
        size_t whole = network->bits / 8, rest = network->bits % 8;
        if (memcmp(&host, &network->first, whole) == 0 &&
            (!rest || (host.s6_addr[whole] ^ network->first.s6_addr[whole]) >> (8 - rest) == 0))
            return true;
    }
    return false;
}

static bool read_reply_to(const msgpack_object *value, void *member, const char *path,
                          struct error *error)
{
    struct url url;
    if (!url_read(value, &url, path, error))
        return false;
    *(struct address *)member = url.address;
    return (url.type == SOCK_DGRAM && address_port(&url.address)) ||
           error_at(error, value, "%s must be udp://HOST:PORT", path);
}

bool port_is_http(const msgpack_object *map)
{
    return value_is_text(value_get(map, "listen"), "http");
}

static bool read_listen(const msgpack_object *value, void *member, const char *path,
                        struct error *error)
{
    return value_is_text(value, "http") || url_read(value, member, path, error);
}

#define AT(member) FIELD_AT(struct port_settings, member)

static const struct field port_fields[] = {
    {"session", FIELD_TEXT, AT(session), .required = true,
     .help = "One of the configured sessions"},
    {"listen", FIELD_CUSTOM, AT(listen), .read = read_listen, .required = true,
     .help = "tcp://HOST:PORT, udp://HOST:PORT or http"},
    {"allow", FIELD_CUSTOM, AT(allow), .read = read_allow,
     .help = "The addresses and networks that may send"},
    {"reply", FIELD_VALUE, AT(reply),
     .help = "true, or the columns to send back, with their types"},
    {"reply_to", FIELD_CUSTOM, AT(reply_to), .read = read_reply_to,
     .help = "udp://HOST:PORT, in place of the sender"},
    RIG_FIELDS(struct port_settings),
    {0},
};

static bool check_reply(struct port_settings *settings, const msgpack_object *map,
                        struct error *error)
{
    static const msgpack_object yes = {MSGPACK_OBJECT_BOOLEAN, .via.boolean = true};
    const struct address *to = &settings->reply_to, *own = &settings->listen.address;
    const msgpack_object *where = value_get(map, "reply_to");
    if (to->size && !settings->reply)
        settings->reply = &yes;
    if (value_is_type(settings->reply, MSGPACK_OBJECT_BOOLEAN) && !value_is_true(settings->reply))
        settings->reply = NULL;
    if (settings->reply && settings->record.format != RIG_PACKED)
        return error_at(error, map, "only a packed port replies; use forward for the predictions");
    if (!to->size)
        return true;
    if (settings->listen.type != SOCK_DGRAM || to->socket.ss_family != own->socket.ss_family)
        return error_at(error, where, "reply_to needs a UDP port of the same IP version");
    if (address_port(to) == address_port(own) &&
        (address_is_loopback(to) || memcmp(&to->socket, &own->socket, to->size) == 0))
        return error_at(error, where, "reply_to is this port itself");
    return port_allows(settings, to) ||
           error_at(error, where, "replies go only to allowed senders; add this host to allow");
}

static bool check_http(const struct port_settings *settings, const msgpack_object *map,
                       struct error *error)
{
    if (settings->record.format != RIG_INFLUX)
        return error_at(error, value_get(map, "format"), "listen: http takes the format influx");
    if (settings->allow.count)
        return error_at(error, value_get(map, "allow"),
                        "over HTTP a token takes the place of allow");
    return settings->record.precision == PRECISION_NS ||
           error_at(error, value_get(map, "precision"),
                    "over HTTP each request gives its precision");
}

bool port_settings_read(struct port_settings *settings, const msgpack_object *map,
                        struct error *error)
{
    *settings = (struct port_settings){0};
    schema_defaults(port_fields, settings);
    if (!schema_read(port_fields, map, settings, "", error) ||
        !rig_settings_check(&settings->record, map, error))
        return false;
    if (port_is_http(map))
        return check_http(settings, map, error) && check_reply(settings, map, error);
    if (!settings->allow.count && !address_is_loopback(&settings->listen.address))
        return error_at(error, value_get(map, "listen"),
                        "a port beyond loopback needs its senders, as in allow: [192.168.1.20]");
    return check_reply(settings, map, error);
}

// The stamp as the rig sent it, then each output's prediction.
static bool choose_reply(const struct port_settings *settings, const msgpack_object *layout,
                         struct rig_fields *fields, struct error *error)
{
    const struct row_layout row = {(size_t)value_number(value_get(layout, "inputs")),
                                   (size_t)value_number(value_get(layout, "outputs")),
                                   value_is_true(value_get(layout, "stamped"))};
    enum rig_type stamp_type = TYPE_F64;
    if (!rig_fields_for_samples(&settings->record, value_get(layout, "fields"), fields, error))
        return false;
    for (size_t i = 0; i < fields->count; i++)
        stamp_type = fields->at[i].column == 0 ? fields->at[i].type : stamp_type;
    fields->count = 0;
    if (row.stamped)
        fields->at[fields->count++] = (struct rig_field){.column = RESULT_STAMP, stamp_type};
    for (size_t i = 0; i < row.outputs; i++)
        fields->at[fields->count++] =
            (struct rig_field){.column = layout_output_column(&row, i) + RESULT_PREDICTED};
    return true;
}

bool port_plan_reply(const struct port_settings *settings, const msgpack_object *layout,
                     struct packing *reply, struct error *error)
{
    *reply = (struct packing){0};
    const msgpack_object *columns = value_get(layout, "columns");
    struct rig_fields *fields = &reply->fields;
    if (!settings->reply)
        return true;
    if (!(value_is_true(settings->reply)
              ? choose_reply(settings, layout, fields, error)
              : rig_fields_read(settings->reply, columns, fields, error)))
        return false;
    for (size_t i = 0; i < fields->count; i++)
        if (fields->at[i].column == RIG_UNUSED)
            return error_at(error, settings->reply,
                            "a result has no column \"%s\"; reply takes such names as seq, state "
                            "and %.*s",
                            fields->at[i].name,
                            VALUE_TEXT(value_at(columns, value_count(columns) - 1)));
    return packing_init(reply, &settings->record, *fields, error);
}

static bool check_layout(const struct port_settings *settings, const msgpack_object *layout,
                         struct error *error)
{
    struct packing reply = {0};
    struct decoder *decoder =
        decoder_new(&settings->record, layout, &(struct decoder_handler){0}, error);
    bool valid = decoder && port_plan_reply(settings, layout, &reply, error);
    decoder_free(decoder);
    free(reply.fields.at);
    return valid;
}

static bool check_session(const struct config *config, const struct port_settings *settings,
                          const msgpack_object *map, struct error *error)
{
    const msgpack_object *given = value_get(config->sessions, settings->session);
    if (!given)
        return error_at(error, value_get(map, "session"), "add the session %s under sessions",
                        settings->session);
    struct session_limits limits = config_session_limits(config);
    struct session *session = session_open(given, &limits, error);
    if (!session)
        return false;
    struct row_layout row = session_facts(session).layout;
    struct writer writer = {0};
    writer_map(&writer, NULL);
    session_write_layout(session, &writer);
    writer_integer(&writer, "inputs", (int64_t)row.inputs);
    writer_integer(&writer, "outputs", (int64_t)row.outputs);
    writer_flag(&writer, "stamped", row.stamped);
    writer_end(&writer);
    session_free(session);
    msgpack_unpacked tree = {0};
    const msgpack_object *layout = writer_decode(&writer, &tree);
    bool valid = layout ? check_layout(settings, layout, error) : error_no_memory(error);
    msgpack_unpacked_destroy(&tree);
    writer_free(&writer);
    return valid;
}

static bool check_unique(const msgpack_object *ports, size_t index,
                         const struct port_settings *settings, struct error *error)
{
    const msgpack_object *listen = value_get(value_at(ports, index), "listen");
    for (size_t i = 0; i < index && address_port(&settings->listen.address); i++)
        if (msgpack_object_equal(*value_get(value_at(ports, i), "listen"), *listen))
            return error_at(error, listen, "another port has this address; each needs its own");
    for (size_t i = 0; i < index && port_is_http(value_at(ports, index)); i++)
        if (port_is_http(value_at(ports, i)) &&
            value_is_text(value_get(value_at(ports, i), "session"), settings->session))
            return error_at(error, listen, "a session can have only one port over HTTP");
    return true;
}

bool ports_check(const struct config *config, struct error *error)
{
    for (size_t i = 0; i < value_count(config->ports); i++) {
        const msgpack_object *map = value_at(config->ports, i);
        struct port_settings settings;
        if (port_settings_read(&settings, map, error) &&
            check_unique(config->ports, i, &settings, error) &&
            check_session(config, &settings, map, error))
            continue;
        error->where = error->where ? error->where : map;
        return error_within(error, "port %zu", i + 1);
    }
    return true;
}

static bool mentions_counter(const msgpack_object *names)
{
    bool found = value_is_text(names, "counter") || value_get(names, "counter");
    for (size_t i = 0; i < value_count(names); i++)
        found = found || mentions_counter(value_at(names, i));
    return found;
}

bool ports_lend_counters(struct config *config, struct error *error)
{
    static const msgpack_object name = {MSGPACK_OBJECT_STR,
                                        .via.str = {sizeof "counter" - 1, "counter"}};
    for (size_t i = 0; i < value_count(config->ports); i++) {
        const msgpack_object *port = value_at(config->ports, i);
        struct port_settings settings;
        if (!mentions_counter(value_get(port, "fields")) ||
            !port_settings_read(&settings, port, error))
            continue;
        msgpack_object *session = (msgpack_object *)value_get(config->sessions, settings.session);
        if (!session || value_get(session, "counter") || value_get(session, "time") ||
            mentions_counter(value_get(session, "inputs")) ||
            mentions_counter(value_get(session, "outputs")))
            continue;
        msgpack_object_map *map = &session->via.map;
        msgpack_object_kv *entries =
            msgpack_zone_malloc(yaml_zone(config->file), (map->size + 1) * sizeof *entries);
        if (!entries)
            return error_no_memory(error);
        memcpy(entries, map->ptr, map->size * sizeof *entries);
        entries[map->size] = (msgpack_object_kv){name, name};
        *map = (msgpack_object_map){map->size + 1, entries};
    }
    return true;
}
