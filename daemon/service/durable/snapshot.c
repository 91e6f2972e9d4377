#include "daemon/service/durable/snapshot.h"

#include "daemon/service/state/arrivals.h"

enum { VERSION = 1, MOST_VALUES = 1 << 22 };

static const double BYTE_NS = 0.5;

static void free_bytes(struct task *task)
{
    writer_free(&((struct snapshot_task *)task)->bytes);
}

void snapshot_begin(struct snapshot_task *snapshot)
{
    snapshot->task.cleanup = free_bytes;
    writer_map(&snapshot->bytes, NULL);
    writer_integer(&snapshot->bytes, "version", VERSION);
}

void snapshot_write_host(struct snapshot_task *snapshot)
{
    const struct hosted_session *hosted = snapshot->task.hosted;
    struct writer *bytes = &snapshot->bytes;
    writer_encoded(bytes, "opened", hosted->settings.buffer.data, hosted->settings.buffer.size);
    event_list_write(&hosted->events, "events", bytes);
    if (snapshot->scope == SNAPSHOT_ALONE)
        return;
    arrivals_write(hosted, bytes);
    writer_flag(bytes, "stale_lags", hosted->has_stale_lags);
    if (hosted->undone.buffer.size)
        writer_encoded(bytes, "rolled_back", hosted->undone.buffer.data,
                       hosted->undone.buffer.size);
    writer_list(bytes, "producers");
    for (size_t i = hosted->producer_count; i-- > 0;) {
        writer_map(bytes, NULL);
        writer_text(bytes, "id", hosted->producers[i].id);
        writer_integer(bytes, "offset", (int64_t)hosted->producers[i].applied);
        writer_end(bytes);
    }
    writer_end(bytes);
}

void snapshot_write_core(struct task *task)
{
    session_save(task->hosted->core, "session", &((struct snapshot_task *)task)->bytes);
}

// The daemon's part comes last, since events can happen while a worker has the core.
static void complete(struct task *task)
{
    struct snapshot_task *snapshot = (struct snapshot_task *)task;
    snapshot_write_host(snapshot);
    writer_end(&snapshot->bytes);
    snapshot->next(task);
}

void snapshot_take(struct snapshot_task *snapshot, enum snapshot_scope scope, task_step *next)
{
    snapshot->scope = scope;
    snapshot->next = next;
    snapshot_begin(snapshot);
    task_work(&snapshot->task, snapshot_write_core,
              (double)snapshot->task.hosted->facts.bytes * BYTE_NS, complete);
}

static bool restore_producers(struct hosted_session *hosted, const msgpack_object *list,
                              struct error *error)
{
    struct stored {
        char id[WIRE_PRODUCER_SIZE];
        size_t offset;
    };
    static const struct field fields[] = {
        {"id", FIELD_TEXT, FIELD_AT(struct stored, id), .required = true},
        {"offset", FIELD_INTEGER, FIELD_AT(struct stored, offset), .max = 0x1p53, .required = true},
        {0},
    };
    hosted->producer_count = 0;
    for (size_t i = 0; i < value_count(list); i++) {
        struct stored stored;
        if (!schema_read(fields, value_at(list, i), &stored, "producers", error) ||
            !hosted_restore_producer(hosted, stored.id, stored.offset, error))
            return false;
    }
    return true;
}

static bool restore(struct hosted_session *hosted, const msgpack_object *map,
                    const struct session_limits *limits, struct error *error)
{
    const msgpack_object *opened = value_get(map, "opened"), *events = value_get(map, "events");
    double version = value_number(value_get(map, "version"));
    if (version > VERSION)
        return error_set(error, ERROR_INVALID, "it was saved by a newer narxd; upgrade this one");
    if (version != VERSION || !value_is_type(opened, MSGPACK_OBJECT_MAP) ||
        !value_get(map, "session"))
        return error_set(error, ERROR_INVALID, "it is not a saved session");
    session_free(hosted->core);
    hosted->core = session_load(value_get(map, "session"), limits, error);
    if (!hosted->core)
        return false;
    hosted->facts = session_facts(hosted->core);
    writer_clear(&hosted->settings);
    writer_value(&hosted->settings, NULL, opened);
    writer_clear(&hosted->undone);
    if (value_is_type(value_get(map, "rolled_back"), MSGPACK_OBJECT_MAP))
        writer_value(&hosted->undone, NULL, value_get(map, "rolled_back"));
    arrivals_read(hosted, map);
    hosted->has_stale_lags = value_is_true(value_get(map, "stale_lags"));
    event_list_clear(&hosted->events);
    for (size_t i = 0; i < value_count(events); i++) {
        struct event *event = event_read(value_at(events, i));
        if (event && !event->index) // format 1 has none
            event_number(&hosted->events, event);
        if (event)
            event_list_add(&hosted->events, event, RECENT_EVENTS);
    }
    return restore_producers(hosted, value_get(map, "producers"), error);
}

bool snapshot_restore(struct hosted_session *hosted, const void *bytes, size_t size,
                      const struct session_limits *limits, struct error *error)
{
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    const msgpack_object *map = wire_decode(bytes, size, MOST_VALUES, zone, error);
    bool restored = map && restore(hosted, map, limits, error);
    if (!restored)
        error->where = NULL;
    msgpack_zone_free(zone);
    return restored;
}
