#include "clients/nats/settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "clients/nats/subject_token.h"
#include "proto/value/yaml.h"

#define AT(member) FIELD_AT(struct member_settings, member)

static const struct field fields[] = {
    {"servers", FIELD_VALUE, AT(server_list), .required = true,
     .help = "A list of nats://HOST:PORT, or of tls://HOST:PORT"},
    {"cluster", FIELD_TEXT, AT(cluster), .initial_text = "narxd",
     .help = "The first word of every subject and stream"},
    {"member", FIELD_TEXT, AT(member), .help = "This member's name, for people"},
    {"socket", FIELD_TEXT, AT(socket), .help = "The Unix socket for narxctl"},
    CREDENTIAL_FIELDS(struct member_settings),
    {"creds_file", FIELD_TEXT, AT(creds_file), .help = "A NATS user's JWT and seed"},
    {"replicas", FIELD_INTEGER, AT(replicas), .min = 1, .max = 5, .initial = 3,
     .help = "How many servers hold each stream"},
    {"stream_bytes", FIELD_INTEGER, AT(stream_bytes), .min = 0x1p20, .max = 0x1p50,
     .initial = 0x1p28, .unit = "bytes", .help = "Each shard's room for samples, and for results"},
    {"lease_s", FIELD_NUMBER, AT(lease_s), .min = 0.2, .max = 3600, .initial = 4, .unit = "s",
     .help = "How long a member may go unheard before others take its sessions"},
    {0},
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool read_servers(struct member_settings *settings, struct error *error)
{
    static const struct field server = {.type = FIELD_TEXT, .size = ADDRESS_TEXT_SIZE};
    const msgpack_object *list = settings->server_list;
    settings->server_count = MAX(value_count(list), 1);
    if (settings->server_count > SERVER_LIMIT)
        return error_at(error, list, "servers may list up to %d", SERVER_LIMIT);
    for (size_t i = 0; i < settings->server_count; i++) {
        const msgpack_object *value = value_count(list) ? value_at(list, i) : list;
        char *url = settings->servers[i];
        if (!schema_read_value(&server, value, url, "a server", error))
            return false;
        bool tls = starts_with(url, "tls://");
        if ((!tls && !starts_with(url, "nats://")) || strpbrk(url, "@, "))
            return error_at(error, value,
                            "a server must be nats://HOST:PORT, or tls://HOST:PORT for TLS");
        if (i && tls != settings->tls)
            return error_at(error, value, "either every server is tls://, or none");
        settings->tls = tls;
    }
    return true;
}

static bool read_secrets(struct member_settings *settings, const msgpack_object *map,
                         struct error *error)
{
    credential_find("creds", settings->creds_file);
    if (*settings->creds_file && access(settings->creds_file, R_OK))
        return error_at(error, value_get(map, "creds_file"), "cannot read %s: %s",
                        settings->creds_file, strerror(errno));
    return credentials_load(&settings->credentials, map, settings->tls ? NULL : "tls:// servers",
                            error);
}

// systemd's runtime directory, or else beside the daemon's socket.
static void choose_socket(char path[PATH_MAX])
{
    const char *given = getenv("RUNTIME_DIRECTORY");
    char daemons[PATH_MAX];
    *strrchr(address_default_socket(ADDRESS_USER, daemons), '/') = '\0';
    snprintf(path, PATH_MAX, "%.4000s/nats.sock", given && *given ? given : daemons);
}

static bool read_map(struct member_settings *settings, const msgpack_object *map,
                     struct error *error)
{
    if (!schema_read(fields, map, settings, "", error) || !read_servers(settings, error) ||
        !read_secrets(settings, map, error))
        return false;
    bool is_named = subject_token_check(settings->cluster, "cluster", error);
    if (is_named && address_from_path(settings->socket, &(struct address){0}, error))
        return true;
    error->where = value_get(map, is_named ? "socket" : "cluster");
    return false;
}

bool member_settings_load(struct member_settings *settings, const char *path, struct error *error)
{
    struct yaml *file = yaml_from_file(path, error);
    if (!file)
        return false;
    schema_defaults(fields, settings);
    gethostname(settings->member, sizeof settings->member - 1);
    choose_socket(settings->socket);
    bool read = read_map(settings, yaml_root(file), error) || yaml_locate(file, error);
    settings->server_list = NULL;
    yaml_free(file);
    return read;
}
