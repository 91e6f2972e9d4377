#include "daemon/service/state/registry.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/state/service_state.h"
#include "daemon/service/state/unavailable.h"
#include "proto/base/suggest.h"

enum { MOST_SUGGESTED = 1000 };

GAUGE(sessions, "Sessions that are open")

// Where `name` is or would be.
static size_t position(const struct service *service, const char *name, bool *found)
{
    size_t low = 0, high = service->session_count;
    *found = false;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(name, service->sessions[middle]->name);
        if (order == 0) {
            *found = true;
            return middle;
        }
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

size_t registry_first_after(const struct service *service, const char *name)
{
    bool found;
    size_t at = position(service, name, &found);
    return at + found;
}

struct hosted_session *registry_find(const struct service *service, const char *name,
                                     struct error *error)
{
    bool found;
    size_t at = position(service, name, &found);
    if (found || !error)
        return found ? service->sessions[at] : NULL;
    const struct hosted_session *unavailable = unavailable_find(service, name);
    if (unavailable) {
        *error = unavailable->trouble;
        return NULL;
    }
    struct suggestion suggestion = {.typed = name, .length = strlen(name)};
    for (size_t i = 0; service->session_count <= MOST_SUGGESTED && i < service->session_count; i++)
        suggest_offer(&suggestion, service->sessions[i]->name);
    error_record(error, ERROR_NOT_FOUND, NULL, "there is no session \"%s\"; %s", name,
                 suggestion.nearest ? suggest_advice(&suggestion) : "open it first");
    return NULL;
}

bool registry_add(struct service *service, struct hosted_session *hosted, struct error *error)
{
    if (service->session_count == service->session_capacity) {
        size_t capacity = 2 * service->session_capacity + 16;
        struct hosted_session **sessions =
            reallocarray(service->sessions, capacity, sizeof(struct hosted_session *));
        if (!sessions)
            return error_no_memory(error);
        service->sessions = sessions;
        service->session_capacity = capacity;
    }
    writer_clear(&hosted->layout);
    writer_map(&hosted->layout, NULL);
    session_write_layout(hosted->core, &hosted->layout);
    writer_end(&hosted->layout);
    if (hosted->layout.failed || hosted->settings.failed)
        return error_no_memory(error);
    bool found;
    size_t at = position(service, hosted->name, &found);
    memmove(&service->sessions[at + 1], &service->sessions[at],
            (service->session_count - at) * sizeof(struct hosted_session *));
    service->sessions[at] = hosted;
    sessions_counter.value = ++service->session_count;
    hosted->service = service;
    struct session_facts facts = session_facts(hosted->core);
    hosted_take_facts(hosted, &facts);
    return true;
}

void registry_remove(struct hosted_session *hosted)
{
    struct service *service = hosted->service;
    bool found;
    size_t at = position(service, hosted->name, &found);
    sessions_counter.value = --service->session_count;
    memmove(&service->sessions[at], &service->sessions[at + 1],
            (service->session_count - at) * sizeof(struct hosted_session *));
    hosted_set_writer(hosted, NULL);
    hosted->deleted = true;
}
