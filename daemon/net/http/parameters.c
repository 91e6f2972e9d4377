#include "daemon/net/http/parameters.h"

#include <string.h>

#include "proto/base/utf8.h"
#include "proto/rpc/wire.h"
#include "proto/value/json.h"

enum { MOST_PARAMETERS = 64, SPARE_PARAMETERS = 3, ZONE_BYTES = 16 << 10 };

static msgpack_object text_of(const char *text, size_t length)
{
    return (msgpack_object){MSGPACK_OBJECT_STR, .via.str = {length, text}};
}

static bool add(struct exchange *exchange, msgpack_object key, msgpack_object value)
{
    msgpack_object_map *map = &exchange->parameters.via.map;
    if (map->size == MOST_PARAMETERS)
        return error_set(&exchange->error, ERROR_INVALID, "no request takes so many parameters");
    map->ptr[map->size++] = (msgpack_object_kv){key, value};
    return true;
}

msgpack_object parameters_take(struct exchange *exchange, const char *key)
{
    msgpack_object_map *map = &exchange->parameters.via.map;
    for (size_t i = 0; i < map->size; i++) {
        if (value_is_text(&map->ptr[i].key, key)) {
            msgpack_object value = map->ptr[i].val;
            map->ptr[i] = map->ptr[--map->size];
            return value;
        }
    }
    return (msgpack_object){MSGPACK_OBJECT_NIL};
}

void parameters_put(struct exchange *exchange, const char *key, msgpack_object value)
{
    msgpack_object_map *map = &exchange->parameters.via.map;
    parameters_take(exchange, key);
    map->ptr[map->size++] = (msgpack_object_kv){text_of(key, strlen(key)), value};
}

static bool split_at_commas(msgpack_object *value, msgpack_zone *zone, struct error *error)
{
    const char *text = value->via.str.ptr, *end = text + value->via.str.size;
    msgpack_object *words = msgpack_zone_malloc(zone, (end - text + 1) * sizeof *words);
    uint32_t count = 0;
    for (; words && text < end; text += words[count++].via.str.size + 1)
        words[count] = text_of(text, strcspn(text, ","));
    *value = (msgpack_object){MSGPACK_OBJECT_ARRAY, .via.array = {count, words}};
    return words || error_no_memory(error);
}

// A name is always text, and a bare key is true. Any other value is JSON if it reads as JSON.
static enum MHD_Result add_argument(void *context, enum MHD_ValueKind kind, const char *key,
                                    size_t key_length, const char *text, size_t length)
{
    (void)kind;
    struct exchange *exchange = context;
    msgpack_object value = {MSGPACK_OBJECT_BOOLEAN, .via.boolean = true};
    bool is_name = strcmp(key, "session") == 0 || strcmp(key, "name") == 0;
    if (!is_utf8(key, key_length) || (text && !is_utf8(text, length))) {
        error_record(&exchange->error, ERROR_MALFORMED, NULL, "the query is not UTF-8");
        return MHD_NO;
    }
    if (text) {
        const msgpack_object *json =
            is_name ? NULL : json_to_value(text, length, exchange->zone, &(struct error){0});
        value = json ? *json : text_of(text, length);
        if (!json && strcmp(key, "topics") == 0 &&
            !split_at_commas(&value, exchange->zone, &exchange->error))
            return MHD_NO;
    }
    return !key_length || add(exchange, text_of(key, key_length), value) ? MHD_YES : MHD_NO;
}

static void read_json(struct exchange *exchange)
{
    const msgpack_sbuffer *body = &exchange->body;
    const msgpack_object *map =
        json_to_value(body->data, body->size, exchange->zone, &exchange->error);
    if (exchange->error.code == ERROR_LIMIT)
        exchange->status = MHD_HTTP_CONTENT_TOO_LARGE;
    if (map && map->type != MSGPACK_OBJECT_MAP)
        error_record(
            &exchange->error, ERROR_INVALID, NULL,
            "the body must be a JSON object of parameters, such as {\"session\": \"oven\"}");
    for (size_t i = 0; map && !exchange->error.code && i < map->via.map.size; i++)
        add(exchange, map->via.map.ptr[i].key, map->via.map.ptr[i].val);
}

static void proceed(struct exchange *exchange)
{
    if (exchange->error.code)
        peer_resume(exchange->peer);
    else
        exchange->proceed(exchange);
}

void parameters_read(struct exchange *exchange, exchange_step *next)
{
    static const char bytes_type[] = "application/octet-stream";
    const msgpack_sbuffer *body = &exchange->body;
    const char *type = peer_header(exchange->peer, MHD_HTTP_HEADER_CONTENT_TYPE);
    size_t room = (MOST_PARAMETERS + SPARE_PARAMETERS) * sizeof(msgpack_object_kv);
    exchange->proceed = next;
    exchange->zone = msgpack_zone_new(ZONE_BYTES);
    exchange->parameters = (msgpack_object){
        MSGPACK_OBJECT_MAP,
        .via.map = {0, exchange->zone ? msgpack_zone_malloc(exchange->zone, room) : NULL}};
    if (exchange->parameters.via.map.ptr || error_no_memory(&exchange->error))
        MHD_get_connection_values_n(exchange->peer->connection, MHD_GET_ARGUMENT_KIND, add_argument,
                                    exchange);
    if (exchange->error.code || !body->size) {
        proceed(exchange);
    } else if (type && strncasecmp(type, bytes_type, strlen(bytes_type)) == 0) {
        parameters_put(exchange, strcmp(exchange->method, "import") == 0 ? "data" : "samples",
                       (msgpack_object){MSGPACK_OBJECT_BIN, .via.bin = {body->size, body->data}});
        proceed(exchange);
    } else {
        exchange_work(exchange, body->size, read_json, proceed);
    }
}
