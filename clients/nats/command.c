#include "clients/nats/command.h"

#include <stdlib.h>
#include <string.h>

#include "clients/bridge/log.h"
#include "clients/nats/subject_token.h"
#include "proto/base/utf8.h"
#include "proto/value/json.h"

// Past the daemon's own limits it would hang up, and would again in every replay.
enum { MOST_VALUES = 1 << 20, MOST_DEPTH = 16, REQUEST_SIZE = 32 };

struct command {
    struct shard *shard;
    const char *name;
    const msgpack_object *map;
    char request[REQUEST_SIZE], id[WIRE_NAME_SIZE];
    struct writer reply;
    struct error refusal;
};

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words;
}

bool command_is_served(const char *request, struct error *refusal)
{
    static const char *const of_rigs[] = {"push", "sync", "release", NULL};
    static const char *const of_feeds[] = {"subscribe", "unsubscribe", "results", NULL};
    static const char *const others[] = {"hello",    "tokens",     "fit",         "fit_cancel",
                                         "fit_undo", "checkpoint", "checkpoints", "rollback",
                                         "journal",  "backup",     NULL};
    const char *advice = is_among(request, of_rigs)    ? "its samples come through NATS"
                         : is_among(request, of_feeds) ? "its results go out through NATS"
                         : is_among(request, others)   ? "export the session to a single narxd"
                                                       : NULL;
    return !advice || error_set(refusal, ERROR_UNKNOWN_METHOD, "a cluster does not serve %s; %s",
                                request, advice);
}

static bool is_small(const msgpack_object *value, size_t depth, size_t *values)
{
    bool small = depth <= MOST_DEPTH && ++*values <= MOST_VALUES;
    if (value->type == MSGPACK_OBJECT_STR)
        return small && is_utf8(value->via.str.ptr, value->via.str.size);
    for (size_t i = 0; small && i < value_count(value); i++)
        small = is_small(value_at(value, i), depth + 1, values);
    for (size_t i = 0; small && value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size; i++)
        small = value->via.map.ptr[i].key.type == MSGPACK_OBJECT_STR &&
                is_small(&value->via.map.ptr[i].key, depth + 1, values) &&
                is_small(&value->via.map.ptr[i].val, depth + 1, values);
    return small;
}

static bool read_word(struct command *command, const char *key, char *word, size_t size)
{
    const struct field field = {key, FIELD_TEXT, .size = size};
    const msgpack_object *value = value_get(command->map, key);
    if (!value || (schema_read_value(&field, value, word, key, &command->refusal) &&
                   subject_token_check(word, key, &command->refusal)))
        return true;
    *word = '\0';
    return false;
}

// A sender that saw no acknowledgement sends again.
static bool is_repeat(struct shard *shard, const char *id)
{
    uint64_t digest = 0xcbf29ce484222325; // FNV-1a
    for (; *id; id++)
        digest = (digest ^ (unsigned char)*id) * 0x100000001b3;
    for (size_t i = 0; i < REMEMBERED_COMMANDS; i++)
        if (shard->command_ids[i] == digest)
            return true;
    memmove(shard->command_ids + 1, shard->command_ids, (REMEMBERED_COMMANDS - 1) * sizeof digest);
    shard->command_ids[0] = digest;
    return false;
}

static void copy_entries(struct writer *writer, const msgpack_object *map,
                         const char *const *left_out)
{
    for (msgpack_object_kv *entry = map->via.map.ptr; entry < map->via.map.ptr + map->via.map.size;
         entry++)
        if (value_choice(&entry->key, left_out) < 0)
            writer_entries(writer, &(msgpack_object){MSGPACK_OBJECT_MAP, .via.map = {1, entry}});
}

// `list` takes a pattern as its `session`. Any other request is for the session of the subject.
static bool ask_daemon(struct command *command, struct session *session)
{
    struct backend *backend = &command->shard->backend;
    bool is_list = strcmp(command->request, "list") == 0;
    copy_entries(backend_begin(backend, is_list ? NULL : command->name), command->map,
                 (const char *const[]){"request", "id", is_list ? NULL : "session", NULL});
    const msgpack_object *reply = backend_ask(backend, command->request);
    if (!reply) {
        command->refusal = backend->refusal;
        return false;
    }
    if (session)
        formatter_take_results(&session->formatter, reply);
    copy_entries(&command->reply, reply, (const char *const[]){"results", NULL});
    return true;
}

static bool list_names(struct command *command)
{
    writer_list(&command->reply, "sessions");
    for (size_t i = 0; i < command->shard->count; i++)
        writer_text(&command->reply, NULL, command->shard->sessions[i]->name);
    writer_end(&command->reply);
    return true;
}

