#include "daemon/service/recovery/replay.h"

#include <string.h>

#include "daemon/service/state/request.h"

enum { SAMPLES_AT_ONCE = 1024 };

void replay_free(struct replay *replay)
{
    yield_free(&replay->yield);
    msgpack_sbuffer_destroy(&replay->samples);
}

static bool replay_samples(struct replay *replay, const struct store_record *record)
{
    struct session_facts facts = session_facts(replay->core);
    size_t row_bytes = layout_sample_width(&facts.layout) * sizeof(double);
    size_t count = record->data.size / row_bytes;
    double *aligned = buffer_resize(&replay->samples, MIN(count, SAMPLES_AT_ONCE) * row_bytes);
    if (!aligned)
        return error_no_memory(replay->error);
    for (size_t done = 0, some; done < count; done += some) {
        some = MIN(count - done, SAMPLES_AT_ONCE);
        if (!yield_prepare(&replay->yield, &facts, some, replay->error))
            return false;
        memcpy(aligned, record->data.data + done * row_bytes, some * row_bytes);
        yield_push(&replay->yield, replay->core, aligned, some);
        if (!replay->take_results(replay, record))
            return false;
    }
    return true;
}

static bool run_verb(struct replay *replay, const char *name, const msgpack_object *parameters)
{
    const struct session_verb *verb = command_named(name);
    if (!verb)
        return error_set(replay->error, ERROR_STORAGE,
                         "its journal holds the command %s, from a newer narxd", name);
    struct session_facts facts = session_facts(replay->core);
    struct writer reply = {0};
    writer_map(&reply, NULL);
    bool ran = yield_prepare(&replay->yield, &facts, 0, replay->error) &&
               yield_command(&replay->yield, replay->core, verb, parameters, &reply, replay->error);
    writer_free(&reply);
    return ran;
}

bool replay_verb(struct session *core, const char *name, const msgpack_object *parameters,
                 struct error *error)
{
    struct replay replay = {core, error};
    bool ran = run_verb(&replay, name, parameters);
    replay_free(&replay);
    return ran;
}

static bool replay_command(struct replay *replay, const struct store_record *record)
{
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    const msgpack_object *parameters =
        wire_decode(record->data.data, record->data.size, SIZE_MAX, zone, replay->error);
    bool ran = parameters && run_verb(replay, record->label, parameters);
    if (!ran)
        replay->error->where = NULL;
    msgpack_zone_free(zone);
    return ran && replay->take_results(replay, record);
}

bool replay_record(struct replay *replay, const struct store_record *record)
{
    if (record->kind == RECORD_SAMPLES)
        return replay_samples(replay, record);
    return record->kind != RECORD_COMMAND || replay_command(replay, record);
}
