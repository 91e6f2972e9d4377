// narxd-mqtt: bridges MQTT topics to sessions, and feeds back to topics.
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/mqtt/broker.h"
#include "clients/mqtt/relay.h"

enum { EXIT_USAGE = 2, EXIT_CONFIGURATION = 78 };

static const char usage[] =
    "Usage: narxd-mqtt --config FILE [--check]\n"
    "Bridge MQTT topics to narxd's sessions, and its feeds back to topics.\n"
    "\n"
    "  --config FILE  the broker, samples and feeds, in YAML\n"
    "  --check        check the settings and exit\n"
    "  --help, --version\n"
    "\n"
    "Example: narxd-mqtt --config /etc/narxd/mqtt.yaml\n";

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

static volatile sig_atomic_t stopping;

static void on_signal(int number)
{
    (void)number;
    stopping = 1;
}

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

static int run(struct bridge *bridge)
{
    const struct sigaction stop = {.sa_handler = on_signal};
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct error error;
    const struct error *failure = start(bridge, &error) ? NULL : &error;
    while (!failure && !stopping) {
        if (broker_serve(bridge->broker))
            relay_wake(bridge->relay);
        failure = relay_failure(bridge->relay);
    }
    int status = EXIT_SUCCESS;
    if (failure) {
        report(NULL, "%s", failure->text);
        status = failure->code == ERROR_INVALID ? EXIT_CONFIGURATION : EXIT_FAILURE;
    }
    broker_free(bridge->broker);
    bool has_ended = !bridge->relay || relay_stop(bridge->relay);
    if (!failure)
        intake_report(&bridge->intake);
    if (!has_ended)
        _exit(status); // as safe as a kill
    outbox_free(&bridge->outbox);
    spool_close(bridge->spool);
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
