#include "daemon/service/requests/lifecycle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/durable/entries.h"
#include "daemon/service/durable/schedule.h"
#include "daemon/service/feeds/feed.h"
#include "daemon/service/requests/methods.h"
#include "daemon/service/serving/publish.h"
#include "daemon/service/serving/serving.h"
#include "daemon/service/state/memory.h"
#include "daemon/service/state/registry.h"
#include "daemon/service/state/session_status.h"
#include "daemon/service/state/unavailable.h"

enum { OPEN_NS = 100000 };

COUNTER(refused_sessions, "Sessions refused by limits.sessions")
COUNTER(refused_models, "Sessions refused because their model was past a limit")

static struct hosted_session *build(const char *name, const msgpack_object *settings,
                                    const struct config *config, struct error *error)
{
    struct session_limits limits = config_session_limits(config);
    if (!hosted_check_name(name, "session", error))
        return NULL;
    struct hosted_session *hosted = hosted_new(name);
    if (hosted && (hosted->core = session_open(settings, &limits, error)))
        session_write_settings(hosted->core, NULL, &hosted->settings);
    if (!hosted || hosted->settings.failed)
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
    else if (hosted->core)
        return hosted;
    refused_models_counter.value += error->code == ERROR_LIMIT;
    hosted_release(hosted);
    return NULL;
}

static bool same_bytes(const struct writer *a, const struct writer *b)
{
    return a->buffer.size == b->buffer.size &&
           memcmp(a->buffer.data, b->buffer.data, a->buffer.size) == 0;
}

// True if a stored setting is not as wanted, and then its dotted name is in `path`. A lag that is
// wanted open may be set, since that is one of the choices.
static bool differs(const msgpack_object *stored, const msgpack_object *wanted, char *path,
                    size_t size)
{
    if (!value_is_type(stored, MSGPACK_OBJECT_MAP) || !value_is_type(wanted, MSGPACK_OBJECT_MAP))
        return !stored || !wanted || !msgpack_object_equal(*stored, *wanted);
    size_t used = strlen(path);
    for (const msgpack_object_kv *entry = wanted->via.map.ptr;
         entry < wanted->via.map.ptr + wanted->via.map.size; entry++) {
        snprintf(path + used, size - used, "%s%.*s", used ? "." : "", VALUE_TEXT(&entry->key));
        if (differs(value_get(stored, path + used + (used > 0)), &entry->val, path, size))
            return true;
    }
    path[used] = '\0';
    return stored->via.map.size != wanted->via.map.size &&
           strncmp(path, "lags.", strlen("lags.")) != 0;
}

// Settings stored by an earlier release are spelt as this one would before they are compared.
static bool check_same(const struct hosted_session *existing, const struct hosted_session *wanted,
                       struct error *error)
{
    if (same_bytes(&existing->settings, &wanted->settings))
        return true;
    msgpack_unpacked trees[2] = {0};
    const msgpack_object *stored = writer_decode(&existing->settings, &trees[0]);
    struct hosted_session *respelt =
        stored ? build(existing->name, stored, existing->service->config, error) : NULL;
    char path[2 * CHANNEL_NAME_SIZE] = "";
    bool same = respelt && !differs(writer_decode(&respelt->settings, &trees[0]),
                                    writer_decode(&wanted->settings, &trees[1]), path, sizeof path);
    msgpack_unpacked_destroy(&trees[0]);
    msgpack_unpacked_destroy(&trees[1]);
    hosted_release(respelt);
    return same || error_set(error, ERROR_EXISTS,
                             "the session %s exists with other settings%s%s%s; delete it, or "
                             "choose another name",
                             existing->name, *path ? " (" : "", path, *path ? " differs)" : "");
}

static bool list(struct service *service, struct hosted_session *hosted, struct error *error)
{
    size_t limit = service->config->limits.sessions;
    size_t bytes = session_facts(hosted->core).bytes;
    const struct hosted_session *unavailable = unavailable_find(service, hosted->name);
    if (unavailable) {
        *error = unavailable->trouble;
    } else if (registry_find(service, hosted->name, NULL)) {
        error_record(error, ERROR_EXISTS, NULL,
                     "the session %s exists; delete it, or choose another name", hosted->name);
    } else if (service->session_count >= limit) {
        refused_sessions_counter.value++;
        error_record(error, ERROR_LIMIT, NULL,
                     "there are %zu sessions already; delete some, or raise limits.sessions",
                     limit);
    } else if (service->journal->store && bytes > ENTRY_MOST_BYTES) {
        refused_models_counter.value++;
        error_record(error, ERROR_LIMIT, NULL,
                     "the session can grow to %zu MB, and the store holds at most %d MB of one; "
                     "use a smaller history or model",
                     bytes / 1000000, ENTRY_MOST_BYTES / 1000000);
    } else if (service_has_memory(service, bytes, error) && registry_add(service, hosted, error)) {
        return true;
    }
    hosted_release(hosted);
    return false;
}

static void announce_opened(struct hosted_session *hosted)
{
    feed_attach(hosted);
    publish_event(hosted, "opened", "the session was opened");
    schedule_snapshot(hosted);
}

static void write_reply(const struct hosted_session *hosted, bool created, struct writer *reply)
{
    writer_text(reply, "session", hosted->name);
    writer_flag(reply, "created", created);
    status_write_layout(hosted, reply);
    if (journal_trouble(hosted->service->journal))
        writer_text(reply, "storage", journal_trouble(hosted->service->journal));
}

