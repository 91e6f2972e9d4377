// narxd: start-up, signals, reloading, and telling systemd how things stand.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/configure.h"
#include "daemon/net/base/listener.h"
#include "daemon/net/base/module.h"
#include "daemon/net/port/settings.h"
#include "daemon/reload.h"

// EX_CONFIG, so that a unit can tell a fault that no restart will cure.
enum { EXIT_CONFIGURATION = 78 };
enum { SPARE_DESCRIPTORS = 256, SPARE_WORKERS = 4, SIGNAL_COUNT = 2 };

static const struct module *const modules[] = {
    &rpc_module,
    &forward_module,
    &port_module,
    &http_module,
};

#define MODULE_COUNT (sizeof modules / sizeof(const struct module *))

struct daemon {
    struct options options;
    struct config *config;
    struct service *service;
    void *states[MODULE_COUNT];
    uv_signal_t signals[SIGNAL_COUNT];
    struct reload_listener reloads;
    uv_timer_t watchdog;
    bool was_asked_to_stop;
};

// Out of descriptors, libuv drops new connections without a word.
static void fit_descriptors(struct config *config)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    size_t most = files.rlim_max / 2 > SPARE_DESCRIPTORS ? files.rlim_max - SPARE_DESCRIPTORS
                                                         : files.rlim_max / 2;
    if (config->limits.connections > most) {
        log_info("the limit on open files leaves room for %zu connections", most);
        config->limits.connections = most;
    }
}

static struct config *load_and_check(const struct options *options, struct error *error)
{
    struct config *config = configure_load(options, error);
    if (!config)
        return NULL;
    char token[TOKEN_SIZE];
    bool valid = service_check(config, error) && ports_lend_counters(config, error) &&
                 (!*config->token_file || token_read(config->token_file, token, error) ||
                  config_blame(config, "token_file", error)) &&
                 (!*config->read_token_file || token_read(config->read_token_file, token, error) ||
                  config_blame(config, "read_token_file", error));
    for (size_t i = 0; valid && i < MODULE_COUNT; i++)
        valid = !modules[i]->check || modules[i]->check(config, error);
    if (valid)
        return config;
    configure_locate(config, error);
    configure_free(config);
    return NULL;
}

static bool reload(struct daemon *daemon)
{
    struct error error;
    struct config *config = load_and_check(&daemon->options, &error);
    if (config) {
        configure_keep_fixed(config, daemon->config);
        fit_descriptors(config);
    }
    if (!config || !service_configure(daemon->service, config, &error)) {
        log_error("keeping the old settings: %s", error.text);
        configure_free(config);
        return false;
    }
    log_set_level(config->log);
    bool applied = true;
    for (size_t i = 0; i < MODULE_COUNT; i++) {
        if (modules[i]->reload &&
            !modules[i]->reload(daemon->service, &daemon->states[i], &error)) {
            log_error("%s", error.text);
            applied = false;
        }
    }
    configure_free(daemon->config);
    daemon->config = config;
    log_info("reloaded the settings");
    return applied;
}

static bool on_reload(void *context)
{
    struct daemon *daemon = context;
    if (daemon->was_asked_to_stop)
        return false;
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%llu", (unsigned long long)uv_hrtime() / 1000);
    bool applied = reload(daemon);
    sd_notify(0, "READY=1");
    return applied;
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    // Ctrl-C reaches a private daemon too, whose parent may still want an answer.
    if (daemon->was_asked_to_stop || (number == SIGINT && daemon->options.is_private))
        return;
    daemon->was_asked_to_stop = true;
    uv_stop(handle->loop);
}

static void on_watchdog(uv_timer_t *timer)
{
    const char *trouble = service_trouble(((struct daemon *)timer->data)->service);
    sd_notifyf(0, "WATCHDOG=1\nSTATUS=%s", trouble ? trouble : "running");
}

static bool start(struct daemon *daemon, uv_loop_t *loop, struct error *error)
{
    const struct config *config = daemon->config;
    if (*config->state && !make_directories(config->state, 0700, error))
        return false;
    umask(0077);
    if (!(daemon->service = service_open(loop, config, error)))
        return false;
    static const int numbers[SIGNAL_COUNT] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        uv_signal_init(loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, numbers[i]);
    }
    uint64_t watchdog_us;
    uv_timer_init(loop, &daemon->watchdog);
    daemon->watchdog.data = daemon;
    if (sd_watchdog_enabled(0, &watchdog_us) > 0)
        uv_timer_start(&daemon->watchdog, on_watchdog, 0, watchdog_us / 4000 + 1);
    for (size_t i = 0; i < MODULE_COUNT; i++)
        if (!modules[i]->start(daemon->service, &daemon->states[i], error))
            return configure_locate(config, error);
    daemon->reloads = (struct reload_listener){on_reload, daemon};
    return reload_listen(&daemon->reloads, loop, error);
}

static bool stop(struct daemon *daemon)
{
    daemon->was_asked_to_stop = true;
    sd_notify(0, "STOPPING=1");
    reload_stop(&daemon->reloads);
    for (size_t i = MODULE_COUNT; i-- > 0;)
        if (daemon->states[i])
            modules[i]->stop(daemon->states[i]);
    bool stored = service_close(daemon->service);
    if (!stored)
        log_error("stopped without saving everything");
    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_close((uv_handle_t *)&daemon->watchdog, NULL);
    return stored;
}

static void prepare_process(bool is_private)
{
    // Or else the log would go into whatever is opened next, and libuv would abort on closing that.
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    // These would belong to the parent's service.
    if (is_private) {
        unsetenv("NOTIFY_SOCKET");
        unsetenv("CREDENTIALS_DIRECTORY");
    }
    // Long jobs, such as a backup, must leave a worker for each core.
    char workers[16];
    snprintf(workers, sizeof workers, "%u", uv_available_parallelism() + SPARE_WORKERS);
    setenv("UV_THREADPOOL_SIZE", workers, 0);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    reload_defer();
}

static bool run(struct daemon *daemon)
{
    prepare_process(daemon->options.is_private);
    log_set_level(daemon->config->log);
    fit_descriptors(daemon->config);

    struct error error = {.text = "cannot make the event loop"};
    uv_loop_t *loop = uv_default_loop();
    bool ran = loop && start(daemon, loop, &error);
    if (ran) {
        log_info("ready; %s%s",
                 *daemon->config->state ? "sessions are kept in " : "nothing is kept",
                 daemon->config->state);
        sd_notify(0, "READY=1");
        uv_run(loop, UV_RUN_DEFAULT);
        ran = daemon->was_asked_to_stop || daemon->options.is_private;
    } else {
        log_error("%s", error.text);
    }
    if (daemon->service && !stop(daemon))
        ran = false;
    if (loop) {
        uv_run(loop, UV_RUN_DEFAULT);
        uv_loop_close(loop);
    }
    return ran;
}

int main(int count, char **arguments)
{
    struct daemon daemon = {configure_options(count, arguments)};
    struct error error;
    if (daemon.options.reload) {
        if (reload_request(daemon.options.reload, &error))
            return EXIT_SUCCESS;
        log_error("%s", error.text);
        return EXIT_FAILURE;
    }
    daemon.config = load_and_check(&daemon.options, &error);
    if (!daemon.config) {
        log_error("%s", error.text);
        return EXIT_CONFIGURATION;
    }
    if (daemon.options.check)
        puts("The settings are valid.");
    bool succeeded = daemon.options.check || run(&daemon);
    configure_free(daemon.config);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
