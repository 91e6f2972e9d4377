// Forwarding: pushing a feed to a viewer or a collector over UDP or TCP.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/net/base/config_list.h"
#include "daemon/net/base/module.h"
#include "daemon/net/base/polled_fd.h"
#include "daemon/net/base/url.h"
#include "daemon/service/base/counter.h"
#include "daemon/service/client.h"
#include "proto/base/now.h"
#include "proto/base/throttle.h"
#include "proto/rig/encoder.h"

enum { RETRY_MS = 500, BATCH = 64, PACKET_BYTES = 1400, TURN_BYTES = 256 << 10 };

COUNTER(forwarded_messages, "Messages that were forwarded")
COUNTER(forward_lost_messages, "Messages dropped because a receiver was behind or away")

struct forward_settings {
    struct url to;
    struct feed_settings feed;
    unsigned topics;
};

struct forward {
    struct service *service;
    struct forward_settings settings;
    char name[ADDRESS_TEXT_SIZE];
    struct client *client;
    struct encoder *encoder;
    struct writer notice;
    struct error refusal;

    struct polled_fd *socket;
    bool connected, complained;
    uv_timer_t retry;
    struct throttle log;
    // Messages from `first` on are unsent. `ends` holds where each ends in `bytes`.
    msgpack_sbuffer bytes, ends;
    size_t first, sent_bytes, charged;
};

static const struct field forward_fields[] = {
    {"to", FIELD_CUSTOM, FIELD_AT(struct forward_settings, to), .read = url_read, .required = true,
     .help = "udp://HOST:PORT or tcp://HOST:PORT"},
    FEED_FIELDS(struct forward_settings),
    {0},
};

static bool read_settings(struct forward_settings *settings, const msgpack_object *map,
                          struct error *error)
{
    schema_defaults(forward_fields, settings);
    return schema_read(forward_fields, map, settings, "", error) &&
           feed_read_topics(&settings->feed, &settings->topics, error) &&
           (address_port(&settings->to.address) ||
            error_at(error, value_get(map, "to"), "to needs a port other than 0"));
}

static size_t message_count(const struct forward *forward)
{
    return forward->ends.size / sizeof(size_t);
}

// Of the message with this index, or the end of the last.
static size_t start_of(const struct forward *forward, size_t index)
{
    return index ? ((const size_t *)forward->ends.data)[index - 1] : 0;
}

static bool queue_message(void *context, const char *session, const char *message, size_t size)
{
    (void)session;
    struct forward *forward = context;
    size_t start = forward->bytes.size, end = start + size;
    if (msgpack_sbuffer_write(&forward->bytes, message, size) == 0 &&
        msgpack_sbuffer_write(&forward->ends, (const char *)&end, sizeof end) == 0)
        return true;
    forward->bytes.size = start;
    return false;
}

static void lose(struct forward *forward, size_t count, const char *why)
{
    forward_lost_messages_counter.value += count;
    if (count && throttle_allows(&forward->log, uv_now(service_loop(forward->service))))
        log_warning("forward to %s: dropped %zu messages: %s", forward->name, count, why);
}

static void take_notice(void *context, const struct notice *notice)
{
    struct forward *forward = context;
    writer_clear(&forward->notice);
    notice_write(notice, NULL, &forward->notice);
    msgpack_unpacked tree = {0};
    const msgpack_object *map = writer_decode(&forward->notice, &tree);
    size_t lost =
        map ? encoder_take(forward->encoder, notice_names[notice->kind], map, now_unix_us())
            : MAX(notice->count, 1);
    msgpack_unpacked_destroy(&tree);
    lose(forward, lost, "they came faster than they could be sent; set every");
}

static size_t room(void *context)
{
    const struct forward *forward = context;
    size_t limit = service_config(forward->service)->limits.feed_bytes;
    return MIN(limit - MIN(forward->bytes.size - forward->sent_bytes, limit),
               service_spare_memory(forward->service));
}

