#include "clients/nats/roster.h"

#include <stdlib.h>
#include <string.h>

#include "clients/bridge/log.h"
#include "proto/rpc/wire.h"

enum { HEARTBEAT_VALUES = 16 * SHARD_LIMIT };

static const struct field member_fields[] = {
    {"id", FIELD_TEXT, FIELD_AT(struct member, id)},
    {"member", FIELD_TEXT, FIELD_AT(struct member, name)},
    {"arithmetic", FIELD_TEXT, FIELD_AT(struct member, arithmetic)},
    {"beat", FIELD_INTEGER, FIELD_AT(struct member, beat), .max = 0x1p53},
    {"taking", FIELD_FLAG, FIELD_AT(struct member, is_taking)},
    {"gone", FIELD_FLAG, FIELD_AT(struct member, is_gone)},
    {0},
};

static const struct field holding_fields[] = {
    {"settled", FIELD_FLAG, FIELD_AT(struct holding, is_settled)},
    {"lease", FIELD_INTEGER, FIELD_AT(struct holding, lease), .max = 0x1p53},
    {"sessions", FIELD_INTEGER, FIELD_AT(struct holding, sessions), .max = 0x1p53},
    {"load", FIELD_NUMBER, FIELD_AT(struct holding, load), .max = 1e9},
    {0},
};

void roster_close(struct roster *roster)
{
    free(roster->members);
}

void member_write(const struct member *member, const char *key, struct writer *writer)
{
    writer_map(writer, key);
    schema_write(member_fields, member, writer);
    writer_list(writer, "shards");
    for (size_t i = 0; i < SHARD_LIMIT; i++) {
        if (!member->holdings[i].is_held)
            continue;
        writer_map(writer, NULL);
        writer_integer(writer, "shard", (int64_t)i);
        schema_write(holding_fields, &member->holdings[i], writer);
        writer_end(writer);
    }
    writer_end(writer);
    writer_end(writer);
}

double member_load(const struct member *member)
{
    double load = 0;
    for (size_t i = 0; i < SHARD_LIMIT; i++)
        load += member->holdings[i].load;
    return load;
}

// Other keys are passed over, so that a later release can add some.
static bool read_known(const struct field *fields, const msgpack_object *map, void *target)
{
    for (; fields->name; fields++) {
        const msgpack_object *value = value_get(map, fields->name);
        if (!value || !schema_read_value(fields, value, (char *)target + fields->offset,
                                         fields->name, &(struct error){0}))
            return false;
    }
    return true;
}

static bool read_member(struct member *member, const msgpack_object *map, size_t shard_count)
{
    const msgpack_object *shards = value_get(map, "shards");
    for (size_t i = 0; i < value_count(shards); i++) {
        double shard = value_number(value_get(value_at(shards, i), "shard"));
        if (!(shard >= 0 && shard < (double)shard_count) ||
            !read_known(holding_fields, value_at(shards, i), &member->holdings[(size_t)shard]))
            return false;
        member->holdings[(size_t)shard].is_held = true;
    }
    return read_known(member_fields, map, member);
}

const struct member *roster_find(const struct roster *roster, const char *id)
{
    for (size_t i = 0; i < roster->count; i++)
        if (strcmp(roster->members[i].id, id) == 0)
            return &roster->members[i];
    return NULL;
}

static void forget(struct roster *roster, struct member *member, const char *why)
{
    log_message(NULL, "%s %s", member->name, why);
    *member = roster->members[--roster->count];
}

static struct member *enrol(struct roster *roster, const struct member *heard)
{
    struct member *member = (struct member *)roster_find(roster, heard->id);
    if (heard->is_gone) {
        if (member)
            forget(roster, member, "has left");
        return NULL;
    }
    if (!member) {
        struct member *members = reallocarray(roster->members, roster->count + 1, sizeof *members);
        if (!members)
            return NULL;
        roster->members = members;
        member = &members[roster->count++];
        log_message(NULL, "%s is a member (%s)", heard->name, heard->arithmetic);
    }
    *member = *heard;
    for (size_t i = 0; i < roster->shard_count; i++)
        if (member->holdings[i].lease)
            roster->last_heard[i] = member->holdings[i];
    return member;
}

const struct member *roster_take_heartbeat(struct roster *roster, const char *bytes, size_t size)
{
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    const msgpack_object *map =
        zone && size ? wire_decode(bytes, size, HEARTBEAT_VALUES, zone, &(struct error){0}) : NULL;
    struct member heard = {0};
    const struct member *member = NULL;
    if (read_member(&heard, map, roster->shard_count)) {
        pthread_mutex_lock(&roster->lock);
        member = enrol(roster, &heard);
        pthread_mutex_unlock(&roster->lock);
    }
    msgpack_zone_free(zone);
    return member;
}

void roster_age(struct roster *roster)
{
    pthread_mutex_lock(&roster->lock);
    for (size_t i = roster->count; i-- > 0;)
        if (++roster->members[i].missed_beats > BEATS_A_LEASE)
            forget(roster, &roster->members[i], "has not been heard for a whole lease");
    pthread_mutex_unlock(&roster->lock);
}

const struct member *roster_owner(const struct roster *roster, size_t shard)
{
    const struct member *owner = NULL;
    for (size_t i = 0; i < roster->count; i++) {
        const struct holding *holding = &roster->members[i].holdings[shard];
        if (holding->is_held && (!owner || holding->lease > owner->holdings[shard].lease))
            owner = &roster->members[i];
    }
    return owner;
}