static bool describe_placement(struct command *command, struct session *session)
{
    const msgpack_object *format = value_get(command->map, "format");
    if (!session)
        return error_set(&command->refusal, ERROR_NOT_FOUND, "there is no session %s",
                         command->name);
    if (format && !session_set_format(session, format, &command->refusal))
        return false;
    struct writer *reply = &command->reply;
    writer_text(reply, "session", session->name);
    writer_text(reply, "member", command->shard->member);
    writer_integer(reply, "shard", (int64_t)command->shard->number);
    writer_integer(reply, "seq", (int64_t)session->formatter.seq);
    writer_integer(reply, "bad_records", (int64_t)session->progress.bad_records);
    writer_value(reply, "format", &session->format_tree.data);
    return true;
}

static bool run(struct command *command)
{
    struct shard *shard = command->shard;
    const char *request = command->request;
    if (!is_small(command->map, 0, &(size_t){0}))
        return error_set(&command->refusal, ERROR_LIMIT,
                         "a command holds up to %d values, %d deep, with UTF-8 texts as keys",
                         MOST_VALUES, MOST_DEPTH);
    if (!read_word(command, "request", command->request, sizeof command->request) ||
        !subject_token_check(command->name, "a session's name", &command->refusal) ||
        !command_is_served(request, &command->refusal))
        return false;
    if (!*request)
        return error_set(&command->refusal, ERROR_INVALID,
                         "request is missing, as in {\"request\": \"freeze\"}");
    // An empty shard needs no daemon.
    if (strcmp(request, "sessions") == 0 || (strcmp(request, "list") == 0 && !shard->count))
        return list_names(command);
    struct session *session = shard_find(shard, command->name);
    if (strcmp(request, "cluster") == 0)
        return describe_placement(command, session);
    if (!ask_daemon(command, session))
        return false;
    if (!session && is_among(request, (const char *const[]){"open", "import", NULL})) {
        shard_add(shard, session_new(&shard->backend, command->name));
        if ((session = shard_find(shard, command->name)))
            formatter_announce(&session->formatter, "opened", "the session was opened");
    } else if (session && strcmp(request, "delete") == 0) {
        formatter_announce(&session->formatter, "deleted", "the session was deleted");
        shard_remove(shard, session);
    }
    return true;
}

// False if it is too large for a message.
static bool add_reply(struct command *command, bool as_json)
{
    struct backend *backend = &command->shard->backend;
    msgpack_unpacked tree = {0};
    const msgpack_object *reply = as_json ? writer_decode(&command->reply, &tree) : NULL;
    char *json = reply ? json_from_value(reply, JSON_ONE_LINE) : NULL;
    backend_require_memory(backend, !command->reply.failed && as_json == (json != NULL));
    size_t size = json ? strlen(json) : command->reply.buffer.size;
    bool fits = size <= command->shard->reply_bytes ||
                error_set(&command->refusal, ERROR_LIMIT,
                          "the reply has %zu bytes; raise nats-server's max_payload", size);
    if (fits)
        backend_add(backend, &backend->results, "replies", command->id,
                    json ? json : command->reply.buffer.data, size);
    free(json);
    msgpack_unpacked_destroy(&tree);
    return fits;
}

static void answer(struct command *command, bool as_json)
{
    writer_map(&command->reply, NULL);
    writer_map(&command->reply, "result");
    bool done = run(command);
    writer_end(&command->reply);
    writer_end(&command->reply);
    if (!*command->id || (done && add_reply(command, as_json)))
        return;
    writer_clear(&command->reply);
    writer_map(&command->reply, NULL);
    wire_write_error(&command->reply, "error", &command->refusal);
    writer_end(&command->reply);
    add_reply(command, as_json);
}

void command_apply(struct shard *shard, const struct input *input)
{
    struct command command = {shard, input->session};
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    backend_require_memory(&shard->backend, zone);
    if (!zone)
        return;
    // Every MessagePack map starts with a byte beyond ASCII.
    bool is_json = (unsigned char)*input->data < 0x80;
    command.map = is_json
                      ? json_to_value(input->data, input->size, zone, &command.refusal)
                      : wire_decode(input->data, input->size, MOST_VALUES, zone, &command.refusal);
    if (command.map && command.map->type != MSGPACK_OBJECT_MAP)
        error_record(&command.refusal, ERROR_INVALID, NULL, "it must be a map");
    else if (command.map && read_word(&command, "id", command.id, sizeof command.id) &&
             !(*command.id && is_repeat(shard, command.id)))
        answer(&command, is_json);
    backend_require_memory(&shard->backend, command.refusal.code != ERROR_MEMORY);
    if (command.refusal.code && !*command.id && !shard->backend.error.code)
        log_message(&shard->refusal_throttle, "refused a command: %s", command.refusal.text);
    writer_free(&command.reply);
    msgpack_zone_free(zone);
}