static void take_reply(void *context, uint64_t tag, const struct error *error, const void *result,
                       size_t size)
{
    (void)tag;
    (void)result;
    (void)size;
    if (error)
        ((struct forward *)context)->refusal = *error;
}

static void discard_sent(struct forward *forward)
{
    size_t dead = start_of(forward, forward->first), left = message_count(forward) - forward->first;
    if (dead && dead >= forward->bytes.size / 2) {
        size_t *ends = (size_t *)forward->ends.data;
        for (size_t i = 0; i < left; i++)
            ends[i] = ends[forward->first + i] - dead;
        memmove(forward->bytes.data, forward->bytes.data + dead, forward->bytes.size -= dead);
        forward->ends.size = left * sizeof *ends;
        forward->sent_bytes -= dead;
        forward->first = 0;
    }
    service_charge(forward->service, &forward->charged, forward->bytes.alloc + forward->ends.alloc);
}

// Viewers want one map in a datagram. Line protocol can share one.
static void send_datagrams(struct forward *forward)
{
    struct mmsghdr messages[BATCH];
    struct iovec parts[BATCH];
    size_t firsts[BATCH + 1] = {forward->first}, total = message_count(forward), count = 0;
    struct address *to = &forward->settings.to.address;
    for (; count < BATCH && firsts[count] < total; count++) {
        size_t start = start_of(forward, firsts[count]), next = firsts[count] + 1;
        while (forward->settings.feed.format == ENCODER_INFLUX && next < total &&
               start_of(forward, next + 1) - start <= PACKET_BYTES)
            next++;
        firsts[count + 1] = next;
        parts[count] = (struct iovec){forward->bytes.data + start, start_of(forward, next) - start};
        messages[count].msg_hdr = (struct msghdr){&to->socket, to->size, &parts[count], 1};
    }
    int sent = sendmmsg(forward->socket->descriptor, messages, count, 0);
    if (sent < 0 && errno == EAGAIN)
        return;
    size_t next = firsts[sent < 0 ? 1 : sent];
    if (sent < 0)
        lose(forward, next - forward->first, strerror(errno));
    else
        forwarded_messages_counter.value += next - forward->first;
    forward->first = next;
    forward->sent_bytes = start_of(forward, next);
}

static void connect_socket(uv_timer_t *timer);

// A message that was half sent goes again, whole, on the next connection.
static void disconnect(struct forward *forward, const char *why)
{
    if (!forward->complained && throttle_allows(&forward->log, uv_now(forward->retry.loop)))
        log_warning("forward to %s: %s; trying again", forward->name, why);
    forward->complained = true;
    polled_fd_close(forward->socket);
    forward->socket = NULL;
    forward->connected = false;
    forward->sent_bytes = start_of(forward, forward->first);
    uv_timer_start(&forward->retry, connect_socket, RETRY_MS, 0);
}

static void send_stream(struct forward *forward)
{
    ssize_t sent = send(forward->socket->descriptor, forward->bytes.data + forward->sent_bytes,
                        MIN(forward->bytes.size - forward->sent_bytes, TURN_BYTES), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN)
        disconnect(forward, strerror(errno));
    forward->sent_bytes += (size_t)MAX(sent, 0);
    for (; forward->first < message_count(forward) &&
           start_of(forward, forward->first + 1) <= forward->sent_bytes;
         forward->first++)
        forwarded_messages_counter.value++;
}

static void wake(void *context)
{
    struct forward *forward = context;
    bool stream = forward->settings.to.type == SOCK_STREAM;
    if (forward->connected && forward->first < message_count(forward)) {
        (stream ? send_stream : send_datagrams)(forward);
        client_has_room(forward->client);
    }
    discard_sent(forward);
    if (forward->connected)
        polled_fd_want(forward->socket,
                       (stream ? UV_READABLE : 0) |
                           (forward->first < message_count(forward) ? UV_WRITABLE : 0));
}

