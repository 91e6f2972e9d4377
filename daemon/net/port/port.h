// A sample port. port.c is its session's side; tcp.c and udp.c are its transports.
#pragma once

#include "daemon/net/port/settings.h"
#include "daemon/net/watch.h"
#include "daemon/service/client.h"
#include "proto/record/decoder.h"
#include "proto/throttle.h"

enum { PORT_READ_BYTES = 64 << 10 };

struct port {
    struct service *service;
    struct port_settings settings;
    const struct transport *transport;
    struct watch *socket;
    char name[ADDRESS_TEXT_SIZE];

    struct client *watcher; // hears of the session's layout
    struct client *writer;  // while samples flow
    // NULL while the session does not match the settings. `refusal` then says why.
    struct decoder *decoder;
    struct packing reply;
    size_t width, result_width;
    bool stamped;
    struct error refusal; // the transport turns its sender away, and clears the code

    uint64_t heard_ms, pause_ms; // the sender's last bytes, and its usual pause
    uint64_t bad_records;
    struct throttle bad_log, refusal_log;
    uv_timer_t tick;
    msgpack_sbuffer results; // aligned
};

struct transport {
    size_t size; // of its own struct, which starts with the port
    watch_handler *on_socket;
    void (*start)(struct port *port); // may be NULL
    // Chooses what to wait for. True if it wants to be called again within DECODER_TICK_MS.
    bool (*advance)(struct port *port);
    // Sends a reply, or returns false.
    bool (*send)(struct port *port, const char *packet, size_t size);
    void (*stop)(struct port *port);
};

extern const struct transport tcp_transport, udp_transport;

uint64_t port_now_ms(const struct port *port);
// Hands over what has been decoded, and advances the transport. Call it after each event.
void port_advance(struct port *port);
bool port_is_congested(struct port *port);
// Whether replies to its samples are still to come.
bool port_is_waiting(const struct port *port);
// Lets through the samples that the session holds for a late one.
void port_flush_session(struct port *port);
// Lets others write to the session.
void port_rest(struct port *port);

// Notes bytes from the present sender, or with `first`, from a new one.
void port_hear(struct port *port, bool first);
// Whether the sender has been quiet for so long that another may take its place.
bool port_is_vacant(const struct port *port);
// Counts a connection or datagram that is turned away, and logs why.
void port_refuse(struct port *port, const struct address *sender, const char *why);
// The same for one that `allow` does not cover. False if it is refused.
bool port_admits(struct port *port, const struct address *sender);
void port_count_overflow(struct port *port, uint64_t datagrams);
