// narxd-mqtt: bridges MQTT topics to sessions, and feeds back to topics.
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/bridge/program.h"
#include "clients/mqtt/broker.h"
#include "clients/mqtt/relay.h"

// The main thread serves the broker, and the relay's serves narxd. The spool and the outbox lie
// between them.
struct bridge {
    struct bridge_settings settings;
    struct spool *spool;
    struct intake intake;
    struct outbox outbox;
    struct broker *broker;
    struct relay *relay;
};

static bool start(struct bridge *bridge, struct error *error)
{
    const struct bridge_settings *settings = &bridge->settings;
    umask(0077);
    outbox_init(&bridge->outbox, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!(bridge->spool = spool_open(settings->state, settings->client_id, error)))
        return false;
    spool_begin(bridge->spool);
    intake_open(&bridge->intake, settings, bridge->spool);
    spool_commit(bridge->spool);
    return (bridge->broker = broker_new(&bridge->intake, &bridge->outbox, error)) &&
           (bridge->relay = relay_start(&bridge->intake, &bridge->outbox, error));
}

static int run(void *context)
{
    struct bridge *bridge = context;
    struct error error;
    const struct error *failure = start(bridge, &error) ? NULL : &error;
    while (!failure && !program_is_stopping) {
        if (broker_serve(bridge->broker))
            relay_wake(bridge->relay);
        failure = relay_failure(bridge->relay);
    }
    int status = failure ? program_fail(failure) : EXIT_SUCCESS;
    broker_free(bridge->broker);
    bool has_ended = !bridge->relay || relay_stop(bridge->relay);
    if (!failure)
        intake_log_totals(&bridge->intake);
    if (!has_ended)
        _exit(status); // as safe as a kill
    outbox_free(&bridge->outbox);
    spool_close(bridge->spool);
    return status;
}

static bool load(void *bridge, const char *path, struct error *error)
{
    return bridge_settings_load(&((struct bridge *)bridge)->settings, path, error);
}

static void unload(void *bridge)
{
    bridge_settings_free(&((struct bridge *)bridge)->settings);
}

int main(int count, char **arguments)
{
    static struct bridge bridge;
    static const struct program program = {
        .name = "narxd-mqtt",
        .summary = "Bridge MQTT topics to narxd's sessions, and its feeds back to topics.",
        .config_help = "the broker, samples and feeds, in YAML",
        .example = "--config /etc/narxd/mqtt.yaml",
        .state = &bridge,
        .load = load,
        .unload = unload,
        .run = run,
    };
    return program_main(&program, count, arguments);
}
