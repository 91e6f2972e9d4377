// narxd-mqtt: bridges MQTT topics to sessions, and feeds back to topics.
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "clients/mqtt/sink.h"
#include "clients/mqtt/source.h"

enum { EXIT_USAGE = 2, EXIT_CONFIGURATION = 78, RETRY_MS = 250, FAREWELL_MS = 2000 };

static const char usage[] =
    "Usage: narxd-mqtt --config FILE [--check]\n"
    "Bridge MQTT topics to narxd's sessions, and its feeds back to topics.\n"
    "\n"
    "  --config FILE  the broker, samples and feeds, in YAML\n"
    "  --check        check the settings and exit\n"
    "  --help, --version\n"
    "\n"
    "Example: narxd-mqtt --config /etc/narxd/mqtt.yaml\n";

struct bridge {
    struct bridge_settings settings;
    struct broker *broker;
    struct narx *narx; // for all samples
    struct source sources[ROUTE_LIMIT];
    struct sink sinks[ROUTE_LIMIT];
};

static volatile sig_atomic_t stopping;

// A signal ends one wait for the daemon. The alarm ends any that follow.
static void on_signal(int number)
{
    (void)number;
    stopping = 1;
    alarm(FAREWELL_MS / 1000);
}

static void take_message(void *context, const char *topic, const char *payload, size_t size)
{
    struct bridge *bridge = context;
    for (size_t i = 0; i < bridge->settings.source_count; i++)
        source_take(&bridge->sources[i], topic, payload, size);
}

static void note_interruption(void *context)
{
    struct bridge *bridge = context;
    for (size_t i = 0; i < bridge->settings.source_count; i++)
        if (bridge->sources[i].decoder)
            decoder_interrupt(bridge->sources[i].decoder);
}

// Waits for the daemon, now and after each lost connection. Meanwhile the broker holds the
// messages.
static bool connect_narxd(const struct bridge_settings *settings, struct narx **narx,
                          struct error *error)
{
    if (!(*narx = narx_new()))
        return error_no_memory(error);
    narx_set_reconnect_ms(*narx, -1);
    for (bool told = false; !narx_connect(*narx, *settings->narxd ? settings->narxd : NULL,
                                          *settings->token ? settings->token : NULL);
         told = true) {
        *error = *narx_last_error(*narx);
        if (error->code != ERROR_IO || stopping)
            return false;
        if (!told)
            report(NULL, "waiting: %s", error->text);
        poll(NULL, 0, RETRY_MS);
    }
    return true;
}

static bool start(struct bridge *bridge, struct error *error)
{
    const struct bridge_settings *settings = &bridge->settings;
    const struct broker_handler handler = {take_message, note_interruption, bridge};
    if (!(bridge->broker = broker_new(settings, &handler, error)) ||
        !connect_narxd(settings, &bridge->narx, error))
        return false;
    for (size_t i = 0; i < settings->source_count; i++) {
        bridge->sources[i] = (struct source){&settings->sources[i], bridge->narx};
        if (!source_open(&bridge->sources[i], error))
            return yaml_locate(settings->file, error);
    }
    for (size_t i = 0; i < settings->sink_count; i++) {
        struct sink *sink = &bridge->sinks[i];
        *sink = (struct sink){&settings->sinks[i], bridge->broker};
        if (!connect_narxd(settings, &sink->narx, error) || !sink_open(sink, error))
            return false;
    }
    return true;
}

static void wait_for_work(const struct bridge *bridge)
{
    struct pollfd wanted[ROUTE_LIMIT + 1] = {broker_wanted(bridge->broker)};
    size_t count = 1;
    for (size_t i = 0; broker_has_room(bridge->broker) && i < bridge->settings.sink_count; i++) {
        if (bridge->sinks[i].more)
            return;
        wanted[count++] = (struct pollfd){narx_descriptor(bridge->sinks[i].narx), POLLIN};
    }
    poll(wanted, count, DECODER_TICK_MS);
}

static bool serve(struct bridge *bridge, struct error *error)
{
    broker_serve(bridge->broker);
    for (size_t i = 0; !stopping && i < bridge->settings.source_count; i++)
        source_flush(&bridge->sources[i]);
    // This takes the replies, and resends the samples if the daemon has restarted.
    if (!stopping && !narx_next(bridge->narx, 0, &(struct narx_notice){0})) {
        *error = *narx_last_error(bridge->narx);
        return false;
    }
    for (size_t i = 0; !stopping && i < bridge->settings.sink_count; i++)
        if (!sink_serve(&bridge->sinks[i], error))
            return false;
    return true;
}

static int run(struct bridge *bridge)
{
    const struct sigaction stop = {.sa_handler = on_signal};
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGALRM, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);
    struct error error;
    bool started = start(bridge, &error);
    while (started && !stopping && serve(bridge, &error))
        wait_for_work(bridge);
    int status = EXIT_SUCCESS;
    if (!stopping) {
        report(NULL, "%s", error.text);
        status = !started && error.code == ERROR_INVALID ? EXIT_CONFIGURATION : EXIT_FAILURE;
    }
    broker_free(bridge->broker);
    if (bridge->narx)
        narx_set_reconnect_ms(bridge->narx, FAREWELL_MS);
    for (size_t i = 0; i < bridge->settings.source_count; i++)
        status = source_close(&bridge->sources[i]) ? status : EXIT_FAILURE;
    for (size_t i = 0; i < bridge->settings.sink_count; i++)
        sink_close(&bridge->sinks[i]);
    narx_free(bridge->narx);
    return status;
}

int main(int count, char **arguments)
{
    static const struct option known[] = {{"config", required_argument, NULL, 'c'},
                                          {"check", no_argument, NULL, 'k'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
    const char *path = NULL;
    bool check = false;
    int letter;
    while ((letter = getopt_long(count, arguments, "h", known, NULL)) > 0 && letter != '?') {
        if (letter == 'h' || letter == 'v') {
            fputs(letter == 'h' ? usage : "narxd-mqtt " NARX_VERSION "\n", stdout);
            return EXIT_SUCCESS;
        }
        path = letter == 'c' ? optarg : path;
        check = check || letter == 'k';
    }
    if (letter == '?' || optind < count || !path) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    static struct bridge bridge;
    struct error error;
    int status = EXIT_SUCCESS;
    if (!bridge_settings_load(&bridge.settings, path, &error)) {
        report(NULL, "%s", error.text);
        status = EXIT_CONFIGURATION;
    } else if (check) {
        puts("The settings are valid.");
    } else {
        status = run(&bridge);
    }
    bridge_settings_free(&bridge.settings);
    return status;
}
