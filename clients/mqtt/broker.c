#include "clients/mqtt/broker.h"

#include <inttypes.h>
#include <mosquitto.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/mqtt/report.h"
#include "proto/now.h"

enum { KEEPALIVE_S = 15, FIRST_PAUSE_MS = 100, LONGEST_PAUSE_MS = 5000, STABLE_MS = 5000 };
enum { BURST = 1024, MOST_UNSENT = 1024, HIGHEST_QOS = 2, REFUSED_QOS = 0x80 };

struct broker {
    const struct bridge_settings *settings;
    struct broker_handler handler;
    struct mosquitto *client;
    bool dialled, connected;
    uint64_t retry_ms, pause_ms, connected_ms;
    size_t unsent, unconfirmed;
    uint64_t packets, messages, retained, repeats;
    struct throttle log;
    char detail[ERROR_TEXT_SIZE]; // why this attempt to connect is failing

    // A broker resends QoS 1 messages whose acknowledgement it missed, under their old ids.
    bool resending;
    uint16_t last_id;
    uint64_t digests[UINT16_MAX + 1];
};

static bool is_repeat(struct broker *broker, const struct mosquitto_message *message)
{
    uint64_t digest = 1;
    for (int i = 0; i < message->payloadlen; i++)
        digest = digest * 1099511628211U + ((const unsigned char *)message->payload)[i];
    uint16_t id = (uint16_t)message->mid;
    if (broker->resending && broker->digests[id] == digest &&
        (uint16_t)(broker->last_id - id) <= INT16_MAX)
        return true;
    broker->resending = false;
    broker->digests[broker->last_id = id] = digest;
    return false;
}

static void on_message(struct mosquitto *client, void *context,
                       const struct mosquitto_message *message)
{
    (void)client;
    struct broker *broker = context;
    broker->packets++;
    if (message->retain) {
        broker->retained++;
    } else if (message->qos == 1 && is_repeat(broker, message)) {
        broker->repeats++;
    } else if (message->payloadlen) {
        broker->messages++;
        broker->handler.message(broker->handler.context, message->topic, message->payload,
                                (size_t)message->payloadlen);
    }
}

static void on_publish(struct mosquitto *client, void *context, int id)
{
    (void)client;
    (void)id;
    struct broker *broker = context;
    broker->packets++;
    broker->unsent -= broker->unsent > 0;
}

static void on_subscribe(struct mosquitto *client, void *context, int id, int count,
                         const int *granted)
{
    (void)client;
    (void)id;
    struct broker *broker = context;
    const struct bridge_settings *settings = broker->settings;
    size_t index = settings->source_count - broker->unconfirmed;
    if (!broker->unconfirmed)
        return;
    if (count && *granted == REFUSED_QOS)
        report(NULL, "the broker refuses a subscription to %s", settings->sources[index].topic);
    if (--broker->unconfirmed == 0)
        report(NULL, "connected to %s", settings->broker);
}

// Only the log tells why TLS failed.
static void on_log(struct mosquitto *client, void *context, int level, const char *text)
{
    (void)client;
    struct broker *broker = context;
    if (level == MOSQ_LOG_ERR && !*broker->detail)
        snprintf(broker->detail, sizeof broker->detail, "%s", text);
}

static void on_connect(struct mosquitto *client, void *context, int refusal, int session_present)
{
    struct broker *broker = context;
    const struct bridge_settings *settings = broker->settings;
    if (refusal) {
        snprintf(broker->detail, sizeof broker->detail, "%s", mosquitto_connack_string(refusal));
        return;
    }
    mosquitto_log_callback_set(client, NULL);
    broker->connected = true;
    broker->connected_ms = now_steady_ms();
    broker->resending = session_present & 1;
    broker->unsent = 0;
    broker->unconfirmed = settings->source_count;
    for (size_t i = 0; i < settings->source_count; i++)
        mosquitto_subscribe(client, NULL, settings->sources[i].topic, HIGHEST_QOS);
    if (!settings->source_count)
        report(NULL, "connected to %s", settings->broker);
}

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

