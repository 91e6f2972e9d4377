#include "proto/rpc/token.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool token_make(char token[TOKEN_MADE_SIZE], struct error *error)
{
    uint64_t bits[2];
    if (getentropy(bits, sizeof bits))
        return error_set(error, ERROR_IO, "cannot get random numbers: %s", strerror(errno));
    snprintf(token, TOKEN_MADE_SIZE, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return true;
}

bool token_read(const char *path, char token[TOKEN_SIZE], struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, ERROR_IO, "cannot read the token in %s: %s", path, strerror(errno));
    memset(token, 0, TOKEN_SIZE);
    char more;
    bool read = fscanf(file, " %256[!-~] %c", token, &more) == 1;
    fclose(file);
    return (read && strlen(token) >= TOKEN_SHORTEST) ||
           error_set(error, ERROR_INVALID, "%s must hold one word of %d to %d ASCII characters",
                     path, TOKEN_SHORTEST, TOKEN_SIZE - 1);
}

bool token_matches(const char token[TOKEN_SIZE], const char *offered, size_t length)
{
    if (length < TOKEN_SHORTEST || length >= TOKEN_SIZE || memchr(offered, 0, length))
        return false;
    volatile unsigned char difference = token[length];
    for (size_t i = 0; i < length; i++)
        difference |= token[i] ^ offered[i];
    return difference == 0;
}
