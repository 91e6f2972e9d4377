#include "clients/mqtt/settings.h"

#include <mosquitto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PLAIN_PORT = 1883, TLS_PORT = 8883 };

#define AT(member) FIELD_AT(struct bridge_settings, member)

static const struct field bridge_fields[] = {
    {"broker", FIELD_TEXT, AT(broker), .required = true,
     .help = "mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS"},
    {"client_id", FIELD_TEXT, AT(client_id), .help = "The bridge's name at the broker"},
    CREDENTIAL_FIELDS(struct bridge_settings),
    {"narxd", FIELD_TEXT, AT(narxd), .help = "The daemon's socket path or HOST:PORT"},
    {"token_file", FIELD_TEXT, AT(token_file), .help = "Holds the daemon's token, for TCP"},
    {"state", FIELD_TEXT, AT(state), .help = "The directory that holds the spool"},
    {"spool_bytes", FIELD_INTEGER, AT(spool_bytes), .min = 4096, .max = 0x1p50, .initial = 0x1p30,
     .unit = "bytes", .help = "Messages that may wait on disk for narxd"},
    {"samples", FIELD_VALUE, AT(samples), .help = "A list of topics that carry samples"},
    {"feeds", FIELD_VALUE, AT(feeds), .help = "A list of feeds to publish"},
    {0},
};

static const struct field sample_topic_fields[] = {
    {"topic", FIELD_TEXT, FIELD_AT(struct sample_topic, topic), .required = true,
     .help = "The MQTT topic that carries the samples"},
    {"session", FIELD_TEXT, FIELD_AT(struct sample_topic, session), .required = true,
     .help = "The session that takes them"},
    {"settings", FIELD_VALUE, FIELD_AT(struct sample_topic, settings),
     .help = "Opens the session, if it does not exist"},
    RIG_FIELDS(struct sample_topic),
    {0},
};

static const struct field feed_topic_fields[] = {
    {"topic", FIELD_TEXT, FIELD_AT(struct feed_topic, topic), .initial_text = "narxd/{session}",
     .help = "The MQTT topic to publish on"},
    {"qos", FIELD_INTEGER, FIELD_AT(struct feed_topic, qos), .max = 2,
     .help = "The quality of service"},
    FEED_FIELDS(struct feed_topic),
    {0},
};

const char *feed_topic_expand(const struct feed_topic *entry, const char *session,
                              char topic[EXPANDED_TOPIC_SIZE])
{
    const char *place = strstr(entry->topic, "{session}");
    char *at = mempcpy(topic, entry->topic, place ? (size_t)(place - entry->topic) : 0);
    for (; place && *session; session++)
        *at++ = (char)(strchr("/+#$", *session) ? '_' : *session);
    stpcpy(at, place ? place + strlen("{session}") : entry->topic);
    return topic;
}

static bool read_broker(struct bridge_settings *settings, const msgpack_object *map,
                        struct error *error)
{
    const char *text = settings->broker, *host = strstr(text, "://");
    settings->tls = strncmp(text, "mqtts://", strlen("mqtts://")) == 0;
    bool known = settings->tls || strncmp(text, "mqtt://", strlen("mqtt://")) == 0;
    host = host ? host + strlen("://") : text;
    bool bracket = *host == '[';
    size_t length = strcspn(host + bracket, bracket ? "]" : ":/@");
    char *end = (char *)host + bracket + length;
    end += bracket && *end;
    long port = *end == ':' ? strtol(end + 1, &end, 10) : settings->tls ? TLS_PORT : PLAIN_PORT;
    if (!known || !length || *end || port < 1 || port > UINT16_MAX)
        return error_at(error, value_get(map, "broker"),
                        "broker must be mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS");
    snprintf(settings->host, sizeof settings->host, "%.*s", (int)length, host + bracket);
    settings->port = (int)port;
    return true;
}

static bool read_secrets(struct bridge_settings *settings, const msgpack_object *map,
                         struct error *error)
{
    credential_find("token", settings->token_file);
    return (!*settings->token_file || token_read(settings->token_file, settings->token, error)) &&
           credentials_load(&settings->credentials, map,
                            settings->tls ? NULL : "an mqtts:// broker", error);
}

static bool read_sample_topic(struct bridge_settings *settings, size_t index, struct error *error)
{
    struct sample_topic *entry = &settings->sample_topics[index];
    const msgpack_object *map = entry->map = value_at(settings->samples, index);
    const msgpack_object *topic = value_get(map, "topic");
    schema_defaults(sample_topic_fields, entry);
    if (!schema_read(sample_topic_fields, map, entry, "", error) ||
        !rig_settings_check(&entry->record, map, error))
        return false;
    if (!*entry->topic || mosquitto_sub_topic_check(entry->topic) != MOSQ_ERR_SUCCESS)
        return error_at(error, topic, "\"%s\" is not an MQTT topic", entry->topic);
    if (strncmp(entry->topic, "$share/", strlen("$share/")) == 0)
        return error_at(error, topic,
                        "a shared subscription would split the series; use the topic itself");
    if (strpbrk(entry->topic, "+#") && entry->record.format != RIG_INFLUX)
        return error_at(error, topic,
                        "a wildcard would mix several series in one session; name one topic");
    for (size_t i = 0; i < index; i++)
        if (strcmp(settings->sample_topics[i].session, entry->session) == 0)
            return error_at(error, value_get(map, "session"),
                            "a session takes samples from one entry only");
    return true;
}

