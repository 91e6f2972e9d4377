#include "clients/bridge/credentials.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void credential_find(const char *name, char path[PATH_MAX])
{
    const char *folder = getenv("CREDENTIALS_DIRECTORY");
    if (*path || !folder)
        return;
    snprintf(path, PATH_MAX, "%s/%s", folder, name);
    if (access(path, F_OK))
        *path = '\0';
}

static bool read_password(struct credentials *credentials, const msgpack_object *where,
                          struct error *error)
{
    const char *path = credentials->password_file;
    if (!*credentials->username)
        return error_at(error, where, "a password needs a username");
    FILE *file = fopen(path, "re");
    if (!file)
        return error_at(error, where, "cannot read %s: %s", path, strerror(errno));
    bool read = fgets(credentials->password, sizeof credentials->password, file);
    fclose(file);
    credentials->password[strcspn(credentials->password, "\r\n")] = '\0';
    return read || error_at(error, where, "%s is empty", path);
}

bool credentials_load(struct credentials *credentials, const msgpack_object *map,
                      const char *tls_needs, struct error *error)
{
    if (*credentials->username)
        credential_find("password", credentials->password_file);
    if (*credentials->cert_file)
        credential_find("key", credentials->key_file);
    if (*credentials->password_file &&
        !read_password(credentials, value_get(map, "password_file"), error))
        return false;
    const char *const keys[] = {"ca_file", "cert_file", "key_file"};
    const char *const paths[] = {credentials->ca_file, credentials->cert_file,
                                 credentials->key_file};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        if (*paths[i] && tls_needs)
            return error_at(error, value_get(map, keys[i]), "%s needs %s", keys[i], tls_needs);
        if (*paths[i] && access(paths[i], R_OK))
            return error_at(error, value_get(map, keys[i]), "cannot read %s: %s", paths[i],
                            strerror(errno));
    }
    return !*credentials->cert_file == !*credentials->key_file ||
           error_at(error, map, "cert_file and key_file go together");
}
