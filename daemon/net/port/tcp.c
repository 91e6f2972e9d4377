// A TCP port: one connection at a time supplies the series, and others wait their turn or are
// refused.
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/net/port/port.h"

enum { SENDER_LIMIT = 32, OPENING_BYTES = 16, TURN_WAIT_MS = 1000, UNSENT_BYTES = 4 << 20 };
enum { REQUEST_LINE_BYTES = 4096 };

struct sender {
    struct tcp *tcp;
    struct polled_fd *socket;
    struct address address;
    char opening[OPENING_BYTES];
    size_t size;
    uint64_t ready_ms; // 0 until its first bytes have passed for samples
};

struct tcp {
    struct port port;
    struct sender *senders[SENDER_LIMIT]; // oldest first
    size_t count;
    struct sender *active;
    bool ended, behind, out_of_descriptors;
    msgpack_sbuffer unsent;
};

static void close_sender(struct sender *sender)
{
    polled_fd_close(sender->socket);
    free(sender);
}

static struct sender *take_sender(struct tcp *tcp, const struct sender *sender)
{
    size_t index = 0;
    while (tcp->senders[index] != sender)
        index++;
    struct sender *taken = tcp->senders[index];
    for (tcp->count--; index < tcp->count; index++)
        tcp->senders[index] = tcp->senders[index + 1];
    return taken;
}

static void refuse_sender(struct sender *sender, const char *why)
{
    port_refuse(&sender->tcp->port, &sender->address, why);
    close_sender(take_sender(sender->tcp, sender));
}

enum opening { OPENING_SAMPLES, OPENING_UNDECIDED, OPENING_WEB };

// Any web page can make a browser connect to a local port, by HTTP or HTTPS.
static enum opening judge_opening(const char *bytes, size_t size)
{
    static const char *const starts[] = {"GET /",     "POST /",    "HEAD /",    "PUT /",
                                         "DELETE /",  "OPTIONS /", "OPTIONS *", "PATCH /",
                                         "TRACE /",   "PRI *",     "CONNECT ",  "GET http",
                                         "POST http", "HEAD http", "PUT http"};
    const unsigned char *tls = (const unsigned char *)bytes;
    if (size >= 9 && memcmp(tls, "\x16\3\1", 3) == 0 && tls[5] == 1 && tls[6] == 0 &&
        tls[3] * 256 + tls[4] == tls[7] * 256 + tls[8] + 4)
        return OPENING_WEB;
    enum opening opening = OPENING_SAMPLES;
    for (size_t i = 0; i < sizeof starts / sizeof *starts && opening != OPENING_WEB; i++)
        if (memcmp(bytes, starts[i], MIN(size, strlen(starts[i]))) == 0)
            opening = size < strlen(starts[i]) ? OPENING_UNDECIDED : OPENING_WEB;
    return opening;
}

// Other methods show only at the end of the line.
static bool has_request_line(const struct sender *sender)
{
    char line[REQUEST_LINE_BYTES];
    memcpy(line, sender->opening, sender->size);
    ssize_t more =
        recv(sender->socket->descriptor, line + sender->size, sizeof line - sender->size, MSG_PEEK);
    size_t size = sender->size + (size_t)MAX(more, 0);
    const char *end = memchr(line, '\n', size);
    return end && memmem(line, (size_t)(end - line), " HTTP/1.", strlen(" HTTP/1."));
}

static void read_opening(struct sender *sender)
{
    ssize_t size = recv(sender->socket->descriptor, sender->opening + sender->size,
                        OPENING_BYTES - sender->size, 0);
    if (size < 0 && errno == EAGAIN) {
        polled_fd_want(sender->socket, UV_READABLE);
        return;
    }
    sender->size += (size_t)MAX(size, 0);
    enum opening opening = judge_opening(sender->opening, sender->size);
    if (size < 0 || !sender->size) {
        close_sender(take_sender(sender->tcp, sender));
    } else if (opening == OPENING_WEB || has_request_line(sender)) {
        refuse_sender(sender, "it opened with an HTTP request, and this port takes only samples");
    } else {
        bool ready = opening == OPENING_SAMPLES || size == 0;
        sender->ready_ms = ready ? port_now_ms(&sender->tcp->port) + 1 : 0;
        polled_fd_want(sender->socket, ready ? 0 : UV_READABLE);
    }
}

