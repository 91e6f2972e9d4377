#include "clients/nats/backend.h"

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

static void note_wait(struct backend *backend, bool is_waiting)
{
    if (backend->awaited)
        *backend->awaited = is_waiting && backend->narx ? narx_child(backend->narx) : 0;
}

void backend_close(struct backend *backend)
{
    note_wait(backend, true);
    narx_free(backend->narx);
    note_wait(backend, false);
    writer_free(&backend->request);
    writer_free(&backend->results.list);
    writer_free(&backend->events.list);
}

void backend_require_memory(struct backend *backend, bool had_enough)
{
    if (!had_enough && !backend->error.code)
        error_record(&backend->error, ERROR_MEMORY, NULL, "out of memory");
}

static bool fail(struct backend *backend)
{
    return error_set(&backend->error, ERROR_IO, "%s", narx_error(backend->narx));
}

static bool start(struct backend *backend)
{
    char program[PATH_MAX];
    int settings = memfd_create("settings", MFD_CLOEXEC);
    bool started =
        (settings >= 0 && write(settings, daemon_settings, strlen(daemon_settings)) > 0) ||
        error_set(&backend->error, ERROR_IO, "cannot start narxd: %s", strerror(errno));
    started =
        started && (((backend->narx = narx_new()) &&
                     narx_start_configured(backend->narx, narx_daemon_beside(program), settings) &&
                     narx_subscribe(backend->narx, "*", &(struct narx_feed){NARX_EVENTS})) ||
                    fail(backend));
    if (settings >= 0)
        close(settings);
    return started;
}

struct writer *backend_begin(struct backend *backend, const char *session)
{
    return request_begin(&backend->request, session);
}

const msgpack_object *backend_ask(struct backend *backend, const char *method)
{
    writer_end(&backend->request);
    if (backend->error.code || (!backend->narx && !start(backend)))
        return NULL;
    note_wait(backend, true);
    const msgpack_object *reply = narx_request(backend->narx, method, &backend->request);
    note_wait(backend, false);
    if (reply)
        return reply;
    backend->refusal = *narx_last_error(backend->narx);
    if (narx_descriptor(backend->narx) < 0 || backend->refusal.code == ERROR_MEMORY)
        fail(backend);
    return NULL;
}

const msgpack_object *backend_call(struct backend *backend, const char *method)
{
    const msgpack_object *reply = backend_ask(backend, method);
    if (!reply && !backend->error.code)
        fail(backend);
    return reply;
}

// The daemon sends a request's events before its reply, so none is still on its way.
const msgpack_object *backend_next_event(struct backend *backend)
{
    struct narx_notice notice;
    while (backend->narx && !backend->error.code &&
           (narx_next(backend->narx, 0, &notice) || fail(backend)) && notice.kind) {
        const msgpack_object *value = narx_notice_value(backend->narx);
        if (strcmp(notice.kind, "events") == 0 &&
            value_choice(value_get(value, "kind"), local_events) < 0)
            return value;
    }
    return NULL;
}

void backend_add(struct backend *backend, struct outputs *outputs, const char *kind,
                 const char *name, const char *payload, size_t size)
{
    char subject[2 * WIRE_NAME_SIZE];
    snprintf(subject, sizeof subject, "%s.%s", kind, name);
    writer_list(&outputs->list, NULL);
    writer_text(&outputs->list, NULL, subject);
    writer_bin(&outputs->list, NULL, payload, size);
    writer_end(&outputs->list);
    outputs->count++;
    backend_require_memory(backend, !outputs->list.failed);
}

bool backend_find_arithmetic(char arithmetic[ARITHMETIC_SIZE], struct error *error)
{
    struct backend backend = {0};
    backend_begin(&backend, NULL);
    const msgpack_object *version = value_get(backend_call(&backend, "hello"), "version");
    int used = version ? snprintf(arithmetic, ARITHMETIC_SIZE, "%.*s", VALUE_TEXT(version)) : 0;
    writer_map(backend_begin(&backend, "probe"), "settings");
    writer_texts(&backend.request, "outputs", (const char *const[]){"y"}, 1);
    writer_end(&backend.request);
    backend_call(&backend, "open");
    writer_flag(backend_begin(&backend, "probe"), "brief", true);
    const msgpack_object *kernel = value_get(backend_call(&backend, "status"), "kernel");
    if (kernel && used < ARITHMETIC_SIZE)
        snprintf(arithmetic + used, ARITHMETIC_SIZE - (size_t)used, " %.*s", VALUE_TEXT(kernel));
    *error = backend.error;
    backend_close(&backend);
    return !error->code;
}
