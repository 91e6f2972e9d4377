#include "clients/nats/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/bridge/program.h"
#include "clients/nats/command.h"
#include "clients/nats/stream.h"
#include "clients/nats/subject_token.h"
#include "proto/base/now.h"

enum {
    TIMEOUT_MS = 30000,
    DESCRIBE_MS = 3000,
    POLL_MS = 500,
    PAUSE_MS = 100,
    REPLY_VALUES = 1 << 24
};

struct request {
    struct bus *bus;
    struct roster *roster;
    const char *method;
    const msgpack_object *parameters;
    struct writer *reply;
    struct error *error;
    msgpack_zone *zone; // holds the shards' replies
    uint64_t deadline_ms;
};

static bool has_time(const struct request *request)
{
    return now_steady_ms() < request->deadline_ms && !program_is_stopping;
}

// Gives the shard whose stream has stored it.
static bool submit(struct request *request, const char *subject, const msgpack_sbuffer *command,
                   size_t *shard)
{
    jsPubAck *receipt = NULL;
    natsStatus status;
    while ((status = js_Publish(&receipt, request->bus->js, subject, command->data,
                                (int)command->size, NULL, NULL))) {
        if (!has_time(request))
            return error_set(request->error, ERROR_IO, "JetStream has not taken the request: %s",
                             bus_cause(status));
        nats_Sleep(PAUSE_MS);
    }
    size_t start = MIN(strlen(request->bus->settings->cluster) + 1, strlen(receipt->Stream));
    *shard = strtoul(receipt->Stream + start, NULL, 10);
    jsPubAck_Destroy(receipt);
    return true;
}

// The live copy of a reply can be lost with a server, so it also looks in the log.
static natsMsg *await_reply(struct request *request, natsSubscription *live, size_t shard,
                            const char *id)
{
    const struct bus *bus = request->bus;
    for (natsMsg *reply = NULL; has_time(request);)
        if (!natsSubscription_NextMsg(&reply, live, POLL_MS) ||
            !js_GetLastMsg(&reply, bus->js, stream_name(bus, shard, STREAM_OUT).text,
                           bus_subject(bus, "log.%zu.replies.%s", shard, id).text, NULL, NULL))
            return reply;
    error_record(request->error, ERROR_IO, NULL,
                 "no member has answered for shard %zu; the request is stored, and takes effect "
                 "when one does",
                 shard);
    return NULL;
}

