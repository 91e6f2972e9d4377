// The session that a command asks about: a live one, or one opened for the purpose.
#pragma once

#include "clients/cli/output/print.h"
#include "clients/cli/session/connection.h"

// Zeroed, it is closed. Call subject_close whatever the outcome of opening it.
struct subject {
    struct client *client;
    struct phrase name;
    bool temporary;
    const char *const *channels; // inputs, then outputs
    size_t count;
};

// `operand` names a session, or a model if it is a file that ends in .json.
bool subject_open(struct subject *subject, struct client *client, const char *operand,
                  struct error *error);
// A session of these settings, in a private daemon unless --connect names one.
bool subject_open_temporary(struct subject *subject, struct client *client,
                            const struct writer *settings, struct error *error);
// Returns `done`, unless closing fails.
bool subject_close(struct subject *subject, bool done, struct error *error);

typedef bool subject_action(const struct subject *subject, const struct arguments *arguments,
                            struct error *error);
// Opens the one that the first operand names, acts on it, and closes it.
bool subject_run(struct client *client, const struct arguments *arguments, subject_action *action,
                 struct error *error);

// Begins a request about it, with the point that --at gives, if any.
bool subject_begin_at(const struct subject *subject, struct error *error);
