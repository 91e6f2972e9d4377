#include "daemon/net/port/port.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/net/listener.h"
#include "daemon/net/module.h"
#include "daemon/service/counter.h"

// A sender keeps the port until it has been quiet for PAUSES of its usual pauses.
enum { LEAST_HOLD_MS = 1000, MOST_HOLD_MS = 60000, PAUSES = 3 };
enum { REPLY_BYTES = 60000 };

COUNTER(port_samples, "Samples that came through ports")
COUNTER(port_bad_records, "Records that a port could not read")
COUNTER(port_refusals, "Connections and datagrams that a port turned away")
COUNTER(port_lost_samples, "Samples from ports that their session refused")
COUNTER(port_lost_datagrams, "Datagrams dropped because a port was behind")
COUNTER(port_lost_replies, "Replies that a port could not send")

uint64_t port_now_ms(const struct port *port)
{
    return uv_now(service_loop(port->service));
}

void port_hear(struct port *port, bool first)
{
    uint64_t now_ms = port_now_ms(port), pause_ms = now_ms - port->heard_ms;
    if (first || pause_ms)
        port->pause_ms = first ? 0 : MAX(pause_ms, port->pause_ms * 9 / 10);
    port->heard_ms = now_ms;
}

bool port_is_vacant(const struct port *port)
{
    return port_now_ms(port) - port->heard_ms >=
           MIN(MAX(PAUSES * port->pause_ms, LEAST_HOLD_MS), MOST_HOLD_MS);
}

void port_refuse(struct port *port, const struct address *sender, const char *why)
{
    char text[ADDRESS_TEXT_SIZE];
    port_refusals_counter.value++;
    if (throttle_allows(&port->refusal_log, port_now_ms(port)))
        log_warning("%s: refused %s: %s", port->name, address_format(sender, text), why);
}

bool port_admits(struct port *port, const struct address *sender)
{
    bool allowed = port_allows(&port->settings, sender);
    if (!allowed)
        port_refuse(port, sender, "allow does not list it");
    return allowed;
}

void port_count_overflow(struct port *port, uint64_t datagrams)
{
    port_lost_datagrams_counter.value += datagrams;
    if (throttle_allows(&port->bad_log, port_now_ms(port)))
        log_warning("%s: %" PRIu64 " datagrams came faster than they could be taken; send several "
                    "records in each, or use TCP",
                    port->name, datagrams);
}

static void note_bad_record(void *context, const char *why)
{
    struct port *port = context;
    port_bad_records_counter.value++;
    port->bad_records++;
    if (throttle_allows(&port->bad_log, port_now_ms(port)))
        log_warning("%s: bad record %" PRIu64 " for %s: %s", port->name, port->bad_records,
                    port->settings.session, why);
}

// A reply holds no more records than its request did, since rigs receive into a fixed size.
static void send_results(struct port *port, const msgpack_object *results, size_t requested)
{
    const struct packing *reply = &port->reply;
    size_t count = value_doubles_count(results) / port->result_width;
    size_t most = MIN(packing_most_records(reply, REPLY_BYTES), requested);
    port->results.size = 0;
    if (!count ||
        msgpack_sbuffer_write(&port->results, results->via.bin.ptr, results->via.bin.size))
        return;
    const double *rows = (const double *)port->results.data;
    char packet[REPLY_BYTES];
    for (size_t done = 0; done < count; done += most) {
        size_t records = MIN(most, count - done);
        packing_write(reply, rows + done * port->result_width, records, port->result_width, packet);
        port_lost_replies_counter.value +=
            !port->transport->send(port, packet, reply->prefix_size + records * reply->size);
    }
}

// The tag is the number of samples in the request.
static void take_reply(void *context, uint64_t tag, const struct error *error, const void *result,
                       size_t size)
{
    struct port *port = context;
    if (error) {
        port->refusal = *error;
        return;
    }
    msgpack_unpacked tree = {0};
    if (port->decoder && port->settings.reply && msgpack_unpack_next(&tree, result, size, NULL) > 0)
        send_results(port, value_get(&tree.data, "results"), tag);
    msgpack_unpacked_destroy(&tree);
}

static void attend(void *context)
{
    port_advance(context);
}

static void request(struct port *port, struct client *client, const char *method, uint64_t lost)
{
    struct writer parameters = {0};
    writer_map(&parameters, NULL);
    writer_text(&parameters, "session", port->settings.session);
    if (lost)
        writer_integer(&parameters, "lost", (int64_t)lost);
    if (client == port->watcher)
        writer_texts(&parameters, "topics", &notice_names[NOTICE_EVENTS], 1);
    writer_end(&parameters);
    client_request(client, 1, method, &parameters);
    writer_free(&parameters);
}

// An empty push shows whether the session is ours, before a gap could disturb another writer.
static bool claim(struct port *port)
{
    static const struct client_calls calls = {.reply = take_reply, .attend = attend};
    if (port->writer || port->refusal.code)
        return !port->refusal.code;
    port->writer = client_open(port->service, &calls, port, ACCESS_WRITE);
    if (!port->writer)
        return error_no_memory(&port->refusal);
    client_push(port->writer, CLIENT_NO_REPLY, port->settings.session, NULL, 0, port->width, false);
    return !port->refusal.code;
}