static void end_stream(struct tcp *tcp, enum decoder_ending ending)
{
    struct port *port = &tcp->port;
    if (!tcp->ended && port->decoder) {
        decoder_end(port->decoder, ending);
        decoder_flush(port->decoder, port_now_ms(port));
        port_flush_session(port);
    }
    tcp->ended = true;
}

static void drop_active(struct tcp *tcp)
{
    end_stream(tcp, DECODER_BROKEN);
    close_sender(tcp->active);
    tcp->active = NULL;
    tcp->unsent.size = 0;
}

// `size` is how many bytes are at the start of `bytes` already.
static void read_active(struct tcp *tcp, char bytes[PORT_READ_BYTES], size_t size)
{
    struct port *port = &tcp->port;
    ssize_t more = recv(tcp->active->socket->descriptor, bytes + size, PORT_READ_BYTES - size, 0);
    bool broken = more < 0 && errno != EAGAIN;
    size += (size_t)MAX(more, 0);
    tcp->behind = size == PORT_READ_BYTES;
    port_note_bytes(port, false);
    if (!decoder_push(port->decoder, bytes, size) || broken)
        drop_active(tcp);
    else if (more == 0)
        end_stream(tcp, DECODER_CLOSED);
    else
        decoder_flush(port->decoder, port_now_ms(port));
}

static void write_active(struct tcp *tcp)
{
    msgpack_sbuffer *unsent = &tcp->unsent;
    ssize_t sent = send(tcp->active->socket->descriptor, unsent->data, unsent->size, MSG_NOSIGNAL);
    if (sent > 0)
        memmove(unsent->data, unsent->data + sent, unsent->size -= (size_t)sent);
    else if (errno != EAGAIN)
        unsent->size = 0;
    if (sent > 0 && tcp->ended)
        port_note_bytes(&tcp->port, false);
}

static void on_sender(void *context, int events)
{
    struct sender *sender = context;
    struct tcp *tcp = sender->tcp;
    char bytes[PORT_READ_BYTES];
    if (sender != tcp->active)
        read_opening(sender);
    else if (events & UV_READABLE && !tcp->port.refusal.code)
        read_active(tcp, bytes, 0);
    port_advance(&tcp->port);
}

static struct sender *first_sender(const struct tcp *tcp, bool ready)
{
    for (size_t i = 0; i < tcp->count; i++)
        if ((tcp->senders[i]->ready_ms != 0) == ready)
            return tcp->senders[i];
    return NULL;
}

static void accept_sender(struct tcp *tcp)
{
    struct port *port = &tcp->port;
    struct address address = {.size = sizeof address.socket};
    int descriptor = accept4(port->socket->descriptor, (void *)&address.socket, &address.size,
                             SOCK_NONBLOCK | SOCK_CLOEXEC);
    tcp->out_of_descriptors = descriptor < 0 && (errno == EMFILE || errno == ENFILE);
    struct polled_fd *socket =
        polled_fd_open(service_loop(port->service), descriptor, on_sender, NULL);
    struct sender *sender = socket && port_admits(port, &address) ? malloc(sizeof *sender) : NULL;
    if (!sender) {
        polled_fd_close(socket);
        return;
    }
    if (tcp->count == SENDER_LIMIT)
        refuse_sender(first_sender(tcp, false), "it sent nothing, and others are waiting");
    *sender = (struct sender){tcp, socket, address};
    socket->context = tcp->senders[tcp->count++] = sender;
    address_tune_tcp(descriptor);
    read_opening(sender);
}

static bool can_accept(const struct tcp *tcp)
{
    return tcp->count < SENDER_LIMIT || first_sender(tcp, false);
}