static bool read_feed_topic(struct bridge_settings *settings, size_t index, struct error *error)
{
    struct feed_topic *entry = &settings->feed_topics[index];
    const msgpack_object *map = value_at(settings->feeds, index);
    schema_defaults(feed_topic_fields, entry);
    if (!schema_read(feed_topic_fields, map, entry, "", error) ||
        !feed_read_topics(&entry->feed, &entry->topics, error))
        return false;
    char topic[EXPANDED_TOPIC_SIZE];
    if (!*feed_topic_expand(entry, entry->feed.session, topic) ||
        mosquitto_pub_topic_check(topic) != MOSQ_ERR_SUCCESS)
        return error_at(error, map, "cannot publish on \"%s\"; a topic has no + or #", topic);
    for (size_t i = 0; i < settings->sample_topic_count; i++) {
        const struct sample_topic *samples = &settings->sample_topics[i];
        bool same = false, own = false;
        mosquitto_topic_matches_sub(samples->topic,
                                    feed_topic_expand(entry, entry->feed.session, topic), &same);
        if (strpbrk(entry->feed.session, "*?["))
            mosquitto_topic_matches_sub(samples->topic,
                                        feed_topic_expand(entry, samples->session, topic), &own);
        if (same || own)
            return error_at(error, map,
                            "this feed would come back as samples on %s; choose another topic",
                            samples->topic);
    }
    return true;
}

static bool read_routes(struct bridge_settings *settings, const msgpack_object *map,
                        struct error *error)
{
    const msgpack_object *lists[] = {settings->samples, settings->feeds};
    for (size_t i = 0; i < 2; i++)
        if (lists[i] &&
            (lists[i]->type != MSGPACK_OBJECT_ARRAY || value_count(lists[i]) > ROUTE_LIMIT))
            return error_at(error, lists[i], "expected a list of up to %d entries", ROUTE_LIMIT);
    settings->sample_topic_count = value_count(settings->samples);
    settings->feed_topic_count = value_count(settings->feeds);
    if (!settings->sample_topic_count && !settings->feed_topic_count)
        return error_at(error, map, "there is nothing to bridge; add samples or feeds");
    settings->sample_topics =
        calloc(settings->sample_topic_count + 1, sizeof *settings->sample_topics);
    settings->feed_topics = calloc(settings->feed_topic_count + 1, sizeof *settings->feed_topics);
    if (!settings->sample_topics || !settings->feed_topics)
        return error_no_memory(error);
    for (size_t i = 0; i < settings->sample_topic_count; i++)
        if (!read_sample_topic(settings, i, error))
            return false;
    for (size_t i = 0; i < settings->feed_topic_count; i++)
        if (!read_feed_topic(settings, i, error))
            return false;
    return true;
}

// The broker keeps messages under this name while the bridge is away, so it must not change, and
// two bridges must not share it.
static void choose_client_id(struct bridge_settings *settings, const char *path)
{
    char host[64] = "", *absolute = realpath(path, NULL);
    uint32_t digest = 0;
    gethostname(host, sizeof host - 1);
    for (const char *at = absolute ? absolute : path; *at; at++)
        digest = digest * 131 + (unsigned char)*at;
    free(absolute);
    snprintf(settings->client_id, sizeof settings->client_id, "narxd-%s-%08x", host, digest);
}

// Beside the daemon's directory, which may belong to another user.
static void choose_state(struct bridge_settings *settings)
{
    const char *given = getenv("STATE_DIRECTORY");
    char daemons[PATH_MAX];
    if (given && *given)
        snprintf(settings->state, PATH_MAX, "%.*s", (int)strcspn(given, ":"), given);
    else
        snprintf(settings->state, PATH_MAX, "%.4000s-mqtt", address_state_directory(daemons));
}

bool bridge_settings_load(struct bridge_settings *settings, const char *path, struct error *error)
{
    *settings = (struct bridge_settings){.file = yaml_from_file(path, error)};
    if (!settings->file)
        return false;
    const msgpack_object *map = yaml_root(settings->file);
    schema_defaults(bridge_fields, settings);
    choose_client_id(settings, path);
    choose_state(settings);
    return (schema_read(bridge_fields, map, settings, "", error) &&
            read_broker(settings, map, error) && read_secrets(settings, map, error) &&
            read_routes(settings, map, error)) ||
           yaml_locate(settings->file, error);
}

void bridge_settings_free(struct bridge_settings *settings)
{
    free(settings->sample_topics);
    free(settings->feed_topics);
    yaml_free(settings->file);
}