static void push_samples(void *context, const double *rows, size_t count)
{
    struct port *port = context;
    bool replies = port->settings.reply;
    if (claim(port))
        client_push(port->writer, replies ? count : CLIENT_NO_REPLY, port->settings.session, rows,
                    count, port->width, replies);
    (port->refusal.code ? &port_lost_samples_counter : &port_samples_counter)->value += count;
}

static void mark_gap(void *context, uint64_t lost)
{
    struct port *port = context;
    if (claim(port))
        request(port, port->writer, "gap", lost);
}

void port_flush_session(struct port *port)
{
    if (port->writer && port->stamped)
        request(port, port->writer, "flush", 0);
}

bool port_is_congested(struct port *port)
{
    return port->writer && client_is_congested(port->writer);
}

bool port_is_waiting(const struct port *port)
{
    return port->writer && client_is_waiting(port->writer);
}

// Not `release`, after which the session would not report that its rig has fallen silent.
void port_rest(struct port *port)
{
    client_close(port->writer);
    port->writer = NULL;
}

static void on_tick(uv_timer_t *timer)
{
    port_advance(timer->data);
}

void port_advance(struct port *port)
{
    bool waiting = port->decoder && decoder_flush(port->decoder, port_now_ms(port));
    waiting |= port->transport->advance(port);
    if (waiting && !uv_is_active((uv_handle_t *)&port->tick))
        uv_timer_start(&port->tick, on_tick, DECODER_TICK_MS, 0);
}

static void drop_decoder(struct port *port)
{
    decoder_free(port->decoder);
    free(port->reply.fields.at);
    port->decoder = NULL;
    port->reply.fields.at = NULL;
}

// It comes at the start, and again if the session is deleted and opened, perhaps with other fields.
static void take_notice(void *context, const struct notice *notice)
{
    struct port *port = context;
    if (notice->kind != NOTICE_LAYOUT)
        return;
    const struct decoder_handler handler = {push_samples, mark_gap, note_bad_record, port};
    if (port->decoder)
        error_record(&port->refusal, ERROR_CANCELLED, NULL, "the session was opened anew");
    drop_decoder(port);
    port->width = layout_sample_width(notice->layout);
    port->result_width = layout_result_width(notice->layout);
    port->stamped = notice->layout->stamped;
    port->decoder = decoder_new(&port->settings.record, notice->body, &handler, &port->refusal);
    if (port->decoder &&
        port_plan_reply(&port->settings, notice->body, &port->reply, &port->refusal))
        return;
    drop_decoder(port);
    error_prepend(&port->refusal, "the session %s does not match the port", notice->session);
    log_error("%s: %s", port->name, port->refusal.text);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_port(void *member)
{
    struct port *port = member;
    port->transport->stop(port);
    if (port->decoder)
        decoder_flush(port->decoder, UINT64_MAX);
    port_rest(port);
    client_close(port->watcher);
    watch_close(port->socket);
    drop_decoder(port);
    msgpack_sbuffer_destroy(&port->results);
    uv_close((uv_handle_t *)&port->tick, on_closed);
}

static bool start_port(struct port *port, struct error *error)
{
    static const struct client_calls calls = {take_reply, take_notice, .attend = attend};
    struct url *listen = &port->settings.listen;
    int descriptor = listener_bind(&listen->address, listen->type, error);
    if (descriptor < 0)
        return false;
    url_format(listen, port->name);
    port->socket =
        watch_open(service_loop(port->service), descriptor, port->transport->on_socket, port);
    port->watcher = client_open(port->service, &calls, port, ACCESS_READ);
    if (!port->socket || !port->watcher)
        return error_no_memory(error);
    if (port->transport->start)
        port->transport->start(port);
    request(port, port->watcher, "subscribe", 0);
    if (!port->width) {
        *error = port->refusal;
        return false;
    }
    log_info("the port of %s listens on %s", port->settings.session, port->name);
    port_advance(port);
    return true;
}

static void *open_port(struct service *service, const msgpack_object *map, struct error *error)
{
    struct port_settings settings;
    if (!port_settings_read(&settings, map, error))
        return NULL;
    const struct transport *transport =
        settings.listen.type == SOCK_STREAM ? &tcp_transport : &udp_transport;
    struct port *port = calloc(1, transport->size);
    if (!port)
        return NULL;
    *port = (struct port){service, settings, transport};
    uv_timer_init(service_loop(service), &port->tick);
    port->tick.data = port;
    if (start_port(port, error))
        return port;
    close_port(port);
    return NULL;
}

static const struct roster_kind ports = {"ports", open_port, close_port};

static bool check(const struct config *config, struct error *error)
{
    return roster_check(&ports, config->ports, error) && ports_check(config, error);
}

static bool update(struct service *service, void **state, struct error *error)
{
    return roster_update(&ports, service, service_config(service)->ports, state, error);
}

const struct module port_module = {check, update, update, roster_close};
