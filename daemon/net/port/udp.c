// A UDP port. A sender that has established itself keeps the port until it falls quiet, and senders
// that use a new socket for each datagram take turns.
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "daemon/net/port/port.h"

enum { BATCH = 32, ROUNDS = 8, RECEIVE_BYTES = 16 << 20, REPLY_BYTES = 60000 };
// Being woken costs several times as much as a sample. So while datagrams come less than HURRIED_NS
// apart, they are left to gather, for no longer than another client's turn of the loop may take.
enum { HURRIED_NS = 50000, GATHER_NS = 200000 };
// A sender is established once it has sent this many of the recent datagrams.
enum { RECENT = 8, ESTABLISHED = 3 };
// nc and socat cut a long input into datagrams of a multiple of this size, in the middle of a line.
enum { CUT_BYTES = 1024 };

struct udp {
    struct port port;
    struct address sender, recent[RECENT];
    size_t received;
    bool established, mid_line;
    uint32_t overflows;
    struct polled_fd *timer; // libuv's own count whole milliseconds
    uint64_t read_ns;
    bool is_gathering;
};

static bool is_same(const struct address *a, const struct address *b)
{
    return a->size == b->size && memcmp(&a->socket, &b->socket, a->size) == 0;
}

static void end_line(struct udp *udp)
{
    if (udp->mid_line)
        decoder_message(udp->port.decoder, "\n", 1);
    udp->mid_line = false;
}

static bool accept_sender(struct udp *udp, const struct address *sender)
{
    struct port *port = &udp->port;
    bool same = is_same(sender, &udp->sender);
    if (!same && !port_admits(port, sender))
        return false;
    if (!port->decoder || (!same && udp->established && !port_sender_is_quiet(port))) {
        port_refuse(port, sender,
                    port->decoder ? "another sender is using this port" : port->refusal.text);
        return false;
    }
    if (!same) {
        end_line(udp);
        if (udp->established)
            decoder_end(port->decoder, DECODER_BROKEN);
        udp->sender = *sender;
        udp->established = false;
    }
    if (!udp->established) {
        size_t appearances = 0;
        udp->recent[udp->received++ % RECENT] = *sender;
        for (size_t i = 0; i < RECENT; i++)
            appearances += is_same(&udp->recent[i], sender);
        udp->established = appearances >= ESTABLISHED;
    }
    port_note_bytes(port, !same);
    return true;
}

// The kernel tells with each datagram how many it has dropped so far.
static void notice_overflow(struct udp *udp, const struct msghdr *header)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(header);
    uint32_t overflows = udp->overflows;
    if (control && control->cmsg_type == SO_RXQ_OVFL)
        memcpy(&overflows, CMSG_DATA(control), sizeof overflows);
    if (overflows == udp->overflows)
        return;
    port_count_overflow(&udp->port, overflows - udp->overflows);
    udp->overflows = overflows;
    if (udp->mid_line)
        decoder_end(udp->port.decoder, DECODER_BROKEN);
    else if (udp->port.decoder)
        decoder_interrupt(udp->port.decoder);
    udp->mid_line = false;
}

static void take_datagram(struct udp *udp, const char *bytes, size_t size)
{
    struct port *port = &udp->port;
    udp->mid_line = port->settings.record.format != RIG_PACKED && size % CUT_BYTES == 0 &&
                    memchr(bytes, '\n', size) && bytes[size - 1] != '\n';
    if (udp->mid_line)
        decoder_push(port->decoder, bytes, size);
    else
        decoder_message(port->decoder, bytes, size);
    // Each request gets a reply of its own.
    if (port->settings.reply)
        decoder_flush(port->decoder, port_now_ms(port));
}

