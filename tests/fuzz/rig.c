#include "tests/fuzz/rig.h"

#include <ftw.h>
#include <netdb.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/configure.h"
#include "tests/fuzz/fuzz.h"

static const char SETTINGS[] =
    "http: 127.0.0.1:0\n"
    "limits: {message_bytes: 65536, sessions: 4, parameters: 80, memory_bytes: 33554432,\n"
    "         subscriptions: 4, feed_bytes: 65536, checkpoints: 2}\n"
    "sessions: {oven: {inputs: [u], outputs: [y], lags: {na: 1, nb: 1}}}\n";

// The linker sends each call of getaddrinfo here.
__typeof__(getaddrinfo) __real_getaddrinfo, __wrap_getaddrinfo;

int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **found)
{
    struct addrinfo numeric = *hints;
    numeric.ai_flags |= AI_NUMERICHOST;
    return __real_getaddrinfo(host, port, &numeric, found);
}

struct config *rig_configure(const void *text, size_t size, struct error *error)
{
    char path[32];
    int file = memfd_create("settings", MFD_CLOEXEC);
    REQUIRE(write(file, text, size) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct config *config =
        configure_load(&(struct options){.config = path, .state = "none"}, error);
    close(file);
    return config;
}

struct service *rig_open(bool stored)
{
    struct error error = {0};
    struct config *config = rig_configure(SETTINGS, strlen(SETTINGS), &error);
    REQUIRE(config);
    if (stored)
        REQUIRE(snprintf(config->state, sizeof config->state, "/dev/shm/narxd-fuzz-XXXXXX") &&
                mkdtemp(config->state));
    signal(SIGPIPE, SIG_IGN);
    log_set_level(LEVEL_ERROR);
    struct service *service = service_open(uv_default_loop(), config, &error);
    REQUIRE(service);
    return service;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void rig_close(struct service *service)
{
    struct config *config = (struct config *)service_config(service);
    REQUIRE(service_close(service));
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    if (*config->state)
        nftw(config->state, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    configure_free(config);
}
