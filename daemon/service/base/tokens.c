#include "daemon/service/base/tokens.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const file_names[TOKEN_KINDS] = {"token", "read-token"};

// Under another name first, so that a crash or a full disk leaves no half-written token.
static bool make_file(const char *path, struct error *error)
{
    char token[TOKEN_MADE_SIZE], partial[PATH_MAX + 32];
    if (!token_make(token, error))
        return false;
    snprintf(partial, sizeof partial, "%s.partial", path);
    int file = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool made = (file >= 0 && dprintf(file, "%s\n", token) > 0 && fsync(file) == 0 &&
                 rename(partial, path) == 0) ||
                error_set(error, ERROR_STORAGE, "cannot write %s: %s", path, strerror(errno));
    if (file >= 0)
        close(file);
    return made;
}

static bool load(const char *file, const char *state, const char *name, char token[TOKEN_SIZE],
                 struct error *error)
{
    const char *credentials = getenv("CREDENTIALS_DIRECTORY");
    char path[PATH_MAX + 16];
    if (*file)
        return token_read(file, token, error);
    snprintf(path, sizeof path, "%s/%s", credentials ? credentials : "", name);
    if (credentials && access(path, F_OK) == 0)
        return token_read(path, token, error);
    if (!*state)
        return *token || token_make(token, error);
    snprintf(path, sizeof path, "%s/%s", state, name);
    return (access(path, F_OK) == 0 || make_file(path, error)) && token_read(path, token, error);
}

bool tokens_load(const struct config *config, struct tokens *tokens, struct error *error)
{
    const char *const files[TOKEN_KINDS] = {config->token_file, config->read_token_file};
    for (size_t i = 0; i < TOKEN_KINDS; i++)
        if (!load(files[i], config->state, file_names[i], tokens->of[i], error))
            return false;
    return strcmp(tokens->of[TOKEN_WRITE], tokens->of[TOKEN_READ]) != 0 ||
           error_set(error, ERROR_INVALID, "the read-only and read-write tokens must differ");
}
