#include "clients/nats/host.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/rpc/wire.h"

// The daemon must not give up on a late sample by its own clock, which no replay could repeat.
static const char daemon_settings[] = "{reorder_wait_s: 1e9, limits: {idle_s: 1e9}}";
// These come from the daemon's clock, or again whenever a session moves.
static const char *const local_events[] = {"opened", "deleted", "silent", "resumed", NULL};

static void note_wait(struct host *host, bool is_waiting)
{
    if (host->awaited)
        *host->awaited = is_waiting && host->narx ? narx_child(host->narx) : 0;
}

void host_close(struct host *host)
{
    note_wait(host, true);
    narx_free(host->narx);
    note_wait(host, false);
    writer_free(&host->request);
    writer_free(&host->results.list);
    writer_free(&host->events.list);
}

void host_require_memory(struct host *host, bool had_enough)
{
    if (!had_enough && !host->error.code)
        error_record(&host->error, ERROR_MEMORY, NULL, "out of memory");
}

static bool fail(struct host *host)
{
    return error_set(&host->error, ERROR_IO, "%s", narx_error(host->narx));
}

static bool start(struct host *host)
{
    char program[PATH_MAX];
    int settings = memfd_create("settings", MFD_CLOEXEC);
    bool started =
        (settings >= 0 && write(settings, daemon_settings, strlen(daemon_settings)) > 0) ||
        error_set(&host->error, ERROR_IO, "cannot start narxd: %s", strerror(errno));
    started =
        started && (((host->narx = narx_new()) &&
                     narx_start_configured(host->narx, narx_daemon_beside(program), settings) &&
                     narx_subscribe(host->narx, "*", &(struct narx_feed){NARX_EVENTS})) ||
                    fail(host));
    if (settings >= 0)
        close(settings);
    return started;
}

struct writer *host_begin(struct host *host, const char *session)
{
    return request_begin(&host->request, session);
}

const msgpack_object *host_ask(struct host *host, const char *method)
{
    writer_end(&host->request);
    if (host->error.code || (!host->narx && !start(host)))
        return NULL;
    note_wait(host, true);
    const msgpack_object *reply = narx_request(host->narx, method, &host->request);
    note_wait(host, false);
    if (reply)
        return reply;
    host->refusal = *narx_last_error(host->narx);
    if (narx_descriptor(host->narx) < 0 || host->refusal.code == ERROR_MEMORY)
        fail(host);
    return NULL;
}

const msgpack_object *host_call(struct host *host, const char *method)
{
    const msgpack_object *reply = host_ask(host, method);
    if (!reply && !host->error.code)
        fail(host);
    return reply;
}

// The daemon sends a request's events before its reply, so none is still on its way.
const msgpack_object *host_next_event(struct host *host)
{
    struct narx_notice notice;
    while (host->narx && !host->error.code && (narx_next(host->narx, 0, &notice) || fail(host)) &&
           notice.kind) {
        const msgpack_object *value = narx_notice_value(host->narx);
        if (strcmp(notice.kind, "events") == 0 &&
            value_choice(value_get(value, "kind"), local_events) < 0)
            return value;
    }
    return NULL;
}

void host_add(struct host *host, struct outputs *outputs, const char *kind, const char *name,
              const char *payload, size_t size)
{
    char subject[2 * WIRE_NAME_SIZE];
    snprintf(subject, sizeof subject, "%s.%s", kind, name);
    writer_list(&outputs->list, NULL);
    writer_text(&outputs->list, NULL, subject);
    writer_bin(&outputs->list, NULL, payload, size);
    writer_end(&outputs->list);
    outputs->count++;
    host_require_memory(host, !outputs->list.failed);
}

bool host_find_arithmetic(char arithmetic[ARITHMETIC_SIZE], struct error *error)
{
    struct host host = {0};
    host_begin(&host, NULL);
    const msgpack_object *version = value_get(host_call(&host, "hello"), "version");
    int used = version ? snprintf(arithmetic, ARITHMETIC_SIZE, "%.*s", VALUE_TEXT(version)) : 0;
    writer_map(host_begin(&host, "probe"), "settings");
    writer_texts(&host.request, "outputs", (const char *const[]){"y"}, 1);
    writer_end(&host.request);
    host_call(&host, "open");
    writer_flag(host_begin(&host, "probe"), "brief", true);
    const msgpack_object *kernel = value_get(host_call(&host, "status"), "kernel");
    if (kernel && used < ARITHMETIC_SIZE)
        snprintf(arithmetic + used, ARITHMETIC_SIZE - (size_t)used, " %.*s", VALUE_TEXT(kernel));
    *error = host.error;
    host_close(&host);
    return !error->code;
}
