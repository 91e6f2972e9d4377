#include "daemon/configure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/net/http/settings.h"
#include "proto/base/options.h"

#define AT(member) FIELD_AT(struct config, member)
#define LIMIT(member) FIELD_AT(__typeof__(((struct config *)0)->limits), member), .live = true
#define JOURNAL(member) FIELD_AT(__typeof__(((struct config *)0)->journal), member), .live = true

static const struct field limit_fields[] = {
    {"message_bytes", FIELD_INTEGER, LIMIT(message_bytes), .min = 4096, .max = 0x1p30,
     .initial = 0x1p26, .unit = "bytes", .help = "one request, and the results of one push"},
    {"connections", FIELD_INTEGER, LIMIT(connections), .min = 1, .max = 1e6, .initial = 4096,
     .help = "RPC connections at once"},
    {"sessions", FIELD_INTEGER, LIMIT(sessions), .min = 1, .max = 1e6, .initial = 20000,
     .help = "sessions at once"},
    {"parameters", FIELD_INTEGER, LIMIT(parameters), .min = 1, .max = 10000, .initial = 2500,
     .help = "parameters in one session's model"},
    {"memory_bytes", FIELD_INTEGER, LIMIT(memory_bytes), .min = MEBIBYTE, .max = 0x1p46,
     .initial = 0x1p34, .unit = "bytes", .help = "sessions, queues and buffers together"},
    {"subscriptions", FIELD_INTEGER, LIMIT(subscriptions), .min = 1, .max = 1e6, .initial = 4096,
     .help = "subscriptions at once, over all clients"},
    {"feed_bytes", FIELD_INTEGER, LIMIT(feed_bytes), .min = 0x1p16, .max = 0x1p30,
     .initial = 0x1p24, .unit = "bytes",
     .help = "how far a subscriber may fall behind before it misses results"},
    {"checkpoints", FIELD_INTEGER, LIMIT(checkpoints), .min = 1, .max = 1e4, .initial = 100,
     .help = "checkpoints of one session"},
    {"idle_s", FIELD_NUMBER, LIMIT(idle_s), .min = 0.1, .max = 1e9, .initial = 3600, .unit = "s",
     .help = "quiet on a connection that neither writes nor subscribes"},
    {"half_sent_s", FIELD_NUMBER, LIMIT(half_sent_s), .min = 0.1, .max = 1e9, .initial = 30,
     .unit = "s", .help = "time to finish a message, or to present a token"},
    {0},
};

static const struct field journal_fields[] = {
    {"bytes", FIELD_INTEGER, JOURNAL(bytes), .min = 0x1p16, .max = 0x1p50, .initial = 0x1p32,
     .unit = "bytes", .help = "how much history to keep, over all sessions"},
    {"days", FIELD_NUMBER, JOURNAL(days), .min = 0, .max = 1e5, .initial = 30, .unit = "days",
     .help = "how long to keep history"},
    {"queue_bytes", FIELD_INTEGER, JOURNAL(queue_bytes), .min = 0x1p16, .max = 0x1p29,
     .initial = 0x1p23, .unit = "bytes",
     .help = "samples waiting for the disk before producers are held back"},
    {0},
};

static const struct field fields[] = {
    {"socket", FIELD_TEXT, AT(socket), .help = "the Unix socket's path"},
    {"state", FIELD_TEXT, AT(state), .help = "the state directory, or none to keep nothing"},
    {"listen", FIELD_TEXT, AT(listen), .help = "HOST:PORT for RPC over TCP"},
    {"http", FIELD_TEXT, AT(http), .help = "HOST:PORT for HTTP and the dashboard"},
    {"token_file", FIELD_TEXT, AT(token_file), .live = true,
     .help = "a file that holds the read-write token"},
    {"read_token_file", FIELD_TEXT, AT(read_token_file), .live = true,
     .help = "a file that holds the read-only token"},
    {"log", FIELD_CHOICE, AT(log), .choices = log_level_names, .initial = LEVEL_INFO, .live = true,
     .help = "how much to log"},
    {"silence_s", FIELD_NUMBER, AT(silence_s), .min = 0.1, .max = 1e9, .initial = 5, .unit = "s",
     .live = true, .help = "the least quiet before a rig counts as silent"},
    {"reorder_wait_s", FIELD_NUMBER, AT(reorder_wait_s), .min = 0.01, .max = 1e9, .initial = 1,
     .unit = "s", .live = true, .help = "the least time that samples wait for a late one"},
    {"limits", FIELD_GROUP, AT(limits), .fields = limit_fields, .live = true},
    {"journal", FIELD_GROUP, AT(journal), .fields = journal_fields, .live = true},
    {"web", FIELD_GROUP, AT(web), .fields = web_fields, .live = true},
    {"sessions", FIELD_VALUE, AT(sessions), .live = true,
     .help = "sessions to open, as a map from each name to its settings"},
    {"ports", FIELD_VALUE, AT(ports), .live = true,
     .help = "a list of ports on which rigs send one session's samples"},
    {"forward", FIELD_VALUE, AT(forward), .live = true,
     .help = "a list of feeds to push to viewers"},
    {0},
};

