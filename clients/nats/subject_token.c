#include "clients/nats/subject_token.h"

#include <string.h>

#include "proto/base/utf8.h"
#include "proto/rpc/wire.h"

#define RESERVED ".*>/+#$?[\\\""

bool subject_token_check(const char *name, const char *what, struct error *error)
{
    size_t length = strlen(name);
    bool plain = length && length < WIRE_NAME_SIZE && is_utf8(name, length);
    for (const char *at = name; plain && *at; at++)
        plain = (unsigned char)*at > ' ' && *at != 0x7f && !strchr(RESERVED, *at);
    return plain || error_set(error, ERROR_INVALID,
                              "%s goes into NATS subjects, so it must be 1 to %d bytes of text "
                              "with no blank and none of %s",
                              what, WIRE_NAME_SIZE - 1, RESERVED);
}