// The broker's certificate is always checked, against the system's authorities by default.
static int configure_tls(struct mosquitto *client, const struct bridge_settings *settings)
{
    int status = mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, !*settings->ca_file);
    if (status || (!*settings->ca_file && !*settings->cert_file))
        return status;
    return mosquitto_tls_set(client, or_null(settings->ca_file),
                             *settings->ca_file ? NULL : "/etc/ssl/certs",
                             or_null(settings->cert_file), or_null(settings->key_file), NULL);
}

struct broker *broker_new(const struct bridge_settings *settings,
                          const struct broker_handler *handler, struct error *error)
{
    mosquitto_lib_init();
    struct broker *broker = calloc(1, sizeof *broker);
    struct mosquitto *client = broker ? mosquitto_new(settings->client_id, false, broker) : NULL;
    int status = client ? mosquitto_username_pw_set(client, or_null(settings->username),
                                                    or_null(settings->password))
                        : MOSQ_ERR_ERRNO;
    if (!status && settings->tls)
        status = configure_tls(client, settings);
    if (status) {
        error_record(error, ERROR_IO, NULL, "cannot set up MQTT: %s", mosquitto_strerror(status));
        mosquitto_destroy(client);
        free(broker);
        return NULL;
    }
    broker->settings = settings;
    broker->handler = *handler;
    broker->client = client;
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_connect_with_flags_callback_set(client, on_connect);
    mosquitto_subscribe_callback_set(client, on_subscribe);
    mosquitto_message_callback_set(client, on_message);
    mosquitto_publish_callback_set(client, on_publish);
    return broker;
}

void broker_free(struct broker *broker)
{
    if (!broker)
        return;
    report(NULL, "took %" PRIu64 " messages; skipped %" PRIu64 " retained and %" PRIu64 " repeated",
           broker->messages, broker->retained, broker->repeats);
    mosquitto_disconnect(broker->client);
    mosquitto_destroy(broker->client);
    mosquitto_lib_cleanup();
    free(broker);
}

struct pollfd broker_wanted(const struct broker *broker)
{
    return (struct pollfd){broker->dialled ? mosquitto_socket(broker->client) : -1,
                           mosquitto_want_write(broker->client) ? POLLIN | POLLOUT : POLLIN};
}

static void lose(struct broker *broker, int status)
{
    report(&broker->log, "%s %s: %s", broker->connected ? "lost" : "cannot connect to",
           broker->settings->broker, *broker->detail ? broker->detail : mosquitto_strerror(status));
    if (broker->connected)
        broker->handler.interrupted(broker->handler.context);
    if (broker->connected && now_steady_ms() - broker->connected_ms > STABLE_MS)
        broker->pause_ms = 0;
    broker->dialled = broker->connected = false;
    broker->pause_ms = MIN(MAX(2 * broker->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    broker->retry_ms = now_steady_ms() + broker->pause_ms;
}

static int dial(struct broker *broker)
{
    *broker->detail = '\0';
    broker->dialled = true;
    mosquitto_log_callback_set(broker->client, on_log);
    return mosquitto_connect(broker->client, broker->settings->host, broker->settings->port,
                             KEEPALIVE_S);
}

void broker_serve(struct broker *broker)
{
    if (!broker->dialled && now_steady_ms() < broker->retry_ms)
        return;
    int status = broker->dialled ? mosquitto_loop(broker->client, 0, 1) : dial(broker);
    // The library reads one packet a call.
    uint64_t start = broker->packets, before = start - 1;
    while (!status && broker->connected && broker->packets != before &&
           broker->packets - start < BURST) {
        before = broker->packets;
        status = mosquitto_loop_read(broker->client, 1);
    }
    if (status || mosquitto_socket(broker->client) < 0)
        lose(broker, status ? status : MOSQ_ERR_CONN_LOST);
}

bool broker_has_room(const struct broker *broker)
{
    return broker->connected && broker->unsent < MOST_UNSENT;
}

bool broker_publish(struct broker *broker, const char *topic, const char *payload, size_t size,
                    int qos)
{
    broker->unsent++;
    int status = mosquitto_publish(broker->client, NULL, topic, (int)size, payload, qos, false);
    if (status)
        broker->unsent--;
    return !status;
}
