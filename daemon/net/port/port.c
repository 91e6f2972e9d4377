#include "daemon/net/port/port.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/net/base/listener.h"
#include "daemon/service/base/counter.h"

// A sender keeps the port until it has been quiet for PAUSES of its usual pauses.
enum { LEAST_HOLD_MS = 1000, MOST_HOLD_MS = 60000, PAUSES = 3 };
enum { UNANSWERED_BYTES = 1 << 20 };

COUNTER(port_samples, "Samples that came through ports")
COUNTER(port_bad_records, "Records that a port could not read")
COUNTER(port_refusals, "Connections and datagrams that a port turned away")
COUNTER(port_lost_samples, "Samples from ports that their session refused")
COUNTER(port_lost_datagrams, "Datagrams dropped because a port was behind")

uint64_t port_now_ms(const struct port *port)
{
    return uv_now(service_loop(port->service));
}

void port_note_bytes(struct port *port, bool first)
{
    uint64_t now_ms = port_now_ms(port), pause_ms = now_ms - port->heard_ms;
    if (first || pause_ms)
        port->pause_ms = first ? 0 : MAX(pause_ms, port->pause_ms * 9 / 10);
    port->heard_ms = now_ms;
}

bool port_sender_is_quiet(const struct port *port)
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
    if (!*port->first_fault)
        snprintf(port->first_fault, sizeof port->first_fault, "%s", why);
    if (throttle_allows(&port->bad_log, port_now_ms(port)))
        log_warning("%s: bad record %" PRIu64 " for %s: %s", port->name, port->bad_records,
                    port->settings.session, why);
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
    if (port->decoder && port->settings.reply &&
        msgpack_unpack_next(&tree, result, size, NULL) > 0 &&
        !replies_take(&port->replies, tag, value_get(&tree.data, "results")))
        (void)error_no_memory(&port->refusal);
    msgpack_unpacked_destroy(&tree);
}

void port_wake(void *port)
{
    port_advance(port);
}

// It has its map open.
static struct writer parameters_for(const struct port *port)
{
    struct writer parameters = {0};
    writer_map(&parameters, NULL);
    writer_text(&parameters, "session", port->settings.session);
    return parameters;
}

static void request(struct client *client, uint64_t tag, const char *method,
                    struct writer *parameters)
{
    writer_end(parameters);
    client_request_encoded(client, tag, method, parameters);
    writer_free(parameters);
}

void port_request(struct port *port, struct client *client, uint64_t tag, const char *method)
{
    struct writer parameters = parameters_for(port);
    request(client, tag, method, &parameters);
}

// An empty push shows whether the session is ours, before a gap could disturb another writer.
bool port_claim(struct port *port, const char *producer)
{
    static const struct client_callbacks callbacks = {.reply = take_reply, .wake = port_wake};
    if (port->writer || port->refusal.code)
        return !port->refusal.code;
    port->writer = client_open(port->service, &callbacks, port, ACCESS_WRITE);
    if (!port->writer)
        return error_no_memory(&port->refusal);
    if (*producer) {
        struct writer hello = {0};
        writer_map(&hello, NULL);
        writer_text(&hello, "producer", producer);
        request(port->writer, CLIENT_NO_REPLY, "hello", &hello);
    }
    client_push(port->writer, CLIENT_NO_REPLY, port->settings.session, NULL, 0, port->width, false);
    return !port->refusal.code;
}

static void push_at(struct port *port, const double *rows, size_t count, uint64_t offset)
{
    struct writer parameters = parameters_for(port);
    writer_bin(&parameters, "samples", rows, count * port->width * sizeof *rows);
    writer_integer(&parameters, "offset", (int64_t)offset);
    request(port->writer, CLIENT_NO_REPLY, "push", &parameters);
}

static void push_samples(void *context, const double *rows, size_t count)
{
    struct port *port = context;
    bool replies = port->settings.reply;
    uint64_t offset = 0;
    bool is_numbered = port->transport->number && port->transport->number(port, count, &offset);
    if (!port_claim(port, "")) {
        port_lost_samples_counter.value += count;
        return;
    }
    if (is_numbered)
        push_at(port, rows, count, offset);
    else
        client_push(port->writer, replies ? count : CLIENT_NO_REPLY, port->settings.session, rows,
                    count, port->width, replies);
    (port->refusal.code ? &port_lost_samples_counter : &port_samples_counter)->value += count;
}

static void mark_gap(void *context, uint64_t lost)
{
    struct port *port = context;
    if (!port_claim(port, ""))
        return;
    struct writer parameters = parameters_for(port);
    if (lost)
        writer_integer(&parameters, "lost", (int64_t)lost);
    request(port->writer, 0, "gap", &parameters);
}

static void note_packet(void *context, size_t count)
{
    struct port *port = context;
    if (port->settings.reply && !replies_expect(&port->replies, count))
        (void)error_no_memory(&port->refusal);
}

