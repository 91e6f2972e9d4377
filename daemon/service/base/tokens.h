// The two tokens, and where they come from.
#pragma once

#include "daemon/service/base/config.h"

enum { TOKEN_WRITE, TOKEN_READ, TOKEN_KINDS };

struct tokens {
    char of[TOKEN_KINDS][TOKEN_SIZE];
};

// Reads each token from its configured file, a systemd credential or the state directory, where a
// missing one is made. With none of these, `tokens` keeps the one that it has, or gets a new one.
bool tokens_load(const struct config *config, struct tokens *tokens, struct error *error);
