#include "clients/nats/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "proto/base/now.h"

enum { PULL_MESSAGES = 4096, PULL_BYTES = 1 << 20, PULL_MS = 1000, GRACE_MS = 1000 };
// The server may place a consumer on a dead peer, so most attempts are short.
enum { CREATE_MS = 200, SHORT_ATTEMPTS = 8, PLACEMENTS = 32 };
enum { CONSUMER_LIFE_S = 10, CHECK_MS = 3000, CHECKS_OF_A_SHORTER_STREAM = 5 };

// NATS elects a new leader only after 4 s with no word from the old one.
enum { SUSPECT_GAP_MS = 3000 };

static void drop_consumer(struct reader *reader)
{
    bus_unsubscribe(reader->stream->bus, reader->inbox);
    reader->inbox = NULL;
    reader->awaited = reader->delivered = 0;
}

static bool is_on_the_right_server(const struct reader *reader)
{
    return *reader->avoided.text ? strcmp(reader->server.text, reader->avoided.text) != 0
                                 : strcmp(reader->server.text, reader->stream->leader.text) == 0;
}

// The server places it on any replica. One in the wrong place is left to expire.
static natsStatus try_consumer(struct reader *reader, int timeout_ms)
{
    const struct stream *stream = reader->stream;
    jsConsumerConfig config;
    jsConsumerConfig_Init(&config);
    config.DeliverPolicy = js_DeliverByStartSequence;
    config.OptStartSeq = reader->next;
    config.AckPolicy = js_AckNone;
    config.InactiveThreshold = CONSUMER_LIFE_S * 1000000000L;
    config.Replicas = 1;
    config.MemoryStorage = true;
    jsOptions options;
    jsOptions_Init(&options);
    options.Wait = timeout_ms;
    jsConsumerInfo *info = NULL;
    natsInbox *inbox = NULL;
    natsStatus status =
        js_AddConsumer(&info, stream->bus->js, stream->name.text, &config, &options, NULL);
    if (!status)
        reader->server = server_leading(info->Cluster);
    if (!status && is_on_the_right_server(reader) && !(status = natsInbox_Create(&inbox)) &&
        !(status = natsConnection_SubscribeSync(&reader->inbox, stream->bus->connection, inbox))) {
        natsSubscription_SetPendingLimits(reader->inbox, -1, -1);
        snprintf(reader->pull_subject.text, sizeof reader->pull_subject.text,
                 "$JS.API.CONSUMER.MSG.NEXT.%.200s.%.200s", stream->name.text, info->Name);
        reader->polled_ms = now_steady_ms();
        reader->delivered_ms = 0;
    }
    natsInbox_Destroy(inbox);
    jsConsumerInfo_Destroy(info);
    return status;
}

static bool pull(struct reader *reader, struct error *error)
{
    for (unsigned attempt = 1; !reader->inbox; attempt++) {
        if (!stream_refresh(reader->stream, error))
            return false;
        bool is_long = attempt % SHORT_ATTEMPTS == 0;
        natsStatus status = try_consumer(reader, is_long ? BUS_TIMEOUT_MS : CREATE_MS);
        if (!status && !reader->inbox && attempt > PLACEMENTS)
            status = NATS_NOT_FOUND;
        if (status && !stream_may_retry(reader->stream, "read", status, error))
            return false;
    }
    char request[128];
    snprintf(request, sizeof request, "{\"batch\":%d,\"max_bytes\":%zu,\"expires\":%ld}",
             PULL_MESSAGES, bus_room(reader->stream->bus) + PULL_BYTES, PULL_MS * 1000000L);
    // If this fails, the deadline passes.
    natsConnection_PublishRequestString(reader->stream->bus->connection, reader->pull_subject.text,
                                        natsSubscription_GetSubject(reader->inbox), request);
    reader->awaited = PULL_MESSAGES;
    reader->deadline_ms = now_steady_ms() + PULL_MS + GRACE_MS;
    return true;
}

static enum reader_outcome skip_to(struct reader *reader, uint64_t seq)
{
    drop_consumer(reader);
    reader->next = seq;
    return READER_LOSS;
}

// The consumer's replica skipped `next`. That is a loss only if the leader lacks it too.
static enum reader_outcome confirm_loss(struct reader *reader, uint64_t found, struct error *error)
{
    struct stream *stream = reader->stream;
    natsMsg *message = NULL;
    jsErrCode code = 0;
    drop_consumer(reader);
    if (!stream_refresh(stream, error))
        return READER_FAILED;
    if (stream->first > reader->next)
        return skip_to(reader, stream->first);
    if (stream->last >= found)
        js_GetMsg(&message, stream->bus->js, stream->name.text, reader->next, NULL, &code);
    natsMsg_Destroy(message);
    return code == JSNoMessageFoundErr ? skip_to(reader, reader->next + 1) : READER_NOTHING;
}

