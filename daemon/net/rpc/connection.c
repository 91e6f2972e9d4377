#include "daemon/net/rpc/connection.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/service/base/counter.h"

enum {
    NO_TOKEN_BYTES = 4096, // a message, before a token
    MOST_VALUES = 1 << 21,
    REPLY_BYTES = MEBIBYTE, // unread, beyond the feeds' share
    KEPT_BYTES = 256 << 10,
    MOST_LINGERING = 64,
    WORTH_A_WRITE_NS = 15000,
};

GAUGE(connections, "RPC connections that are open")
COUNTER(refused_messages, "Messages past a limit of size, values or nesting")
COUNTER(malformed_messages, "Messages that were not MessagePack-RPC")

static uint64_t now_ms(const struct connection *connection)
{
    return uv_now(connection->socket.handle.loop);
}

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    wire_input_free(&connection->input);
    writer_free(&connection->output);
    msgpack_sbuffer_destroy(&connection->sending);
    free(connection);
}

static void leave_service(struct connection *connection)
{
    if (!connection->client)
        return;
    client_close(connection->client);
    connection->client = NULL;
    connections_counter.value = --connection->all->count;
}

void connection_close(struct connection *connection)
{
    if (connection->phase == PHASE_CLOSED)
        return;
    connection->phase = PHASE_CLOSED;
    leave_service(connection);
    service_charge(connection->service, &connection->charged, 0);
    LIST_REMOVE(connection, link);
    connection->all->sockets--;
    if (connection->is_parent)
        uv_stop(connection->socket.handle.loop);
    uv_close(&connection->socket.handle, on_closed);
}

static size_t backlog(const struct connection *connection)
{
    return connection->output.buffer.size + connection->sending.size + connection->large_bytes;
}

static void charge(struct connection *connection)
{
    service_charge(connection->service, &connection->charged,
                   connection->input.capacity + connection->output.buffer.alloc +
                       connection->sending.alloc + connection->large_bytes);
}

static void shrink(msgpack_sbuffer *buffer)
{
    buffer->size = 0;
    if (buffer->alloc > KEPT_BYTES)
        free(msgpack_sbuffer_release(buffer));
}

static void wake(void *context);

static void after_write(struct connection *connection, int status)
{
    if (status < 0 || connection->phase == PHASE_CLOSED) {
        connection_close(connection);
        return;
    }
    charge(connection);
    if (connection->client)
        client_has_room(connection->client);
    wake(connection);
}

static void on_written(uv_write_t *write, int status)
{
    struct connection *connection = write->handle->data;
    shrink(&connection->sending);
    after_write(connection, status);
}

void connection_send(struct connection *connection)
{
    msgpack_sbuffer *output = &connection->output.buffer;
    if (connection->output.failed)
        connection_close(connection);
    if (!output->size || connection->sending.size || connection->phase == PHASE_CLOSED)
        return;
    uv_buf_t bytes = {output->data, output->size};
    int sent = uv_try_write(&connection->socket.stream, &bytes, 1);
    if (sent > 0 && (size_t)sent == bytes.len) {
        shrink(output);
        if (connection->client)
            client_has_room(connection->client);
    } else {
        bytes = (uv_buf_t){bytes.base + MAX(sent, 0), bytes.len - MAX(sent, 0)};
        msgpack_sbuffer spare = connection->sending;
        connection->sending = *output;
        *output = spare;
        if ((sent < 0 && sent != UV_EAGAIN) ||
            uv_write(&connection->write, &connection->socket.stream, &bytes, 1, on_written)) {
            connection_close(connection);
            return;
        }
    }
    charge(connection);
}

static void on_reply(void *context, uint64_t tag, const struct error *error, const void *result,
                     size_t size)
{
    struct writer *output = &((struct connection *)context)->output;
    size_t capacity = output->buffer.alloc;
    if (tag == CLIENT_NO_REPLY) {
        wire_begin_notification(output, "error");
        wire_write_error(output, NULL, error);
    } else {
        wire_begin_reply(output, (uint32_t)tag, error);
        if (!error)
            writer_encoded(output, NULL, result, size);
    }
    if (output->buffer.alloc != capacity)
        charge(context);
}

struct large_write {
    uv_write_t write;
    msgpack_sbuffer before, result;
};

static void on_large_written(uv_write_t *write, int status)
{
    struct large_write *large = (struct large_write *)write;
    struct connection *connection = write->handle->data;
    connection->large_bytes -= large->before.size + large->result.size;
    if (connection->phase != PHASE_CLOSED) // or else the service may be gone
        service_discard(connection->service, &large->result);
    msgpack_sbuffer_destroy(&large->result);
    msgpack_sbuffer_destroy(&large->before);
    free(large);
    after_write(connection, status);
}

