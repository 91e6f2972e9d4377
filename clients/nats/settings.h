// A member's configuration file.
#pragma once

#include "clients/bridge/credentials.h"
#include "proto/rpc/address.h"

enum { SERVER_LIMIT = 16, LABEL_SIZE = 65 };

struct member_settings {
    const msgpack_object *server_list;
    char cluster[LABEL_SIZE], member[LABEL_SIZE], socket[PATH_MAX], creds_file[PATH_MAX];
    struct credentials credentials;
    size_t replicas, stream_bytes;
    double lease_s;

    // Worked out from those.
    char servers[SERVER_LIMIT][ADDRESS_TEXT_SIZE];
    size_t server_count;
    bool tls;
};

bool member_settings_load(struct member_settings *settings, const char *path, struct error *error);