void port_flush_session(struct port *port)
{
    if (port->writer && port->stamped)
        port_request(port, port->writer, 0, "flush");
}

bool port_is_congested(struct port *port)
{
    return port->writer &&
           (client_is_congested(port->writer) ||
            (port->replies.packets.size > UNANSWERED_BYTES && client_is_waiting(port->writer)));
}

bool port_is_waiting(const struct port *port)
{
    return port->writer && client_is_waiting(port->writer);
}

// Not `release`, after which the session would not report that its rig has fallen silent.
void port_drop_writer(struct port *port)
{
    client_close(port->writer);
    port->writer = NULL;
    replies_reset(&port->replies);
}

static void on_tick(uv_timer_t *timer)
{
    port_advance(timer->data);
}

void port_advance(struct port *port)
{
    bool waiting =
        port->decoder && !port->is_mid_message && decoder_flush(port->decoder, port_now_ms(port));
    waiting |= port->transport->advance(port);
    if (waiting && !uv_is_active((uv_handle_t *)&port->tick) &&
        !uv_is_closing((uv_handle_t *)&port->tick))
        uv_timer_start(&port->tick, on_tick, DECODER_TICK_MS, 0);
}

static void drop_decoder(struct port *port)
{
    decoder_free(port->decoder);
    free(port->replies.packing.fields.at);
    replies_reset(&port->replies);
    port->decoder = NULL;
    port->replies.packing.fields.at = NULL;
}

// It comes at the start, and again if the session is deleted and opened, perhaps with other fields.
static void take_notice(void *context, const struct notice *notice)
{
    struct port *port = context;
    port->is_deleted |=
        notice->kind == NOTICE_EVENTS && value_is_text(value_get(notice->body, "kind"), "deleted");
    if (notice->kind != NOTICE_LAYOUT)
        return;
    const struct decoder_handler handler = {push_samples, mark_gap, note_bad_record, port,
                                            note_packet};
    if (port->decoder)
        error_record(&port->refusal, ERROR_CANCELLED, NULL, "the session was opened anew");
    drop_decoder(port);
    port->width = layout_sample_width(notice->layout);
    port->replies.result_width = layout_result_width(notice->layout);
    port->stamped = notice->layout->stamped;
    port->decoder = decoder_new(&port->settings.record, notice->body, &handler, &port->refusal);
    if (port->decoder &&
        port_plan_reply(&port->settings, notice->body, &port->replies.packing, &port->refusal))
        return;
    drop_decoder(port);
    error_prepend(&port->refusal, "the session %s does not match the port", notice->session);
    log_error("%s: %s", port->name, port->refusal.text);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void port_close(struct port *port)
{
    port->transport->stop(port);
    if (port->decoder)
        decoder_flush(port->decoder, UINT64_MAX);
    port_drop_writer(port);
    client_close(port->subscriber);
    polled_fd_close(port->socket);
    drop_decoder(port);
    uv_close((uv_handle_t *)&port->tick, on_closed);
}

struct port *port_new(struct service *service, const struct transport *transport,
                      struct error *error)
{
    struct port *port = calloc(1, transport->size);
    if (!port) {
        (void)error_no_memory(error);
        return NULL;
    }
    *port = (struct port){service, .transport = transport, .name = "HTTP"};
    port->replies = (struct replies){port, transport->send, transport->reply_bytes};
    uv_timer_init(service_loop(service), &port->tick);
    port->tick.data = port;
    return port;
}

static bool open_socket(struct port *port, struct error *error)
{
    struct url *listen = &port->settings.listen;
    int descriptor = listener_bind(&listen->address, listen->type, error);
    if (descriptor < 0)
        return false;
    url_format(listen, port->name);
    port->socket =
        polled_fd_open(service_loop(port->service), descriptor, port->transport->on_socket, port);
    return port->socket || error_no_memory(error);
}

bool port_start(struct port *port, struct error *error)
{
    static const struct client_callbacks callbacks = {take_reply, take_notice, .wake = port_wake};
    if (!(port->subscriber = client_open(port->service, &callbacks, port, ACCESS_READ)))
        return error_no_memory(error);
    if ((port->transport->on_socket && !open_socket(port, error)) ||
        (port->transport->start && !port->transport->start(port, error)))
        return false;
    struct writer parameters = parameters_for(port);
    writer_texts(&parameters, "topics", &notice_names[NOTICE_EVENTS], 1);
    request(port->subscriber, CLIENT_NO_REPLY, "subscribe", &parameters);
    if (!port->width || (!port->socket && !port->decoder)) {
        *error = port->refusal;
        return false;
    }
    if (port->socket)
        log_info("the port of %s listens on %s", port->settings.session, port->name);
    port_advance(port);
    return true;
}
