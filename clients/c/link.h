// Inside libnarx: the handle, and moving messages over its socket.
//
// A function that fails because the connection broke leaves `descriptor` at -1. Only link_recover
// makes it again.
#pragma once

#include <sys/types.h>

#include "clients/c/narx_value.h"
#include "proto/rpc/address.h"
#include "proto/rpc/token.h"
#include "proto/rpc/wire.h"

// A push's id is its session's number with this bit set.
#define LINK_PUSH_ID 0x80000000U

struct narx {
    int descriptor, reconnect_ms;
    pid_t child;
    char address[ADDRESS_TEXT_SIZE], token[TOKEN_SIZE], producer[TOKEN_MADE_SIZE];
    bool has_store;
    size_t message_bytes;
    uint32_t last_id;
    struct writer output;
    struct wire_input input;
    struct error error;
    msgpack_sbuffer rows; // an aligned copy of the latest packed rows
    char *json;
    struct narx_session *sessions;
    struct subscription *subscriptions;
    msgpack_sbuffer notices; // those that came during other calls
    size_t notices_read;
    msgpack_unpacked queued_notice;
    msgpack_object reply, notice;
    char notice_session[WIRE_NAME_SIZE];
};

void link_close(struct narx *narx);
// Sends `output`, and meanwhile handles what arrives.
bool link_send(struct narx *narx);

enum link_outcome { LINK_FAILED, LINK_NOTHING, LINK_MESSAGE };
enum { LINK_FOR_EVER = -1 };

// Waits for one message. A notification is left for the caller, and so is the reply to a request.
enum link_outcome link_receive(struct narx *narx, int timeout_ms, struct wire_message *message);
// The same, with notifications queued.
enum link_outcome link_serve(struct narx *narx, int timeout_ms);

// Starts a request with its map open, and `session` in it unless that is NULL.
struct writer *link_begin(struct narx *narx, const char *method, const char *session);
// Ends it and waits for the reply.
const msgpack_object *link_call(struct narx *narx);

// Copies packed rows to where they are aligned. Returns NULL without memory.
const double *link_rows(struct narx *narx, const msgpack_object *packed);
const char *link_json(struct narx *narx, const msgpack_object *value);

// True if the connection had broken and is now restored, so that the caller should try again.
bool link_recover(struct narx *narx);

void sessions_take_reply(struct narx *narx, uint32_t number, const msgpack_object *error,
                         const msgpack_object *result);
void sessions_take_results(struct narx *narx, const msgpack_object *name,
                           const msgpack_object *reply);
bool sessions_resume(struct narx *narx);
void sessions_free(struct narx *narx);

// Keeps track of where each feed must resume.
void subscriptions_note(struct narx *narx, const msgpack_object *notification);
bool subscriptions_resume(struct narx *narx);
void subscriptions_free(struct narx *narx);
