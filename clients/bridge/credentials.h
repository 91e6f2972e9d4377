// How a bridge signs in to its server, and checks whom it talks to.
#pragma once

#include <limits.h>

#include "proto/rpc/token.h"
#include "proto/value/schema.h"

struct credentials {
    char username[TOKEN_SIZE];
    char password_file[PATH_MAX], ca_file[PATH_MAX], cert_file[PATH_MAX], key_file[PATH_MAX];
    char password[1024];
};

// Entries for the table of a struct whose member `credentials` is a struct credentials.
// clang-format off
#define CREDENTIAL_FIELDS(owner)                                                                   \
    {"username", FIELD_TEXT, FIELD_AT(owner, credentials.username), .help = "For the server"},     \
    {"password_file", FIELD_TEXT, FIELD_AT(owner, credentials.password_file),                      \
     .help = "Its first line is the password"},                                                    \
    {"ca_file", FIELD_TEXT, FIELD_AT(owner, credentials.ca_file),                                  \
     .help = "The authority that signed the server's certificate"},                                \
    {"cert_file", FIELD_TEXT, FIELD_AT(owner, credentials.cert_file),                              \
     .help = "This program's own certificate"},                                                    \
    {"key_file", FIELD_TEXT, FIELD_AT(owner, credentials.key_file),                                \
     .help = "That certificate's key"}
// clang-format on

// Reads the password and checks the other files, after `map` has filled the settings. `tls_needs`
// is NULL if TLS is on, and otherwise what would turn it on, as in "an mqtts:// broker".
bool credentials_load(struct credentials *credentials, const msgpack_object *map,
                      const char *tls_needs, struct error *error);

// If `path` is empty and systemd has passed a credential of this name, fills in its path.
void credential_find(const char *name, char path[PATH_MAX]);
