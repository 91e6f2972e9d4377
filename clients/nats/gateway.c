#include "clients/nats/gateway.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/nats/request.h"
#include "proto/base/directory.h"
#include "proto/rpc/wire.h"

enum { CLIENT_LIMIT = 256, METHOD_SIZE = 32, PROBE_MS = 1000, PAUSE_MS = 100 };

struct client {
    struct gateway *gateway; // NULL while the place is free
    int descriptor;
    pthread_t thread;
    atomic_bool has_left;
};

struct gateway {
    struct bus *bus;
    struct roster *roster;
    int listener;
    pthread_t thread;
    struct client clients[CLIENT_LIMIT];
};

static bool send_all(int descriptor, const struct writer *message)
{
    for (size_t done = 0; !message->failed && done < message->buffer.size;) {
        ssize_t sent = write(descriptor, message->buffer.data + done, message->buffer.size - done);
        if (sent < 0 && errno != EINTR)
            return false;
        done += sent > 0 ? (size_t)sent : 0;
    }
    return !message->failed;
}

static void refuse(int descriptor, const struct error *error)
{
    struct writer message = {0};
    wire_begin_notification(&message, "error");
    wire_write_error(&message, NULL, error);
    send_all(descriptor, &message);
    writer_free(&message);
}

static bool answer(const struct client *client, const struct wire_message *message,
                   struct error *error)
{
    const msgpack_object *call = &message->value, *id = value_at(call, 1),
                         *name = value_at(call, 2);
    const msgpack_object *parameters = value_at(value_at(call, 3), 0);
    if (message->bad_text || value_number(value_at(call, 0)) != WIRE_REQUEST ||
        !value_is_type(id, MSGPACK_OBJECT_POSITIVE_INTEGER) ||
        !value_is_type(name, MSGPACK_OBJECT_STR) ||
        (parameters && parameters->type != MSGPACK_OBJECT_MAP))
        return error_set(error, ERROR_MALFORMED,
                         "expected a request: [0, id, method, [map]], in UTF-8");
    char method[METHOD_SIZE];
    snprintf(method, sizeof method, "%.*s", VALUE_TEXT(name));
    struct writer result = {0}, reply = {0};
    struct error refusal;
    writer_map(&result, NULL);
    bool answered = request_answer(client->gateway->bus, client->gateway->roster, method,
                                   parameters, &result, &refusal);
    writer_end(&result);
    answered = answered && (!result.failed || error_no_memory(&refusal));
    wire_begin_reply(&reply, (uint32_t)id->via.u64, answered ? NULL : &refusal);
    if (answered)
        writer_encoded(&reply, NULL, result.buffer.data, result.buffer.size);
    bool sent = send_all(client->descriptor, &reply);
    writer_free(&result);
    writer_free(&reply);
    return sent;
}

static bool receive(int descriptor, struct wire_input *input)
{
    size_t size;
    char *room = wire_input_room(input, &size);
    ssize_t received = room ? read(descriptor, room, size) : 0;
    input->end += received > 0 ? (size_t)received : 0;
    return received > 0 || (received < 0 && errno == EINTR);
}

static void *serve(void *context)
{
    static const struct wire_limits limits = {REQUEST_BYTES, 1 << 20};
    struct client *client = context;
    struct wire_input input = {0};
    struct wire_message message;
    struct error error = {0};
    for (bool is_open = true; is_open;) {
        enum wire_status status = wire_input_next(&input, &limits, &message, &error);
        is_open = status == WIRE_WHOLE
                      ? answer(client, &message, &error)
                      : status == WIRE_PARTIAL && receive(client->descriptor, &input);
    }
    if (error.code)
        refuse(client->descriptor, &error);
    shutdown(client->descriptor, SHUT_RDWR);
    wire_input_free(&input);
    nats_ReleaseThreadMemory();
    client->has_left = true;
    return NULL;
}

static void close_client(struct client *client)
{
    shutdown(client->descriptor, SHUT_RDWR);
    pthread_join(client->thread, NULL);
    close(client->descriptor);
    *client = (struct client){0};
}

static void admit(struct gateway *gateway, int descriptor)
{
    struct client *place = NULL;
    for (struct client *each = gateway->clients; each < gateway->clients + CLIENT_LIMIT; each++) {
        if (each->has_left)
            close_client(each);
        place = each->gateway ? place : each;
    }
    if (place) {
        *place = (struct client){gateway, descriptor};
        if (!pthread_create(&place->thread, NULL, serve, place))
            return;
        place->gateway = NULL;
    }
    refuse(descriptor, &(struct error){ERROR_LIMIT, .text = "this member has too many clients"});
    close(descriptor);
}

// It ends when the listener is shut down.
static void *accept_clients(void *context)
{
    struct gateway *gateway = context;
    for (;;) {
        int descriptor = accept4(gateway->listener, NULL, NULL, SOCK_CLOEXEC);
        if (descriptor >= 0)
            admit(gateway, descriptor);
        else if (errno == EINVAL)
            return NULL;
        else
            nats_Sleep(PAUSE_MS);
    }
}

static bool listen_on(struct gateway *gateway, const char *path, struct error *error)
{
    struct address address;
    struct stat left;
    if (!address_from_path(path, &address, error) || !make_parent(path, error))
        return false;
    int other = address_connect(&address, PROBE_MS);
    if (other >= 0) {
        close(other);
        return error_set(error, ERROR_INVALID, "%s is in use; give this member another socket",
                         path);
    }
    if (!lstat(path, &left) && S_ISSOCK(left.st_mode))
        unlink(path);
    gateway->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (gateway->listener < 0 ||
        bind(gateway->listener, (struct sockaddr *)&address.socket, address.size) ||
        chmod(path, 0660) || listen(gateway->listener, SOMAXCONN) ||
        (errno = pthread_create(&gateway->thread, NULL, accept_clients, gateway)))
        return error_set(error, ERROR_IO, "cannot listen on %s: %s", path, strerror(errno));
    return true;
}

struct gateway *gateway_start(struct bus *bus, struct roster *roster, struct error *error)
{
    struct gateway *gateway = malloc(sizeof *gateway);
    if (!gateway) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    *gateway = (struct gateway){bus, roster, -1};
    if (listen_on(gateway, bus->settings->socket, error))
        return gateway;
    if (gateway->listener >= 0)
        close(gateway->listener);
    free(gateway);
    return NULL;
}

void gateway_stop(struct gateway *gateway)
{
    unlink(gateway->bus->settings->socket);
    shutdown(gateway->listener, SHUT_RDWR);
    pthread_join(gateway->thread, NULL);
    close(gateway->listener);
    for (size_t i = 0; i < CLIENT_LIMIT; i++)
        if (gateway->clients[i].gateway)
            close_client(&gateway->clients[i]);
    free(gateway);
}