void lifecycle_admit(struct task *task, struct hosted_session *hosted)
{
    if (!list(task->service, hosted, &task->error)) {
        task_finish(task);
        return;
    }
    announce_opened(hosted);
    task->hosted = hosted_retain(hosted);
    write_reply(hosted, true, &task->reply);
    client_spend(task->client, OPEN_NS);
    task_enqueue(task, journal_finish_when_stored);
}

struct open_parameters {
    struct session_parameter named;
    const msgpack_object *settings;
};

static const struct field open_fields[] = {
    SESSION_FIELD,
    {"settings", FIELD_VALUE, FIELD_AT(struct open_parameters, settings),
     .help = "the session's settings; without them it must exist"},
    {0},
};

static bool open_session(struct request *request)
{
    struct open_parameters parameters;
    if (!request_read(request, &parameters))
        return false;
    const char *name = parameters.named.session;
    struct hosted_session *existing =
        registry_find(request->service, name, parameters.settings ? NULL : request->error);
    struct hosted_session *wanted =
        parameters.settings && request_require(request, ACCESS_WRITE)
            ? build(name, parameters.settings, request->service->config, request->error)
            : NULL;
    if (parameters.settings ? !wanted : !existing)
        return false;
    struct task *task = existing ? NULL : task_for_request(request, NULL, sizeof *task, 0);
    if (task) {
        lifecycle_admit(task, wanted);
        return true;
    }
    bool attaches = existing && (!wanted || check_same(existing, wanted, request->error));
    if (attaches)
        write_reply(existing, false, request->reply);
    hosted_release(wanted);
    return attaches;
}

// At once, so that the name is free for the next request. Tasks under way keep the rest alive.
static bool delete_session(struct request *request)
{
    struct hosted_session *hosted =
        request_read_stored_session(request, &(struct session_parameter){0});
    struct task *task = hosted ? task_for_request(request, hosted, sizeof *task, 0) : NULL;
    if (!task)
        return false;
    bool is_unavailable = unavailable_find(request->service, hosted->name);
    publish_event(hosted, "deleted", "the session was deleted");
    journal_add(hosted, ENTRY_DELETE, "", NULL);
    hosted->deleted = true;
    (is_unavailable ? unavailable_remove : serving_end)(hosted);
    journal_finish_when_stored(task);
    return true;
}

const struct method session_methods[] = {
    {"open", "Create a session, or attach to one", open_fields, ACCESS_READ, open_session},
    {"delete", "Delete a session with its journal and checkpoints", session_fields, ACCESS_WRITE,
     delete_session},
    {0},
};

static struct hosted_session *build_configured(const struct config *config, size_t index,
                                               struct error *error)
{
    const msgpack_object_kv *entry = &config->sessions->via.map.ptr[index];
    struct session_parameter named;
    if (!schema_read_value(session_fields, &entry->key, named.session, "a session's name", error))
        return NULL;
    struct hosted_session *hosted = build(named.session, &entry->val, config, error);
    if (!hosted) {
        error->where = error->where ? error->where : &entry->key;
        error_prepend(error, "session %s", named.session);
    }
    return hosted;
}

static size_t configured_count(const struct config *config)
{
    return config->sessions ? config->sessions->via.map.size : 0;
}

bool lifecycle_check_configured(const struct config *config, struct error *error)
{
    if (config->sessions && config->sessions->type != MSGPACK_OBJECT_MAP)
        return error_at(error, config->sessions,
                        "sessions must be a map from each name to its settings, as in "
                        "oven: {inputs: [power], outputs: [temperature]}");
    if (configured_count(config) > config->limits.sessions)
        return error_at(error, config->sessions, "there are more sessions than limits.sessions");
    for (size_t i = 0; i < configured_count(config); i++) {
        struct hosted_session *hosted = build_configured(config, i, error);
        if (!hosted)
            return false;
        hosted_release(hosted);
    }
    return true;
}

// `*added` stays NULL for a session that exists.
static bool add_configured(struct service *service, size_t index, struct hosted_session **added,
                           struct error *error)
{
    struct hosted_session *wanted = build_configured(service->config, index, error);
    if (!wanted)
        return false;
    const struct hosted_session *existing = registry_find(service, wanted->name, NULL);
    if (unavailable_find(service, wanted->name)) {
        hosted_release(wanted);
        return true;
    }
    if (!existing) {
        *added = list(service, wanted, error) ? wanted : NULL;
        return *added;
    }
    // Refusing to start would leave no daemon to export or delete the old session with.
    if (!check_same(existing, wanted, error))
        log_warning("the configured settings are not used: %s", error->text);
    hosted_release(wanted);
    return true;
}

bool lifecycle_open_configured(struct service *service, struct error *error)
{
    size_t count = configured_count(service->config);
    struct hosted_session **added = calloc(count + 1, sizeof(struct hosted_session *));
    if (!added)
        return error_no_memory(error);
    bool opened = true;
    for (size_t i = 0; opened && i < count; i++)
        opened = add_configured(service, i, &added[i], error);
    for (size_t i = 0; i < count; i++)
        if (added[i])
            (opened ? announce_opened : serving_end)(added[i]);
    free(added);
    return opened;
}