struct options configure_options(int count, char **arguments)
{
    enum { CONFIG, SOCKET, STATE, LISTEN, HTTP, CHECK, RELOAD, PRIVATE, COUNT };
    static const struct command_option known[COUNT + 1] = {
        [CONFIG] = {"config", "FILE", "read settings from a YAML file; options override it"},
        [SOCKET] = {"socket", "PATH", "the Unix socket"},
        [STATE] = {"state", "DIR", "where sessions are kept, or \"none\""},
        [LISTEN] = {"listen", "HOST:PORT", "also serve RPC over TCP (customarily port 6279)"},
        [HTTP] = {"http", "HOST:PORT", "serve HTTP and the dashboard (customarily port 6280)"},
        [CHECK] = {"check", NULL, "check the settings and exit"},
        [RELOAD] = {"reload", "PID",
                    "have that narxd read its settings again, and wait until it has"},
        [PRIVATE] = {"private", NULL,
                     "keep nothing, serve the socket on standard input, and exit with it"},
    };
    static const struct usage usage = {
        .program = "narxd",
        .synopsis = "[OPTION]...",
        .summary = "Learn models of plants from their samples as they arrive, and say how far to "
                   "trust them.",
        .options = known,
        .example = "--state ./state --listen 127.0.0.1:6279",
    };
    const char *given[COUNT] = {0};
    options_read(&usage, count, arguments, given);
    return (struct options){.config = given[CONFIG],
                            .socket = given[SOCKET],
                            .state = given[STATE],
                            .listen = given[LISTEN],
                            .http = given[HTTP],
                            .reload = given[RELOAD],
                            .check = given[CHECK],
                            .is_private = given[PRIVATE]};
}

static bool override(char *setting, size_t size, const char *option, struct error *error)
{
    return !option || (size_t)snprintf(setting, size, "%s", option) < size ||
           error_set(error, ERROR_INVALID, "an option is longer than %zu bytes", size - 1);
}

static void fill_in_places(struct config *config)
{
    const char *from_systemd = getenv("STATE_DIRECTORY");
    if (config->is_private || strcmp(config->state, "none") == 0)
        *config->state = '\0';
    else if (!*config->state && from_systemd)
        snprintf(config->state, sizeof config->state, "%s", from_systemd);
    else if (!*config->state)
        address_state_directory(config->state);
    if (!*config->socket && !config->is_private)
        address_default_socket(config_socket_owner(), config->socket);
}

static bool load(struct config *config, const struct options *options, struct error *error)
{
    config->fields = fields;
    config->is_private = options->is_private;
    schema_defaults(fields, config);
    if (config->is_private)
        config->log = LEVEL_WARNING;
    if (options->config && !(config->file = yaml_from_file(options->config, error)))
        return false;
    if (config->file && !schema_read(fields, yaml_root(config->file), config, "", error))
        return configure_locate(config, error);
    if (!override(config->socket, sizeof config->socket, options->socket, error) ||
        !override(config->state, sizeof config->state, options->state, error) ||
        !override(config->listen, sizeof config->listen, options->listen, error) ||
        !override(config->http, sizeof config->http, options->http, error))
        return false;
    fill_in_places(config);
    return true;
}

struct config *configure_load(const struct options *options, struct error *error)
{
    struct config *config = calloc(1, sizeof *config);
    if (config ? load(config, options, error) : error_no_memory(error))
        return config;
    configure_free(config);
    return NULL;
}

void configure_free(struct config *config)
{
    if (config)
        yaml_free(config->file);
    free(config);
}

void configure_keep_fixed(struct config *next, const struct config *current)
{
    for (const struct field *field = fields; field->name; field++) {
        char *text = (char *)next + field->offset;
        const char *kept = (const char *)current + field->offset;
        if (!field->live && field->type == FIELD_TEXT && strcmp(text, kept) != 0) {
            log_warning("%s has changed, which takes a restart", field->name);
            memcpy(text, kept, field->size);
        }
    }
}

bool configure_locate(const struct config *config, struct error *error)
{
    return config->file && error->where && yaml_locate(config->file, error);
}