// Returns how many datagrams there were.
static size_t receive(struct udp *udp)
{
    // Ports take turns on one thread, so they can share these.
    static char buffers[BATCH][PORT_READ_BYTES];
    struct mmsghdr messages[BATCH];
    struct iovec parts[BATCH];
    struct address senders[BATCH];
    _Alignas(struct cmsghdr) char controls[BATCH][CMSG_SPACE(sizeof(uint32_t))];
    for (size_t i = 0; i < BATCH; i++) {
        parts[i] = (struct iovec){buffers[i], PORT_READ_BYTES};
        messages[i].msg_hdr =
            (struct msghdr){&senders[i].socket, sizeof senders[i].socket, &parts[i], 1,
                            controls[i],        sizeof controls[i]};
    }
    int count = recvmmsg(udp->port.socket->descriptor, messages, BATCH, 0, NULL);
    for (int i = 0; i < count; i++) {
        senders[i].size = messages[i].msg_hdr.msg_namelen;
        notice_overflow(udp, &messages[i].msg_hdr);
        if (messages[i].msg_len && accept_sender(udp, &senders[i]))
            take_datagram(udp, parts[i].iov_base, messages[i].msg_len);
    }
    return (size_t)MAX(count, 0);
}

// Setting the timer also clears its last expiry.
static void gather(struct udp *udp, bool wanted)
{
    struct itimerspec once = {.it_value = {0, wanted ? GATHER_NS : 0}};
    if (wanted || udp->is_gathering)
        timerfd_settime(udp->timer->descriptor, 0, &once, NULL);
    udp->is_gathering = wanted;
}

static void on_socket(void *context, int events)
{
    (void)events;
    struct udp *udp = context;
    size_t count = 0, last = BATCH;
    for (int round = 0; last == BATCH && round < ROUNDS && !port_is_congested(&udp->port); round++)
        count += last = receive(udp);
    uint64_t now_ns = uv_hrtime();
    gather(udp,
           last < BATCH && !udp->port.settings.reply && now_ns - udp->read_ns < count * HURRIED_NS);
    udp->read_ns = now_ns;
    port_advance(&udp->port);
}

static bool start(struct port *port, struct error *error)
{
    struct udp *udp = (struct udp *)port;
    udp->timer = polled_fd_open(service_loop(port->service),
                                timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), on_socket, udp);
    if (!udp->timer)
        return error_set(error, ERROR_IO, "cannot make a timer: %s", strerror(errno));
    polled_fd_want(udp->timer, UV_READABLE);
    int descriptor = port->socket->descriptor;
    setsockopt(descriptor, SOL_SOCKET, SO_RXQ_OVFL, &(int){1}, sizeof(int));
    // The kernel cuts this down to net.core.rmem_max.
    setsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &(int){RECEIVE_BYTES}, sizeof(int));
    return true;
}

static bool advance(struct port *port)
{
    struct udp *udp = (struct udp *)port;
    udp->mid_line = udp->mid_line && port->decoder;
    bool congested = port_is_congested(port), quiet = !congested && port_sender_is_quiet(port);
    if (port->refusal.code && port->decoder) {
        if (udp->sender.size)
            port_refuse(port, &udp->sender, port->refusal.text);
        decoder_interrupt(port->decoder);
        port->refusal.code = ERROR_NONE;
        port_drop_writer(port);
    } else if (quiet && udp->mid_line) {
        end_line(udp);
        return true;
    } else if (quiet && !port_is_waiting(port)) {
        port_drop_writer(port);
    }
    polled_fd_want(port->socket, udp->is_gathering || port_is_congested(port) ? 0 : UV_READABLE);
    return port->writer || udp->mid_line;
}

static bool send_reply(struct port *port, const char *packet, size_t size)
{
    const struct address *to =
        port->settings.reply_to.size ? &port->settings.reply_to : &((struct udp *)port)->sender;
    return sendto(port->socket->descriptor, packet, size, 0, (const void *)&to->socket, to->size) >=
           0;
}

static void stop(struct port *port)
{
    polled_fd_close(((struct udp *)port)->timer);
    if (port->decoder)
        decoder_end(port->decoder,
                    ((struct udp *)port)->mid_line ? DECODER_BROKEN : DECODER_CLOSED);
}

const struct transport udp_transport = {sizeof(struct udp), on_socket, start,      advance,
                                        send_reply,         stop,      REPLY_BYTES};