static void on_listener(void *context, int events)
{
    (void)events;
    if (can_accept(context))
        accept_sender(context);
    port_advance(context);
}

static void promote(struct tcp *tcp, struct sender *sender)
{
    char bytes[PORT_READ_BYTES];
    memcpy(bytes, sender->opening, sender->size);
    tcp->active = take_sender(tcp, sender);
    tcp->ended = false;
    port_note_bytes(&tcp->port, true);
    read_active(tcp, bytes, sender->size);
}

// A backlog can hide that it has closed.
static bool is_leaving(const struct tcp *tcp)
{
    struct pollfd peer = {tcp->active->socket->descriptor, POLLRDHUP | (tcp->behind ? POLLIN : 0)};
    return tcp->ended || poll(&peer, 1, 0) > 0;
}

// A rig that restarts connects while its old connection still seems alive.
static void serve_senders(struct tcp *tcp)
{
    struct port *port = &tcp->port;
    for (struct sender *next; (next = first_sender(tcp, true));) {
        if (!port->decoder) {
            refuse_sender(next, port->refusal.text);
        } else if (!tcp->active) {
            promote(tcp, next);
            return;
        } else if (port_now_ms(port) < next->ready_ms + TURN_WAIT_MS || is_leaving(tcp)) {
            return;
        } else if (port_sender_is_quiet(port) && !port_is_congested(port)) {
            drop_active(tcp);
        } else {
            refuse_sender(next, "another connection is sending to this port");
        }
    }
}

// False while the next connection must wait.
static bool settle_active(struct tcp *tcp)
{
    struct port *port = &tcp->port;
    if (tcp->active && tcp->unsent.size)
        write_active(tcp);
    if (tcp->active && port->refusal.code) {
        port_refuse(port, &tcp->active->address, port->refusal.text);
        drop_active(tcp);
    }
    if (tcp->active && tcp->ended && !port_is_waiting(port) &&
        (!tcp->unsent.size || port_sender_is_quiet(port)))
        drop_active(tcp);
    // Replies to one connection must not go to the next.
    if (!tcp->active && port_is_waiting(port))
        return false;
    if (!tcp->active)
        port_drop_writer(port);
    if (port->decoder)
        port->refusal.code = ERROR_NONE;
    return true;
}

static bool advance(struct port *port)
{
    struct tcp *tcp = (struct tcp *)port;
    for (size_t before = SIZE_MAX; settle_active(tcp) && tcp->count != before;) {
        before = tcp->count;
        serve_senders(tcp);
    }
    if (tcp->active)
        polled_fd_want(tcp->active->socket,
                       (tcp->ended || port_is_congested(port) ? 0 : UV_READABLE) |
                           (tcp->unsent.size ? UV_WRITABLE : 0));
    bool paused = tcp->out_of_descriptors;
    tcp->out_of_descriptors = false;
    polled_fd_want(port->socket, can_accept(tcp) && !paused ? UV_READABLE : 0);
    return paused || first_sender(tcp, true) || (tcp->active && tcp->ended) ||
           (port->decoder && decoder_flush(port->decoder, port_now_ms(port)));
}

// A rig that never reads its replies loses whole ones, and its samples still count.
static bool send_reply(struct port *port, const char *packet, size_t size)
{
    struct tcp *tcp = (struct tcp *)port;
    return tcp->active && tcp->unsent.size < UNSENT_BYTES &&
           msgpack_sbuffer_write(&tcp->unsent, packet, size) == 0;
}

static void stop(struct port *port)
{
    struct tcp *tcp = (struct tcp *)port;
    if (tcp->active)
        drop_active(tcp);
    while (tcp->count)
        close_sender(tcp->senders[--tcp->count]);
    msgpack_sbuffer_destroy(&tcp->unsent);
}

const struct transport tcp_transport = {sizeof(struct tcp), on_listener, NULL,      advance,
                                        send_reply,         stop,        UINT32_MAX};
