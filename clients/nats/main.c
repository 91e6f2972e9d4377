// narxd-nats: one member of a cluster that serves sessions from NATS JetStream.
#include <stdlib.h>

#include "clients/bridge/log.h"
#include "clients/bridge/program.h"
#include "clients/nats/gateway.h"
#include "clients/nats/membership.h"

enum { RETRY_MS = 500, CLOSE_MS = 2000 };

static bool reach_nats(struct bus *bus, const struct member_settings *settings, struct error *error)
{
    struct throttle log_throttle = {0};
    while (!bus_open(bus, settings, error)) {
        bus_close(bus);
        if (error->code == ERROR_INVALID)
            return false;
        log_message(&log_throttle, "waiting: %s", error->text);
        nats_Sleep(RETRY_MS);
        if (program_is_stopping) {
            error->code = ERROR_NONE;
            return false;
        }
    }
    return true;
}

static void take_part(struct bus *bus, const char *arithmetic, struct error *error)
{
    struct roster roster = {PTHREAD_MUTEX_INITIALIZER, bus->shard_count};
    struct gateway *gateway = gateway_start(bus, &roster, error);
    if (!gateway)
        return;
    log_message(NULL, "ready; %s has %zu shards, and narxctl can connect to %s",
                bus->settings->cluster, bus->shard_count, bus->settings->socket);
    membership_run(bus, &roster, arithmetic, error);
    program_is_stopping = true;
    gateway_stop(gateway);
    roster_close(&roster);
}

static int run(void *settings)
{
    struct error error = {0};
    struct bus bus;
    char arithmetic[ARITHMETIC_SIZE];
    if (backend_find_arithmetic(arithmetic, &error) && reach_nats(&bus, settings, &error)) {
        take_part(&bus, arithmetic, &error);
        bus_close(&bus);
    }
    nats_CloseAndWait(CLOSE_MS);
    return error.code ? program_fail(&error) : EXIT_SUCCESS;
}

static bool load(void *settings, const char *path, struct error *error)
{
    return member_settings_load(settings, path, error);
}

int main(int count, char **arguments)
{
    static struct member_settings settings;
    static const struct program program = {
        .name = "narxd-nats",
        .summary = "Serve a share of a cluster's sessions, from streams in NATS JetStream.",
        .config_help = "the servers and credentials, in YAML",
        .example = "--config /etc/narxd/nats.yaml",
        .state = &settings,
        .load = load,
        .run = run,
    };
    return program_main(&program, count, arguments);
}
