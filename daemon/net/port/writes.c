#include "daemon/net/port/writes.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/net/port/port.h"
#include "proto/rig/influx.h"

// About a turn of the loop's worth.
enum { SLICE_BYTES = 32 << 10 };
// Requests that overlap can overtake each other, so for OVERLAP_MS afterwards a whole sample waits
// for earlier ones, as on other ports. So does one after QUIET_MS, which may start such a burst. A
// fast sender that awaits each answer is not held up.
enum { OVERLAP_MS = 10000, QUIET_MS = 1000 };

// One request, or several that overlap.
struct write_run {
    uint64_t digest; // of its first point, or 0
    uint64_t offset; // how many samples it has pushed
    bool is_named, has_stale;
};

struct write_port {
    struct port port;
    LIST_ENTRY(write_port) link;
    struct writer entry; // its settings, as under `ports`
    msgpack_unpacked tree;
    TAILQ_HEAD(, write_request) requests; // oldest first
    uv_idle_t *idle;                      // active while there is more to read
    struct client *syncer;
    uint64_t syncs, overlaps_until_ms, answered_ms;
    uint64_t bad_before; // the port's count when the present request began
    struct write_run run;
    size_t charged; // for its decoder
};

static LIST_HEAD(, write_port) open_ports;

static void finish(struct write_port *writes, struct write_request *request)
{
    TAILQ_REMOVE(&writes->requests, request, link);
    writes->answered_ms = port_now_ms(&writes->port);
    request->writes = NULL;
    request->done(request->context);
}

// They can all be made again, which ERROR_INVALID would deny.
static void refuse_all(struct write_port *writes, struct error error)
{
    error.code = error.code == ERROR_INVALID ? ERROR_CANCELLED : error.code;
    for (struct write_request *request; (request = TAILQ_FIRST(&writes->requests));) {
        request->error = error;
        finish(writes, request);
    }
}

static struct write_request *first_unread(const struct write_port *writes)
{
    struct write_request *request = TAILQ_FIRST(&writes->requests);
    while (request && request->stage > WRITE_READING)
        request = TAILQ_NEXT(request, link);
    return request;
}

static void note_tally(struct write_run *run, struct influx_tally tally)
{
    run->digest = run->digest ? run->digest : tally.first_digest;
    run->has_stale |= tally.stale > 0;
}

// The decoder knows a retry by its times, but not once narxd has restarted. The store counts each
// producer's samples, so a run is a producer, named by the point that a retry starts with too. Once
// the decoder has left lines out, the numbers of the samples that follow are unknown.
static bool number(struct port *port, size_t count, uint64_t *offset)
{
    struct write_run *run = &((struct write_port *)port)->run;
    const struct write_request *request = first_unread((struct write_port *)port);
    if (request && request->stage == WRITE_READING)
        note_tally(run, influx_tally(port->decoder));
    if (!run->offset && run->digest) {
        char producer[WIRE_PRODUCER_SIZE];
        snprintf(producer, sizeof producer, "influx-%016" PRIx64, run->digest);
        port_drop_writer(port);
        run->is_named = port_claim(port, producer);
    }
    *offset = run->offset;
    run->offset += count;
    return run->is_named && !run->has_stale;
}

static void begin_reading(struct write_port *writes, struct write_request *request)
{
    struct port *port = &writes->port;
    if (port_claim(port, "") &&
        influx_begin_write(port->decoder, request->unit_ns, &port->refusal)) {
        service_charge(port->service, &writes->charged, influx_bytes(port->decoder));
        request->stage = WRITE_READING;
        writes->bad_before = port->bad_records;
        *port->first_fault = '\0';
    } else if (port->refusal.code == ERROR_BUSY) {
        refuse_all(writes, port->refusal);
        port->refusal.code = ERROR_NONE;
    }
}

