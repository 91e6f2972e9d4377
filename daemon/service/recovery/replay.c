#include "daemon/service/recovery/replay.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/service/base/command_lookup.h"
#include "proto/rpc/wire.h"

enum { SAMPLES_AT_ONCE = 1024 };

void replay_free(struct replay *replay)
{
    effects_free(&replay->effects);
    msgpack_sbuffer_destroy(&replay->samples);
}

static bool replay_samples(struct replay *replay, const struct store_entry *entry)
{
    struct session_facts facts = session_facts(replay->core);
    size_t row_bytes = layout_sample_width(&facts.layout) * sizeof(double);
    size_t count = entry->data.size / row_bytes;
    double *aligned = buffer_resize(&replay->samples, MIN(count, SAMPLES_AT_ONCE) * row_bytes);
    if (!aligned)
        return error_no_memory(replay->error);
    for (size_t done = 0, some; done < count; done += some) {
        some = MIN(count - done, SAMPLES_AT_ONCE);
        if (!effects_prepare(&replay->effects, &facts, some, replay->error))
            return false;
        memcpy(aligned, entry->data.data + done * row_bytes, some * row_bytes);
        effects_of_push(&replay->effects, replay->core, aligned, some);
        if (!replay->take_results(replay, entry))
            return false;
    }
    return true;
}

static bool run_command(struct replay *replay, const char *name, const msgpack_object *parameters)
{
    const struct session_command *command = command_named(name);
    if (!command)
        return error_set(replay->error, ERROR_STORAGE,
                         "its journal holds the command %s, from a newer narxd", name);
    struct session_facts facts = session_facts(replay->core);
    struct writer reply = {0};
    writer_map(&reply, NULL);
    bool ran = effects_prepare(&replay->effects, &facts, 0, replay->error) &&
               effects_of_command(&replay->effects, replay->core, command, parameters, &reply,
                                  replay->error);
    writer_free(&reply);
    return ran;
}

bool replay_command(struct session *core, const char *name, const msgpack_object *parameters,
                    struct error *error)
{
    struct replay replay = {core, error};
    bool ran = run_command(&replay, name, parameters);
    replay_free(&replay);
    return ran;
}

static bool replay_entry_command(struct replay *replay, const struct store_entry *entry)
{
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    const msgpack_object *parameters =
        wire_decode(entry->data.data, entry->data.size, SIZE_MAX, zone, replay->error);
    bool ran = parameters && run_command(replay, entry->label, parameters);
    if (!ran)
        replay->error->where = NULL;
    msgpack_zone_free(zone);
    return ran && replay->take_results(replay, entry);
}

bool replay_entry(struct replay *replay, const struct store_entry *entry)
{
    if (entry->kind == ENTRY_SAMPLES)
        return replay_samples(replay, entry);
    return entry->kind != ENTRY_COMMAND || replay_entry_command(replay, entry);
}
