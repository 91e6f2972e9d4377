#include "clients/nats/stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "clients/bridge/log.h"

#define WRITER_HEADER "Narxd-Writer"

#define EXPECTED_HEADER "Nats-Expected-Last-Sequence"

enum { RETRY_MS = 100, STEP_DOWNS = 4, SPACERS = 2 };

struct subject stream_name(const struct bus *bus, size_t shard, enum stream_kind kind)
{
    static const char *const kinds[] = {"in", "out", "snapshots"};
    struct subject name;
    snprintf(name.text, sizeof name.text, "%s-%zu-%s", bus->settings->cluster, shard, kinds[kind]);
    return name;
}

struct server_name server_leading(const jsClusterInfo *group)
{
    struct server_name name;
    snprintf(name.text, sizeof name.text, "%s", group && group->Leader ? group->Leader : "");
    return name;
}

bool stream_may_retry(struct stream *stream, const char *action, natsStatus status,
                      struct error *error)
{
    if (*stream->abandoned)
        return error_set(error, ERROR_CANCELLED, "it was given up");
    log_message(&stream->log_throttle, "cannot %s %s yet: %s", action, stream->name.text,
                bus_cause(status));
    nats_Sleep(RETRY_MS);
    return true;
}

// What a jsStreamConfig points to.
struct definition {
    jsStreamConfig config;
    jsRePublish republish;
    struct subject subjects[3], outside;
    const char *list[3];
    char description[64];
};

static void define(struct definition *definition, const struct stream *stream)
{
    const struct bus *bus = stream->bus;
    jsStreamConfig *config = &definition->config;
    jsStreamConfig_Init(config);
    snprintf(definition->description, sizeof definition->description, "shard %zu of %zu",
             stream->shard, bus->shard_count);
    config->Name = stream->name.text;
    config->Description = definition->description;
    config->Replicas = (int64_t)bus->settings->replicas;
    config->MaxBytes = stream->kind == STREAM_SNAPSHOTS ? -1 : (int64_t)bus->settings->stream_bytes;
    config->Subjects = definition->list;
    config->SubjectsLen = 1;
    for (size_t i = 0; i < 3; i++)
        definition->list[i] = definition->subjects[i].text;
    if (stream->kind == STREAM_IN) {
        definition->subjects[0] = bus_subject(bus, "shard.%zu.samples.*", stream->shard);
        definition->subjects[1] = bus_subject(bus, "shard.%zu.commands.*", stream->shard);
        definition->subjects[2] = bus_subject(bus, "shard.%zu.time", stream->shard);
        config->SubjectsLen = 3;
    } else if (stream->kind == STREAM_OUT) {
        definition->subjects[0] = bus_subject(bus, "log.%zu.>", stream->shard);
        definition->outside = bus_subject(bus, "out.>");
        definition->republish =
            (jsRePublish){definition->subjects[0].text, definition->outside.text};
        config->RePublish = &definition->republish;
    } else {
        definition->subjects[0] = bus_subject(bus, "snapshots.%zu", stream->shard);
    }
}

static bool has_description(const jsStreamInfo *info, const char *description)
{
    return info->Config->Description && strcmp(info->Config->Description, description) == 0;
}

static natsStatus establish(const struct stream *stream, jsStreamConfig *config,
                            jsStreamInfo **info)
{
    jsCtx *js = stream->bus->js;
    jsErrCode code = 0;
    natsStatus status = js_GetStreamInfo(info, js, config->Name, NULL, &code);
    if (code == JSStreamNotFoundErr)
        return js_AddStream(info, js, config, NULL, NULL);
    if (status || !has_description(*info, config->Description) ||
        (*info)->Config->MaxBytes >= config->MaxBytes)
        return status;
    // It only grows, since shrinking could drop samples that no snapshot covers.
    config->Replicas = (*info)->Config->Replicas;
    natsStatus grown = js_UpdateStream(NULL, js, config, NULL, NULL);
    if (grown)
        log_message(NULL, "%s keeps its size: %s", config->Name, bus_cause(grown));
    return status;
}

bool stream_open(struct stream *stream, struct error *error)
{
    struct definition wanted;
    jsStreamInfo *info = NULL;
    stream->name = stream_name(stream->bus, stream->shard, stream->kind);
    define(&wanted, stream);
    for (natsStatus status; (status = establish(stream, &wanted.config, &info));)
        if (!stream_may_retry(stream, "open", status, error))
            return false;
    bool fits =
        has_description(info, wanted.description) ||
        error_set(error, ERROR_INVALID,
                  "the stream %s is \"%s\", but the servers' mapping makes it \"%s\"; the "
                  "number of shards cannot change",
                  stream->name.text, info->Config->Description ? info->Config->Description : "",
                  wanted.description);
    stream->room = (uint64_t)info->Config->MaxBytes;
    stream->replicas = (size_t)info->Config->Replicas;
    jsStreamInfo_Destroy(info);
    return fits && token_make(stream->writer, error);
}

static natsStatus fetch_state(struct stream *stream, uint64_t *last)
{
    jsStreamInfo *info = NULL;
    natsStatus status = js_GetStreamInfo(&info, stream->bus->js, stream->name.text, NULL, NULL);
    // With no leader, any replica answers for itself.
    if (!status && info->Cluster && !*server_leading(info->Cluster).text)
        status = NATS_NO_RESPONDERS;
    if (!status) {
        stream->leader = server_leading(info->Cluster);
        stream->first = info->State.FirstSeq;
        *last = info->State.LastSeq;
        stream->lacks_a_replica = false;
        for (int i = 0; info->Cluster && i < info->Cluster->ReplicasLen; i++)
            stream->lacks_a_replica |= !info->Cluster->Replicas[i]->Current;
    }
    jsStreamInfo_Destroy(info);
    return status;
}