// Reading shows whether the connection was made, and whether it has ended.
static void on_socket(void *context, int events)
{
    struct forward *forward = context;
    char ignored[PACKET_BYTES];
    if (events & UV_READABLE || !forward->connected) {
        ssize_t size = recv(forward->socket->descriptor, ignored, sizeof ignored, 0);
        if (size == 0 || (size < 0 && errno != EAGAIN)) {
            disconnect(forward, size ? strerror(errno) : "the receiver closed the connection");
            return;
        }
    }
    forward->connected = true;
    forward->complained = false;
    wake(forward);
}

static void connect_socket(uv_timer_t *timer)
{
    struct forward *forward = timer->data;
    const struct url *to = &forward->settings.to;
    int descriptor =
        socket(to->address.socket.ss_family, to->type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    forward->socket = polled_fd_open(timer->loop, descriptor, on_socket, forward);
    if (!forward->socket ||
        (to->type == SOCK_STREAM &&
         connect(descriptor, (const void *)&to->address.socket, to->address.size) &&
         errno != EINPROGRESS)) {
        disconnect(forward, strerror(errno));
        return;
    }
    if (to->type == SOCK_STREAM)
        address_tune_tcp(descriptor);
    polled_fd_want(forward->socket, UV_WRITABLE);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_forward(void *member)
{
    struct forward *forward = member;
    client_close(forward->client);
    polled_fd_close(forward->socket);
    encoder_free(forward->encoder);
    writer_free(&forward->notice);
    msgpack_sbuffer_destroy(&forward->bytes);
    msgpack_sbuffer_destroy(&forward->ends);
    service_charge(forward->service, &forward->charged, 0);
    uv_close((uv_handle_t *)&forward->retry, on_closed);
}

static bool subscribe(struct forward *forward, struct error *error)
{
    static const struct client_callbacks callbacks = {take_reply, take_notice, room, wake};
    const struct forward_settings *settings = &forward->settings;
    forward->encoder = encoder_new(settings->feed.format, queue_message, forward);
    forward->client = client_open(forward->service, &callbacks, forward, ACCESS_READ);
    if (!forward->encoder || !forward->client)
        return error_no_memory(error);
    struct writer request = {0};
    writer_map(&request, NULL);
    writer_text(&request, "session", settings->feed.session);
    writer_integer(&request, "every", (int64_t)settings->feed.every);
    writer_flag(&request, "packed", true);
    writer_list(&request, "topics");
    for (size_t i = 0; topic_names[i]; i++)
        if (settings->topics & 1U << i)
            writer_text(&request, NULL, topic_names[i]);
    writer_end(&request);
    writer_end(&request);
    client_request_encoded(forward->client, CLIENT_NO_REPLY, "subscribe", &request);
    writer_free(&request);
    *error = forward->refusal;
    return !error->code;
}

static void *open_forward(struct service *service, const msgpack_object *map, struct error *error)
{
    struct forward *forward = calloc(1, sizeof *forward);
    if (!forward)
        return NULL;
    forward->service = service;
    uv_timer_init(service_loop(service), &forward->retry);
    forward->retry.data = forward;
    if (!read_settings(&forward->settings, map, error) || !subscribe(forward, error)) {
        close_forward(forward);
        return NULL;
    }
    url_format(&forward->settings.to, forward->name);
    connect_socket(&forward->retry);
    return forward;
}

static const struct config_list_kind forwards = {"forward", open_forward, close_forward};

static bool check(const struct config *config, struct error *error)
{
    struct forward_settings settings;
    for (size_t i = 0; i < value_count(config->forward); i++)
        if (!read_settings(&settings, value_at(config->forward, i), error))
            return error_within(error, "forward %zu", i + 1);
    return config_list_check(&forwards, config->forward, error);
}

static bool update(struct service *service, void **state, struct error *error)
{
    return config_list_update(&forwards, service, service_config(service)->forward, state, error);
}

const struct module forward_module = {check, update, update, config_list_close};
