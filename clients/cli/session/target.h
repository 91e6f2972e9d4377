// The session that a command asks about: a live one, or one opened for the purpose.
#pragma once

#include "clients/cli/output/print.h"
#include "clients/cli/session/connection.h"

// Zeroed, it is closed. Call target_close whatever the outcome of opening it.
struct target_session {
    struct connection *connection;
    struct phrase name;
    bool temporary;
    const char *const *channels; // inputs, then outputs
    size_t count;
};

// `operand` names a session, or a model if it is a file that ends in .json.
bool target_open(struct target_session *target, struct connection *connection, const char *operand,
                 struct error *error);
// A session of these settings, in a private daemon unless --connect names one.
bool target_open_temporary(struct target_session *target, struct connection *connection,
                           const struct writer *settings, struct error *error);
// Returns `done`, unless closing fails.
bool target_close(struct target_session *target, bool done, struct error *error);

typedef bool target_action(const struct target_session *target, const struct arguments *arguments,
                           struct error *error);
// Opens the one that the first operand names, acts on it, and closes it.
bool target_run(struct connection *connection, const struct arguments *arguments,
                target_action *action, struct error *error);

// Begins a request about it, with the point that --at gives, if any.
bool target_begin_at(const struct target_session *target, struct error *error);
