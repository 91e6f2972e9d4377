// A sample port. port.c is its session's side; tcp.c, udp.c and writes.c are its transports.
#pragma once

#include "daemon/net/base/polled_fd.h"
#include "daemon/net/port/replies.h"
#include "daemon/net/port/settings.h"
#include "daemon/service/client.h"
#include "proto/base/throttle.h"
#include "proto/rig/decoder.h"

enum { PORT_READ_BYTES = 64 << 10 };

struct port {
    struct service *service;
    struct port_settings settings;
    const struct transport *transport;
    struct polled_fd *socket;
    char name[ADDRESS_TEXT_SIZE];

    struct client *subscriber; // hears of the session's layout
    struct client *writer;     // while samples flow
    // NULL while the session does not match the settings. `refusal` then says why.
    struct decoder *decoder;
    struct replies replies;
    size_t width;
    bool stamped, is_deleted;
    bool is_mid_message;  // whose lines may come in any order, so none has waited long enough
    struct error refusal; // the transport turns its sender away, and clears the code

    uint64_t heard_ms, pause_ms; // the sender's last bytes, and its usual pause
    uint64_t bad_records;
    char first_fault[ERROR_TEXT_SIZE]; // since the transport emptied this
    struct throttle bad_log, refusal_log;
    uv_timer_t tick;
};

struct transport {
    size_t size;                  // of its own struct, which starts with the port
    polled_fd_handler *on_socket; // NULL if it has no socket
    bool (*start)(struct port *port, struct error *error); // may be NULL
    // Chooses what to wait for. True if it wants to be called again within DECODER_TICK_MS.
    bool (*advance)(struct port *port);
    // Sends a reply, or returns false.
    bool (*send)(struct port *port, const char *packet, size_t size);
    void (*stop)(struct port *port);
    size_t reply_bytes; // the most in one
    // Gives the `offset` for a push of `count` samples, or is false for none. May be NULL.
    bool (*number)(struct port *port, size_t count, uint64_t *offset);
};

extern const struct transport tcp_transport, udp_transport;

// Returns NULL on failure. Fill in its settings before it starts, and close it even if that fails.
struct port *port_new(struct service *service, const struct transport *transport,
                      struct error *error);
bool port_start(struct port *port, struct error *error);
// Its memory lasts until the loop's next turn.
void port_close(struct port *port);

// Makes a request that takes only the session's name.
void port_request(struct port *port, struct client *client, uint64_t tag, const char *method);
// Becomes the session's writer, unless it is. False sets `refusal`.
bool port_claim(struct port *port, const char *producer);
// port_advance, as a client's `wake`.
void port_wake(void *port);

uint64_t port_now_ms(const struct port *port);
// Hands over what has been decoded, and advances the transport. Call it after each event.
void port_advance(struct port *port);
bool port_is_congested(struct port *port);
// Whether replies to its samples are still to come.
bool port_is_waiting(const struct port *port);
// Lets through the samples that the session holds for a late one.
void port_flush_session(struct port *port);
// Lets others write to the session.
void port_drop_writer(struct port *port);

// Notes bytes from the present sender, or with `first`, from a new one.
void port_note_bytes(struct port *port, bool first);
// Whether the sender has been quiet for so long that another may take its place.
bool port_sender_is_quiet(const struct port *port);
// Counts a connection or datagram that is turned away, and logs why.
void port_refuse(struct port *port, const struct address *sender, const char *why);
// The same for one that `allow` does not cover. False if it is refused.
bool port_admits(struct port *port, const struct address *sender);
void port_count_overflow(struct port *port, uint64_t datagrams);