bool stream_refresh(struct stream *stream, struct error *error)
{
    for (natsStatus status; (status = fetch_state(stream, &stream->last));)
        if (!stream_may_retry(stream, "reach", status, error))
            return false;
    return true;
}

bool stream_refresh_beyond(struct stream *stream, uint64_t seq, struct error *error)
{
    char request[sizeof stream->name + 64];
    snprintf(request, sizeof request, "$JS.API.STREAM.LEADER.STEPDOWN.%s", stream->name.text);
    for (size_t attempt = 0; stream_refresh(stream, error); attempt++) {
        if (stream->last >= seq || attempt > STEP_DOWNS || stream->replicas == 1)
            return true;
        // At first, it may only be catching up.
        if (attempt) {
            log_message(NULL, "%s is behind on %s, which leads it; asking for another leader",
                        stream->name.text, stream->leader.text);
            natsMsg *reply = NULL;
            natsConnection_RequestString(&reply, stream->bus->connection, request, "",
                                         BUS_TIMEOUT_MS);
            natsMsg_Destroy(reply);
        }
        nats_Sleep(BUS_TIMEOUT_MS);
    }
    return false;
}

natsMsg *stream_get(struct stream *stream, uint64_t seq, struct error *error)
{
    natsMsg *message = NULL;
    natsStatus status;
    while ((status = js_GetMsg(&message, stream->bus->js, stream->name.text, seq, NULL, NULL)))
        if (!stream_may_retry(stream, "read a message of", status, error))
            return NULL;
    return message;
}

// After a write with no success to show: NATS_OK if it is stored nevertheless, NATS_NOT_FOUND if
// the stream is as it was, and otherwise NATS_MISMATCH.
static natsStatus check_append(struct stream *stream)
{
    uint64_t last;
    natsMsg *latest = NULL;
    natsStatus status = fetch_state(stream, &last);
    if (status || last == stream->last)
        return status ? status : NATS_NOT_FOUND;
    if (last != stream->last + 1)
        return NATS_MISMATCH;
    status = js_GetMsg(&latest, stream->bus->js, stream->name.text, last, NULL, NULL);
    if (!status && strcmp(bus_header(latest, WRITER_HEADER), stream->writer) != 0)
        status = NATS_MISMATCH;
    natsMsg_Destroy(latest);
    return status;
}

static natsStatus try_append(const struct stream *stream, const char *subject, const char *note,
                             const void *data, size_t size)
{
    // The library's own option leaves out an expected sequence of 0.
    char expected[24];
    snprintf(expected, sizeof expected, "%" PRIu64, stream->last);
    natsMsg *message = NULL;
    natsStatus status = natsMsg_Create(&message, subject, NULL, data, (int)size);
    status = status ? status : natsMsgHeader_Set(message, EXPECTED_HEADER, expected);
    status = status ? status : natsMsgHeader_Set(message, WRITER_HEADER, stream->writer);
    status = status || !note ? status : natsMsgHeader_Set(message, STREAM_NOTE_HEADER, note);
    status = status ? status : js_PublishMsg(NULL, stream->bus->js, message, NULL, NULL);
    natsMsg_Destroy(message);
    return status;
}

// A leader of nats-server 2.9 that hung may have been sent a write that its successor never saw.
// When it wakes it counts that one too, so it skips a later message, and then refuses all the rest
// for good. Spacers even the count out. They are refused everywhere, but only the new leader counts
// them, since the old one lacks the message that they follow. Too many do no harm.
static void add_spacers(const struct stream *stream, const char *subject)
{
    char follows[24];
    snprintf(follows, sizeof follows, "%" PRIu64, stream->last);
    natsMsg *spacer = NULL;
    bool is_made = !natsMsg_Create(&spacer, subject, NULL, NULL, 0) &&
                   !natsMsgHeader_Set(spacer, "Nats-Expected-Last-Subject-Sequence", follows) &&
                   !natsMsgHeader_Set(spacer, EXPECTED_HEADER, "0");
    for (size_t i = 0; is_made && i < SPACERS; i++)
        js_PublishMsg(NULL, stream->bus->js, spacer, NULL, NULL);
    natsMsg_Destroy(spacer);
}

// One message at a time: of several under way, the second would fit after another writer's.
bool stream_append(struct stream *stream, const char *subject, const char *note, const void *data,
                   size_t size, struct error *error)
{
    // It is sent again only once a leader has answered, so that no copies pile up in a hung one.
    for (natsStatus status = try_append(stream, subject, note, data, size); status;) {
        stream->is_in_step = false;
        if (status == NATS_MISMATCH)
            return error_set(error, ERROR_BUSY, "another member has written to %s",
                             stream->name.text);
        if (!stream_may_retry(stream, "write to", status, error))
            return false;
        if ((status = check_append(stream)) == NATS_NOT_FOUND)
            status = try_append(stream, subject, note, data, size);
    }
    stream->last++;
    if (!stream->is_in_step && stream->lacks_a_replica)
        add_spacers(stream, subject);
    stream->is_in_step = true;
    return true;
}

void stream_trim(struct stream *stream, uint64_t seq)
{
    for (; stream->first < seq; stream->first++) {
        natsStatus status = stream->first ? js_DeleteMsg(stream->bus->js, stream->name.text,
                                                         stream->first, NULL, NULL)
                                          : NATS_OK;
        if (status)
            return;
    }
}