// Silence may be that of a replica that is cut off, or of a stream that has lost its end.
static enum reader_outcome check_silence(struct reader *reader, struct error *error)
{
    struct stream *stream = reader->stream;
    if (now_steady_ms() < reader->check_ms)
        return READER_NOTHING;
    if (!stream_refresh(stream, error))
        return READER_FAILED;
    reader->check_ms = now_steady_ms() + CHECK_MS;
    reader->checks_behind = stream->last >= reader->next ? reader->checks_behind + 1 : 0;
    reader->checks_ahead = stream->last + 1 < reader->next ? reader->checks_ahead + 1 : 0;
    if (reader->checks_behind && stream->first > reader->next)
        return skip_to(reader, stream->first);
    if (reader->checks_behind > 1 || !is_on_the_right_server(reader))
        drop_consumer(reader);
    // A new leader may still be catching up, so this takes several looks.
    if (reader->checks_ahead < CHECKS_OF_A_SHORTER_STREAM)
        return READER_NOTHING;
    reader->checks_ahead = 0;
    return skip_to(reader, stream->last + 1);
}

static void describe(const struct reader *reader, struct input *input)
{
    // CLUSTER.shard.N.KIND.SESSION
    const char *kind = natsMsg_GetSubject(reader->message);
    for (int i = 0; i < 3 && strchr(kind, '.'); i++)
        kind = strchr(kind, '.') + 1;
    const char *dot = strchr(kind, '.');
    input->kind = !dot ? INPUT_TIME : *kind == 's' ? INPUT_SAMPLES : INPUT_COMMAND;
    input->session = dot ? dot + 1 : "";
    input->serial = bus_header(reader->message, "Narxd-Serial");
    input->size = (size_t)natsMsg_GetDataLength(reader->message);
    input->data = input->size ? natsMsg_GetData(reader->message) : "";
}

static enum reader_outcome take(struct reader *reader, struct input *input, struct error *error)
{
    jsMsgMetaData *metadata = NULL;
    // Anything but a delivery ends the request.
    if (!natsMsg_GetReply(reader->message) || natsMsg_GetMetaData(&metadata, reader->message)) {
        reader->awaited = 0;
        return READER_NOTHING;
    }
    jsSequencePair number = metadata->Sequence;
    uint64_t stored_ns = (uint64_t)metadata->Timestamp, now_ms = now_steady_ms();
    jsMsgMetaData_Destroy(metadata);
    reader->awaited--;
    bool may_have_a_new_leader = now_ms - reader->delivered_ms >= SUSPECT_GAP_MS ||
                                 stored_ns / 1000000 >= reader->stored_ms + SUSPECT_GAP_MS;
    reader->delivered_ms = now_ms;
    reader->stored_ms = stored_ns / 1000000;
    reader->deadline_ms = now_ms + PULL_MS + GRACE_MS;
    if (may_have_a_new_leader && !stream_refresh(reader->stream, error))
        return READER_FAILED;
    if (number.Consumer != ++reader->delivered || !is_on_the_right_server(reader)) {
        drop_consumer(reader);
        return READER_NOTHING;
    }
    if (number.Stream != reader->next)
        return number.Stream > reader->next ? confirm_loss(reader, number.Stream, error)
                                            : READER_NOTHING;
    reader->next++;
    reader->digest = reader->digest * 0x100000001b3 + stored_ns;
    input->time_us = stored_ns / 1000;
    reader->check_ms = reader->deadline_ms;
    reader->checks_behind = reader->checks_ahead = 0;
    describe(reader, input);
    return READER_INPUT;
}

enum reader_outcome reader_next(struct reader *reader, int wait_ms, struct input *input,
                                struct error *error)
{
    natsMsg_Destroy(reader->message);
    reader->message = NULL;
    if (!reader->awaited && !pull(reader, error))
        return READER_FAILED;
    natsStatus status = natsSubscription_NextMsg(&reader->message, reader->inbox, wait_ms);
    // What has queued up while this member was paused may straddle a change of leader.
    bool was_away = now_steady_ms() - reader->polled_ms >= SUSPECT_GAP_MS;
    reader->polled_ms = now_steady_ms();
    reader->message = status ? NULL : reader->message;
    if (was_away) {
        drop_consumer(reader);
        return READER_NOTHING;
    }
    if (!status)
        return take(reader, input, error);
    if (status == NATS_TIMEOUT && now_steady_ms() < reader->deadline_ms)
        return wait_ms ? check_silence(reader, error) : READER_NOTHING;
    drop_consumer(reader);
    return stream_may_retry(reader->stream, "read", status, error) ? READER_NOTHING : READER_FAILED;
}

void reader_close(struct reader *reader)
{
    natsMsg_Destroy(reader->message);
    reader->message = NULL;
    drop_consumer(reader);
}