static void on_large_reply(void *context, uint64_t tag, msgpack_sbuffer *result)
{
    struct connection *connection = context;
    struct writer *output = &connection->output;
    struct large_write *large = malloc(sizeof *large);
    wire_begin_reply(output, (uint32_t)tag, NULL);
    uv_buf_t parts[] = {{output->buffer.data, output->buffer.size}, {result->data, result->size}};
    if (!large || output->failed ||
        uv_write(&large->write, &connection->socket.stream, parts, 2, on_large_written)) {
        free(large);
        output->failed = true;
        return;
    }
    large->before = output->buffer;
    large->result = *result;
    connection->large_bytes += output->buffer.size + result->size;
    output->buffer = *result = (msgpack_sbuffer){0};
    charge(connection);
}

static void on_notice(void *context, const struct notice *notice)
{
    struct connection *connection = context;
    wire_begin_notification(&connection->output, notice_names[notice->kind]);
    notice_write(notice, NULL, &connection->output);
    charge(connection);
}

// When memory runs short, only clients that keep up are served.
static size_t feed_limit(const struct connection *connection)
{
    return MIN(service_config(connection->service)->limits.feed_bytes,
               MAX(service_spare_memory(connection->service), KEPT_BYTES));
}

static size_t room(void *context)
{
    const struct connection *connection = context;
    size_t limit = feed_limit(connection);
    return limit - MIN(backlog(connection), limit);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer);
static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer);

static void set_reading(struct connection *connection, bool is_reading)
{
    if (is_reading == connection->is_reading || connection->phase == PHASE_CLOSED)
        return;
    connection->is_reading = is_reading;
    connection->partial_since_ms = 0;
    if (is_reading)
        uv_read_start(&connection->socket.stream, on_allocate, on_read);
    else
        uv_read_stop(&connection->socket.stream);
}

// Closing with input unread would reset the connection, and the reason could be lost.
void connection_refuse(struct connection *connection, const struct error *error)
{
    log_debug("closing a connection: %s", error->text);
    leave_service(connection);
    on_reply(connection, CLIENT_NO_REPLY, error, NULL, 0);
    wire_input_free(&connection->input);
    connection->phase = PHASE_REFUSED;
    connection->heard_ms = now_ms(connection);
    set_reading(connection, true);
    wake(connection);
    if (connection->all->sockets > connection->all->count + MOST_LINGERING)
        connection_close(connection);
}

static void refuse_message(struct connection *connection, uint64_t tag, const char *text)
{
    struct error error;
    error_record(&error, ERROR_MALFORMED, NULL, "%s", text);
    malformed_messages_counter.value++;
    // Text such as an HTTP request decodes as a stream of numbers, and would draw an error each.
    if (tag == CLIENT_NO_REPLY)
        connection_refuse(connection, &error);
    else
        on_reply(connection, tag, &error, NULL, 0);
}

static bool is_small_number(const msgpack_object *value, uint64_t most)
{
    return value->type == MSGPACK_OBJECT_POSITIVE_INTEGER && value->via.u64 <= most;
}

static void handle(struct connection *connection, const struct wire_message *message)
{
    size_t count = value_count(&message->value);
    const msgpack_object *parts = message->value.via.array.ptr;
    bool is_request = count == 4 && is_small_number(&parts[0], WIRE_REQUEST) &&
                      is_small_number(&parts[1], UINT32_MAX);
    uint64_t tag = is_request ? parts[1].via.u64 : CLIENT_NO_REPLY;
    if (!is_request && (count != 3 || value_number(&parts[0]) != WIRE_NOTIFICATION)) {
        refuse_message(connection, tag,
                       "a message must be [0, id, method, [params]] or [2, method, [params]]");
        return;
    }
    const msgpack_object *method = &parts[count - 2], *list = &parts[count - 1];
    const msgpack_object *parameters = value_at(list, 0);
    if (method->type != MSGPACK_OBJECT_STR || list->type != MSGPACK_OBJECT_ARRAY ||
        list->via.array.size > 1 || (parameters && parameters->type != MSGPACK_OBJECT_MAP))
        refuse_message(connection, tag, "the method must be text, and params a list of one map");
    else if (message->bad_text)
        refuse_message(connection, tag, "text must be UTF-8; send bytes as a bin");
    else
        client_request(connection->client, tag, method->via.str.ptr, method->via.str.size,
                       parameters);
}

static void note_message(struct connection *connection)
{
    connection->partial_since_ms = 0;
    connection->heard_ms = now_ms(connection);
}