// InfluxDB's clients know the words "partial write".
static void end_reading(struct write_port *writes, struct write_request *request)
{
    struct port *port = &writes->port;
    struct influx_tally tally = influx_tally(port->decoder);
    uint64_t bad = port->bad_records - writes->bad_before;
    if (bad)
        error_record(&request->error, ERROR_INVALID, NULL,
                     "partial write: %" PRIu64 " of %zu lines refused; the first: %s", bad,
                     tally.lines, port->first_fault);
    else if (tally.lines && !tally.used)
        error_record(&request->error, ERROR_INVALID, NULL,
                     "no line has a field of the session %s, such as \"%s\"; rename the fields, "
                     "or see the setting names",
                     port->settings.session, influx_last_field(port->decoder));
    note_tally(&writes->run, tally);
    request->latest_ns = tally.latest;
    request->stage = WRITE_SETTLING;
    uint64_t now_ms = port_now_ms(port);
    if (tally.latest == INT64_MIN ||
        (now_ms >= writes->overlaps_until_ms && now_ms < writes->answered_ms + QUIET_MS))
        influx_release_whole(port->decoder);
    decoder_flush(port->decoder, now_ms);
}

static void read_slice(struct write_port *writes)
{
    struct port *port = &writes->port;
    struct write_request *request = first_unread(writes);
    if (request && request->stage == WRITE_QUEUED)
        begin_reading(writes, request);
    if (!(request = first_unread(writes)) || port->refusal.code)
        return;
    struct span *lines = &request->lines;
    port->is_mid_message = lines->length > SLICE_BYTES;
    if (!port->is_mid_message) {
        decoder_message(port->decoder, lines->text, lines->length);
        end_reading(writes, request);
    } else if (decoder_push(port->decoder, lines->text, SLICE_BYTES) ||
               error_no_memory(&port->refusal)) {
        *lines = span_between(lines->text + SLICE_BYTES, span_end(*lines));
    }
}

static void on_idle(uv_idle_t *idle)
{
    struct port *port = idle->data;
    // The decoder must know the time before it reads.
    if (port->decoder && !port->is_mid_message)
        decoder_flush(port->decoder, port_now_ms(port));
    if (!port->refusal.code)
        read_slice(idle->data);
    port_advance(port);
}

// The session has the samples even if the disk fails. With no times, a retry would double them.
static void take_sync(void *context, uint64_t tag, const struct error *error, const void *result,
                      size_t size)
{
    (void)result, (void)size;
    struct write_request *request;
    TAILQ_FOREACH(request, &((struct write_port *)context)->requests, link)
    {
        if (request->stage != WRITE_SYNCING || request->sync != tag)
            continue;
        request->stage = WRITE_DONE;
        if (error && request->latest_ns != INT64_MIN)
            request->error = *error;
    }
}

static void sync_settled(struct write_port *writes)
{
    struct write_request *request;
    bool is_due = false;
    TAILQ_FOREACH(request, &writes->requests, link)
    {
        if (request->stage == WRITE_SETTLING &&
            !influx_holds_whole(writes->port.decoder, request->latest_ns)) {
            request->stage = WRITE_SYNCING;
            request->sync = writes->syncs;
            is_due = true;
        }
    }
    if (is_due)
        port_request(&writes->port, writes->syncer, writes->syncs++, "sync");
}

// After a refusal the decoder would take lost samples for delivered, so the port starts afresh.
static bool advance(struct port *port)
{
    struct write_port *writes = (struct write_port *)port;
    if (!port->refusal.code && !port->is_deleted && !port->is_mid_message)
        sync_settled(writes);
    if (port->refusal.code || port->is_deleted) {
        port_close(port);
        return false;
    }
    for (struct write_request *each = TAILQ_FIRST(&writes->requests), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        if (each->stage == WRITE_DONE)
            finish(writes, each);
    }
    if (TAILQ_EMPTY(&writes->requests) && !port_is_waiting(port)) {
        port_drop_writer(port);
        writes->run = (struct write_run){0};
    }
    if (first_unread(writes) && !port_is_congested(port))
        uv_idle_start(writes->idle, on_idle);
    else
        uv_idle_stop(writes->idle);
    return !TAILQ_EMPTY(&writes->requests);
}

