#include "clients/c/link.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "clients/c/session_state.h"
#include "clients/c/subscription_state.h"

enum { QUEUED_NOTICE_BYTES = 256 << 20 };

static const struct wire_limits reply_limits = {.bytes = 1U << 31, .values = 1 << 25};

void link_close(struct narx *narx)
{
    if (narx->descriptor >= 0)
        close(narx->descriptor);
    narx->descriptor = -1;
    wire_input_free(&narx->input);
}

static enum link_outcome lose(struct narx *narx, const char *cause)
{
    error_record(&narx->error, ERROR_IO, NULL, "lost the connection to %s: %s", narx->address,
                 cause);
    link_close(narx);
    return LINK_FAILED;
}

static enum link_outcome fill(struct narx *narx, int timeout_ms)
{
    // Waiting in recv would wake this thread each time that the daemon reads.
    if (timeout_ms && poll(&(struct pollfd){narx->descriptor, POLLIN}, 1, timeout_ms) <= 0)
        return LINK_NOTHING;
    size_t size;
    char *room = wire_input_room(&narx->input, &size);
    if (!room)
        return lose(narx, "out of memory");
    ssize_t received = recv(narx->descriptor, room, size, MSG_DONTWAIT);
    if (received < 0 && errno == EAGAIN)
        return LINK_NOTHING;
    if (received <= 0)
        return lose(narx, received ? strerror(errno) : "the daemon closed it");
    narx->input.end += (size_t)received;
    return LINK_MESSAGE;
}

static bool is_notification(const struct wire_message *message)
{
    return value_count(&message->value) == 3;
}

static enum link_outcome route(struct narx *narx, const struct wire_message *message)
{
    const msgpack_object *value = &message->value;
    if (is_notification(message) && value_is_text(value_at(value, 1), "error")) {
        wire_read_error(value_at(value_at(value, 2), 0), &narx->error);
        link_close(narx);
        return LINK_FAILED;
    }
    if (is_notification(message))
        return LINK_MESSAGE;
    if (value_count(value) != 4)
        return lose(narx, "it does not speak MessagePack-RPC");
    else if (value_number(value_at(value, 1)) >= LINK_PUSH_ID)
        sessions_take_reply(narx, value_at(value, 1)->via.u64 & ~LINK_PUSH_ID, value_at(value, 2),
                            value_at(value, 3));
    else
        narx->reply = *value;
    return LINK_MESSAGE;
}

enum link_outcome link_receive(struct narx *narx, int timeout_ms, struct wire_message *message)
{
    while (narx->descriptor >= 0) {
        struct error error;
        enum wire_status status = wire_input_next(&narx->input, &reply_limits, message, &error);
        if (status == WIRE_REFUSED)
            return lose(narx, error.text);
        if (status == WIRE_WHOLE && is_notification(message))
            subscriptions_advance(narx, &message->value);
        if (status == WIRE_WHOLE)
            return route(narx, message);
        enum link_outcome outcome = fill(narx, timeout_ms);
        if (outcome != LINK_MESSAGE)
            return outcome;
    }
    return LINK_FAILED;
}

enum link_outcome link_serve(struct narx *narx, int timeout_ms)
{
    struct wire_message message;
    enum link_outcome outcome = link_receive(narx, timeout_ms, &message);
    if (outcome != LINK_MESSAGE || !is_notification(&message))
        return outcome;
    if (narx->notices.size < QUEUED_NOTICE_BYTES &&
        msgpack_sbuffer_write(&narx->notices, message.bytes, message.size) == 0)
        return outcome;
    error_record(&narx->error, ERROR_LIMIT, NULL, "too many notices are waiting; call narx_next");
    return LINK_FAILED;
}

bool link_send(struct narx *narx)
{
    const msgpack_sbuffer *bytes = &narx->output.buffer;
    if (narx->output.failed)
        return error_no_memory(&narx->error);
    if (narx->message_bytes && bytes->size > narx->message_bytes)
        return error_set(&narx->error, ERROR_LIMIT,
                         "the request has %zu bytes, and the daemon's limits.message_bytes is %zu",
                         bytes->size, narx->message_bytes);
    for (size_t done = 0; done < bytes->size;) {
        ssize_t sent = send(narx->descriptor, bytes->data + done, bytes->size - done,
                            MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0) {
            done += (size_t)sent;
            continue;
        }
        // After any other failure, what is left to read may say why.
        int cause = errno;
        if (cause == EAGAIN)
            poll(&(struct pollfd){narx->descriptor, POLLIN | POLLOUT}, 1, LINK_FOR_EVER);
        enum link_outcome outcome;
        while ((outcome = link_serve(narx, 0)) == LINK_MESSAGE)
            continue;
        if (outcome == LINK_NOTHING && cause != EAGAIN)
            outcome = lose(narx, strerror(cause));
        if (outcome == LINK_FAILED) {
            link_close(narx);
            return false;
        }
    }
    return true;
}

struct writer *link_begin(struct narx *narx, const char *method, const char *session)
{
    writer_clear(&narx->output);
    narx->last_id = (narx->last_id + 1) & ~LINK_PUSH_ID;
    wire_begin_request(&narx->output, narx->last_id, method);
    writer_map(&narx->output, NULL);
    if (session)
        writer_text(&narx->output, "session", session);
    return &narx->output;
}

const msgpack_object *link_call(struct narx *narx)
{
    writer_end(&narx->output);
    if (!link_send(narx))
        return NULL;
    do {
        narx->reply.type = MSGPACK_OBJECT_NIL;
        if (link_serve(narx, LINK_FOR_EVER) == LINK_FAILED)
            return NULL;
    } while (value_number(value_at(&narx->reply, 1)) != narx->last_id);
    if (value_is_type(value_at(&narx->reply, 2), MSGPACK_OBJECT_NIL))
        return value_at(&narx->reply, 3);
    wire_read_error(value_at(&narx->reply, 2), &narx->error);
    return NULL;
}