// If the first half of a read took long, its replies go at once, so that the client can send more
// while the second is served. Returns whether it did anything.
static bool handle_pushes(struct connection *connection, const struct wire_limits *limits)
{
    struct wire_input *input = &connection->input;
    size_t held = input->end - input->start;
    size_t offered = MIN(held - MIN(held, connection->second_half), limits->bytes);
    size_t size =
        offered ? client_push_messages(connection->client, input->data + input->start, offered) : 0;
    if (size) {
        wire_input_skip(input, size);
        note_message(connection);
        return true;
    }
    if (!connection->second_half)
        return false;
    connection->second_half = 0;
    if (uv_hrtime() - connection->read_ns > WORTH_A_WRITE_NS)
        connection_send(connection);
    return true;
}

// Whether it has left too much unread to be given more replies.
static bool is_backed_up(const struct connection *connection, bool has_no_token)
{
    size_t unread = backlog(connection);
    if (has_no_token)
        return unread > NO_TOKEN_BYTES;
    return unread > REPLY_BYTES && unread - REPLY_BYTES > feed_limit(connection);
}

// Returns whether to read more.
static bool handle_input(struct connection *connection)
{
    while (connection->phase == PHASE_SERVING) {
        const struct config *config = service_config(connection->service);
        bool has_no_token = client_access(connection->client) == ACCESS_NONE;
        struct wire_limits limits = {has_no_token ? NO_TOKEN_BYTES : config->limits.message_bytes,
                                     MOST_VALUES};
        if (is_backed_up(connection, has_no_token)) {
            connection_send(connection);
            if (!connection->client || is_backed_up(connection, has_no_token))
                return false;
        }
        if (client_is_congested(connection->client))
            return false;
        if (handle_pushes(connection, &limits))
            continue;
        struct wire_message message;
        struct error error;
        enum wire_status status = wire_input_next(&connection->input, &limits, &message, &error);
        size_t held = connection->input.end - connection->input.start;
        if (status == WIRE_WHOLE) {
            note_message(connection);
            handle(connection, &message);
        } else if (status == WIRE_PARTIAL &&
                   (held < MEBIBYTE || service_has_memory(connection->service, held / 2, &error))) {
            if (held && !connection->partial_since_ms)
                connection->partial_since_ms = now_ms(connection);
            return true;
        } else {
            refused_messages_counter.value += error.code == ERROR_LIMIT;
            malformed_messages_counter.value += error.code == ERROR_MALFORMED;
            if (has_no_token && error.code == ERROR_LIMIT)
                error_prepend(&error, "until hello has presented a token");
            connection_refuse(connection, &error);
        }
    }
    return connection->phase == PHASE_REFUSED;
}

static void wake(void *context)
{
    struct connection *connection = context;
    bool wants_input = handle_input(connection);
    connection_send(connection);
    set_reading(connection, wants_input);
    if (connection->phase == PHASE_FINISHING && !backlog(connection) &&
        !client_is_waiting(connection->client))
        connection_close(connection);
    else if (connection->phase == PHASE_REFUSED && !backlog(connection))
        uv_shutdown(&connection->shutdown, &connection->socket.stream, NULL);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct connection *connection = handle->data;
    buffer->len = 0;
    buffer->base = wire_input_room(&connection->input, &buffer->len);
    charge(connection);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    (void)buffer;
    struct connection *connection = stream->data;
    if (size == UV_EOF && connection->phase == PHASE_SERVING && !connection->is_parent) {
        connection->phase = PHASE_FINISHING;
        wake(connection);
    } else if (size < 0) {
        connection_close(connection);
    } else if (size > 0 && connection->phase == PHASE_SERVING) {
        connection->input.end += (size_t)size;
        connection->second_half = (size_t)size / 2;
        connection->read_ns = uv_hrtime();
        wake(connection);
    }
}

struct connection *connection_new(struct connections *connections, struct service *service,
                                  uv_handle_type type)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return NULL;
    if (type == UV_TCP)
        uv_tcp_init(service_loop(service), &connection->socket.tcp);
    else
        uv_pipe_init(service_loop(service), &connection->socket.pipe, 0);
    connection->socket.handle.data = connection;
    connection->all = connections;
    connection->service = service;
    connection->opened_ms = connection->heard_ms = now_ms(connection);
    LIST_INSERT_HEAD(&connections->list, connection, link);
    connections->sockets++;
    return connection;
}

// The end of its input says only that it has no more to ask.
static bool has_left(void *context)
{
    const struct connection *connection = context;
    struct pollfd socket = {-1};
    uv_fileno(&connection->socket.handle, &socket.fd);
    return poll(&socket, 1, 0) > 0;
}

bool connection_serve(struct connection *connection, struct error *error)
{
    static const struct client_callbacks callbacks = {on_reply, on_notice,      room,
                                                      wake,     on_large_reply, has_left};
    connection->client =
        client_open(connection->service, &callbacks, connection,
                    connection->socket.handle.type == UV_TCP ? ACCESS_NONE : ACCESS_LOCAL);
    if (!connection->client)
        return error_no_memory(error);
    connections_counter.value = ++connection->all->count;
    set_reading(connection, true);
    return true;
}