static bool start(struct port *port, struct error *error)
{
    static const struct client_callbacks callbacks = {take_sync, .wake = port_wake};
    struct write_port *writes = (struct write_port *)port;
    writes->syncer = client_open(port->service, &callbacks, writes, ACCESS_READ);
    if (!writes->syncer || !(writes->idle = malloc(sizeof *writes->idle)))
        return error_no_memory(error);
    uv_idle_init(service_loop(port->service), writes->idle);
    writes->idle->data = writes;
    // A subscription would take the name for a pattern, or wait for such a session.
    port_request(port, port->subscriber, CLIENT_NO_REPLY, "open");
    *error = port->refusal;
    return !error->code;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle);
}

static void stop(struct port *port)
{
    struct write_port *writes = (struct write_port *)port;
    static const struct error closed = {ERROR_CANCELLED,
                                        .text = "the session or its port has gone; try again"};
    refuse_all(writes, port->refusal.code ? port->refusal : closed);
    LIST_REMOVE(writes, link);
    client_close(writes->syncer);
    service_charge(port->service, &writes->charged, 0);
    if (writes->idle)
        uv_close((uv_handle_t *)writes->idle, on_closed);
    msgpack_unpacked_destroy(&writes->tree);
    writer_free(&writes->entry);
}

static const struct transport write_transport = {
    sizeof(struct write_port), .start = start, .advance = advance, .number = number, .stop = stop};

// The configuration's entry, or else one with every default.
static void write_entry(const struct config *config, const char *session, struct writer *entry)
{
    for (size_t i = 0; i < value_count(config->ports); i++) {
        const msgpack_object *map = value_at(config->ports, i);
        if (port_is_http(map) && value_is_text(value_get(map, "session"), session)) {
            writer_value(entry, NULL, map);
            return;
        }
    }
    writer_map(entry, NULL);
    writer_text(entry, "session", session);
    writer_text(entry, "listen", "http");
    writer_text(entry, "format", "influx");
    writer_end(entry);
}

static struct write_port *find(const char *session)
{
    struct write_port *writes = LIST_FIRST(&open_ports);
    while (writes && session && strcmp(writes->port.settings.session, session) != 0)
        writes = LIST_NEXT(writes, link);
    return writes;
}

static struct write_port *open_writes(struct service *service, const char *session,
                                      struct error *error)
{
    struct write_port *writes = (struct write_port *)port_new(service, &write_transport, error);
    if (!writes)
        return NULL;
    TAILQ_INIT(&writes->requests);
    LIST_INSERT_HEAD(&open_ports, writes, link);
    write_entry(service_config(service), session, &writes->entry);
    const msgpack_object *map = writer_decode(&writes->entry, &writes->tree);
    if ((map || error_no_memory(error)) && port_settings_read(&writes->port.settings, map, error) &&
        port_start(&writes->port, error))
        return writes;
    port_close(&writes->port);
    return NULL;
}

bool writes_start(struct service *service, const char *session, struct write_request *request)
{
    struct write_port *writes = find(session);
    if (!writes && !(writes = open_writes(service, session, &request->error)))
        return false;
    if (!TAILQ_EMPTY(&writes->requests))
        writes->overlaps_until_ms = port_now_ms(&writes->port) + OVERLAP_MS;
    request->writes = writes;
    TAILQ_INSERT_TAIL(&writes->requests, request, link);
    uv_idle_start(writes->idle, on_idle);
    return true;
}

void writes_cancel(struct write_request *request)
{
    struct write_port *writes = request->writes;
    if (!writes)
        return;
    TAILQ_REMOVE(&writes->requests, request, link);
    if (request->stage == WRITE_READING)
        port_close(&writes->port);
}

void writes_close(const char *session)
{
    for (struct write_port *writes; (writes = find(session));)
        port_close(&writes->port);
}
