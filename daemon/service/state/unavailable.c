#include "daemon/service/state/unavailable.h"

#include <string.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/state/service_state.h"

GAUGE(unavailable_sessions, "Stored sessions that are damaged or past a limit, and not served")

bool unavailable_add(struct service *service, const struct hosted_session *failed,
                     struct error *error)
{
    struct hosted_session *hosted = hosted_new(failed->name);
    if (!hosted)
        return error_no_memory(error);
    hosted->service = service;
    hosted->journal.id = failed->journal.id;
    hosted->facts.seq = failed->facts.seq;
    bool needs_room = failed->trouble.code == ERROR_LIMIT || failed->trouble.code == ERROR_MEMORY;
    error_record(&hosted->trouble, needs_room ? failed->trouble.code : ERROR_STORAGE, NULL,
                 "the session %s is kept but not served: %s; %s, roll it back to a checkpoint, or "
                 "delete it",
                 hosted->name, failed->trouble.text,
                 needs_room ? "restart narxd with room for it" : "restore a backup");
    log_error("%s", hosted->trouble.text);
    LIST_INSERT_HEAD(&service->unavailable, hosted, unavailable_link);
    unavailable_sessions_counter.value++;
    return true;
}

struct hosted_session *unavailable_find(const struct service *service, const char *name)
{
    struct hosted_session *hosted = LIST_FIRST(&service->unavailable);
    while (hosted && strcmp(hosted->name, name) != 0)
        hosted = LIST_NEXT(hosted, unavailable_link);
    return hosted;
}

void unavailable_remove(struct hosted_session *hosted)
{
    LIST_REMOVE(hosted, unavailable_link);
    unavailable_sessions_counter.value--;
    hosted_release(hosted);
}

void unavailable_write(const struct service *service, const char *pattern, struct writer *writer)
{
    const struct hosted_session *hosted;
    if (LIST_EMPTY(&service->unavailable))
        return;
    writer_list(writer, "unavailable");
    LIST_FOREACH (hosted, &service->unavailable, unavailable_link) {
        if (!hosted_matches(hosted, pattern))
            continue;
        writer_map(writer, NULL);
        writer_text(writer, "session", hosted->name);
        writer_text(writer, "reason", hosted->trouble.text);
        writer_end(writer);
    }
    writer_end(writer);
}