static const msgpack_object *read_reply(struct request *request, natsMsg *message)
{
    size_t size = (size_t)natsMsg_GetDataLength(message);
    char *bytes = msgpack_zone_malloc(request->zone, size + 1);
    if (!bytes) {
        error_record(request->error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    memcpy(bytes, size ? natsMsg_GetData(message) : "", size);
    const msgpack_object *map =
        wire_decode(bytes, size, REPLY_VALUES, request->zone, request->error);
    if (map && !value_get(map, "result"))
        wire_read_error(value_get(map, "error"), request->error);
    return value_get(map, "result");
}

// Returns the result, or NULL.
static const msgpack_object *send_command(struct request *request, const char *subject,
                                          const char *method)
{
    struct bus *bus = request->bus;
    char id[TOKEN_MADE_SIZE];
    if (!token_make(id, request->error))
        return NULL;
    struct writer command = {0};
    writer_map(&command, NULL);
    writer_text(&command, "request", method);
    writer_text(&command, "id", id);
    if (request->parameters)
        writer_entries(&command, request->parameters);
    writer_end(&command);
    natsSubscription *live = NULL;
    natsMsg *reply = NULL;
    size_t shard;
    if (command.buffer.size > bus_room(bus))
        error_record(request->error, ERROR_LIMIT, NULL,
                     "the request has %zu bytes; raise nats-server's max_payload",
                     command.buffer.size);
    else if (command.failed ||
             natsConnection_SubscribeSync(&live, bus->connection,
                                          bus_subject(bus, "out.replies.%s", id).text))
        error_record(request->error, ERROR_IO, NULL, "cannot send the request");
    else if (submit(request, subject, &command.buffer, &shard))
        reply = await_reply(request, live, shard, id);
    const msgpack_object *result = reply ? read_reply(request, reply) : NULL;
    natsMsg_Destroy(reply);
    bus_unsubscribe(bus, live);
    writer_free(&command);
    return result;
}

static const msgpack_object *ask_shard(struct request *request, size_t shard, const char *method)
{
    struct subject subject = bus_subject(request->bus, "shard.%zu.commands.all", shard);
    return value_get(send_command(request, subject.text, method), "sessions");
}

static void write_subjects(struct request *request, const char *name, size_t shard)
{
    static const char *const kinds[] = {"samples", "commands", "results", "events", "alarms"};
    writer_map(request->reply, "subjects");
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        writer_text(
            request->reply, kinds[i],
            bus_subject(request->bus, "%s.%s.%s", i < 2 ? "in" : "out", kinds[i], name).text);
    writer_end(request->reply);
    writer_text(request->reply, "stream", stream_name(request->bus, shard, STREAM_OUT).text);
    writer_text(request->reply, "stored_results",
                bus_subject(request->bus, "log.%zu.results.%s", shard, name).text);
}

static bool ask_session(struct request *request)
{
    static const struct field field = {.type = FIELD_TEXT, .size = WIRE_NAME_SIZE};
    const msgpack_object *given = value_get(request->parameters, "session");
    char name[WIRE_NAME_SIZE];
    if (!command_is_served(request->method, request->error))
        return false;
    if (!given)
        return error_set(request->error, ERROR_INVALID, "in a cluster, %s needs a session",
                         request->method);
    if (!schema_read_value(&field, given, name, "session", request->error) ||
        !subject_token_check(name, "a session's name", request->error))
        return false;
    const msgpack_object *result = send_command(
        request, bus_subject(request->bus, "in.commands.%s", name).text, request->method);
    if (!result)
        return false;
    writer_entries(request->reply, result);
    if (strcmp(request->method, "cluster") == 0)
        write_subjects(request, name, (size_t)value_number(value_get(result, "shard")));
    return true;
}

static int by_name(const void *a, const void *b)
{
    const msgpack_object *names[] = {value_get(a, "session"), value_get(b, "session")};
    char texts[2][WIRE_NAME_SIZE] = {"", ""};
    for (size_t i = 0; i < 2; i++)
        if (value_is_type(names[i], MSGPACK_OBJECT_STR))
            snprintf(texts[i], WIRE_NAME_SIZE, "%.*s", VALUE_TEXT(names[i]));
    return strcmp(texts[0], texts[1]);
}

static bool list_sessions(struct request *request)
{
    msgpack_sbuffer all = {0};
    bool listed = true;
    for (size_t i = 0; listed && i < request->bus->shard_count; i++) {
        const msgpack_object *some = ask_shard(request, i, "list");
        listed = some;
        for (size_t s = 0; listed && s < value_count(some); s++)
            listed = !msgpack_sbuffer_write(&all, (const char *)value_at(some, s), sizeof *some) ||
                     error_no_memory(request->error);
    }
    msgpack_object list = {MSGPACK_OBJECT_ARRAY,
                           .via.array = {all.size / sizeof list, (msgpack_object *)all.data}};
    if (all.size)
        qsort(all.data, list.via.array.size, sizeof list, by_name);
    writer_value(request->reply, "sessions", &list);
    msgpack_sbuffer_destroy(&all);
    return listed;
}

// Gives the owner's name, or "".
static bool is_served(struct roster *roster, size_t shard, char member[LABEL_SIZE])
{
    pthread_mutex_lock(&roster->lock);
    const struct member *owner = roster_owner(roster, shard);
    bool served = owner && owner->holdings[shard].is_settled;
    snprintf(member, LABEL_SIZE, "%s", owner ? owner->name : "");
    pthread_mutex_unlock(&roster->lock);
    return served;
}

// It must answer in the midst of trouble, so a shard that is slow to reply has no `sessions`.
static bool describe_cluster(struct request *request)
{
    struct writer *reply = request->reply;
    struct roster *roster = request->roster;
    writer_text(reply, "cluster", request->bus->settings->cluster);
    writer_flag(reply, "connected", bus_is_connected(request->bus));
    writer_list(reply, "members");
    pthread_mutex_lock(&roster->lock);
    for (size_t i = 0; i < roster->count; i++)
        member_write(&roster->members[i], NULL, reply);
    pthread_mutex_unlock(&roster->lock);
    writer_end(reply);
    uint64_t spare_ms = DESCRIBE_MS;
    writer_list(reply, "shards");
    for (size_t i = 0; i < roster->shard_count; i++) {
        char member[LABEL_SIZE];
        request->deadline_ms = now_steady_ms() + MAX(spare_ms, POLL_MS);
        const msgpack_object *names = is_served(roster, i, member) && bus_is_connected(request->bus)
                                          ? ask_shard(request, i, "sessions")
                                          : NULL;
        spare_ms = has_time(request) ? spare_ms : 0;
        writer_map(reply, NULL);
        writer_integer(reply, "shard", (int64_t)i);
        if (*member)
            writer_text(reply, "member", member);
        if (names)
            writer_value(reply, "sessions", names);
        writer_end(reply);
    }
    writer_end(reply);
    return true;
}

static bool describe_health(struct request *request)
{
    const char *reason = bus_is_connected(request->bus) ? NULL : "this member cannot reach NATS";
    char member[LABEL_SIZE];
    for (size_t i = 0; !reason && i < request->roster->shard_count; i++)
        if (!is_served(request->roster, i, member))
            reason = "some shards are not being served; see: narxctl cluster";
    writer_flag(request->reply, "healthy", !reason);
    if (reason)
        writer_text(request->reply, "reason", reason);
    return true;
}

static bool greet(struct request *request)
{
    writer_integer(request->reply, "protocol", WIRE_PROTOCOL);
    writer_text(request->reply, "version", NARX_VERSION);
    writer_text(request->reply, "access", "write");
    writer_flag(request->reply, "store", true);
    writer_integer(request->reply, "message_bytes", REQUEST_BYTES);
    return true;
}

bool request_answer(struct bus *bus, struct roster *roster, const char *method,
                    const msgpack_object *parameters, struct writer *reply, struct error *error)
{
    struct request request = {bus,
                              roster,
                              method,
                              parameters,
                              reply,
                              error,
                              msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE),
                              now_steady_ms() + TIMEOUT_MS};
    if (!request.zone)
        return error_no_memory(error);
    bool is_about_cluster = strcmp(method, "cluster") == 0 && !value_get(parameters, "session");
    bool answered = is_about_cluster                ? describe_cluster(&request)
                    : strcmp(method, "hello") == 0  ? greet(&request)
                    : strcmp(method, "health") == 0 ? describe_health(&request)
                    : strcmp(method, "list") == 0   ? list_sessions(&request)
                                                    : ask_session(&request);
    msgpack_zone_free(request.zone);
    return answered;
}
