#include "clients/mqtt/broker.h"

#include <errno.h>
#include <mqtt_protocol.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/time.h>

#include "clients/mqtt/subscriptions.h"
#include "proto/base/now.h"

enum { KEEPALIVE_S = 15, ANSWER_S = 4, TICK_MS = 50, BURST = 4096, FIRST_REFUSAL = 0x80 };
enum { FIRST_PAUSE_MS = 100, LONGEST_PAUSE_MS = 5000, STABLE_MS = 5000 };

// Messages that may be unacknowledged, and so share one write to the disk. With MQTT 3.1.1 the
// broker chooses: 20 in Mosquitto. That also drops packets once 1,000 are unsent.
enum { RECEIVE_MAXIMUM = 512 };

struct broker {
    const struct bridge_settings *settings;
    struct intake *intake;
    struct outbox *outbox;
    struct subscriptions subscriptions;
    struct mosquitto *client;
    mosquitto_property *properties; // of a CONNECT in MQTT 5
    bool dialled, connected;
    bool speaks_3_1_1; // in this attempt
    bool has_more;     // to read, which TLS may hide from poll
    int refusal;
    uint64_t dialled_ms, retry_ms, pause_ms;
    uint64_t packets;
    size_t unconfirmed; // given to the library, and not yet sent or acknowledged
    struct throttle log_throttle, publish_throttle;
    char detail[ERROR_TEXT_SIZE]; // why this attempt to connect is failing
};

static void on_message(struct mosquitto *client, void *context,
                       const struct mosquitto_message *message)
{
    (void)client;
    struct broker *broker = context;
    broker->packets++;
    if (!intake_take(broker->intake, message))
        subscriptions_drop_stray(&broker->subscriptions, message->topic);
}

static void on_publish(struct mosquitto *client, void *context, int id)
{
    (void)client, (void)id;
    struct broker *broker = context;
    broker->packets++;
    if (broker->unconfirmed) {
        broker->unconfirmed--;
        broker->outbox->unsent--;
    }
}

static void announce(const struct broker *broker)
{
    log_message(NULL, "connected to %s with MQTT %s", broker->settings->broker,
                broker->speaks_3_1_1 ? "3.1.1" : "5");
}

static void on_subscribe(struct mosquitto *client, void *context, int id, int count,
                         const int *granted)
{
    (void)client;
    struct broker *broker = context;
    broker->packets++;
    if (subscriptions_confirm(&broker->subscriptions, id, count && *granted >= FIRST_REFUSAL))
        announce(broker);
}

static void on_unsubscribe(struct mosquitto *client, void *context, int id)
{
    on_subscribe(client, context, id, 0, NULL);
}

// Only the log tells why TLS failed.
static void on_log(struct mosquitto *client, void *context, int level, const char *text)
{
    (void)client;
    struct broker *broker = context;
    if (level == MOSQ_LOG_ERR && !*broker->detail)
        snprintf(broker->detail, sizeof broker->detail, "%s", text);
}

static void on_connect(struct mosquitto *client, void *context, int refusal, int flags)
{
    struct broker *broker = context;
    broker->packets++;
    if ((broker->refusal = refusal)) {
        snprintf(broker->detail, sizeof broker->detail, "%s",
                 refusal >= FIRST_REFUSAL ? mosquitto_reason_string(refusal)
                                          : mosquitto_connack_string(refusal));
        return;
    }
    mosquitto_log_callback_set(client, NULL);
    broker->outbox->is_open = broker->connected = true;
    intake_connected(broker->intake, flags & 1);
    if (subscriptions_renew(&broker->subscriptions))
        announce(broker);
}

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

// The broker's certificate is always checked, against the system's authorities by default. Without
// a file or a path for them, the library would connect only once.
static int configure_tls(struct mosquitto *client, const struct bridge_settings *settings)
{
    int status =
        mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, !*settings->credentials.ca_file);
    return status ? status
                  : mosquitto_tls_set(client, or_null(settings->credentials.ca_file),
                                      *settings->credentials.ca_file ? NULL : "/etc/ssl/certs",
                                      or_null(settings->credentials.cert_file),
                                      or_null(settings->credentials.key_file), NULL);
}

static int configure(struct broker *broker)
{
    const struct bridge_settings *settings = broker->settings;
    struct mosquitto *client = broker->client = mosquitto_new(settings->client_id, false, broker);
    if (!client)
        return MOSQ_ERR_ERRNO;
    // So the library writes only when told to. Otherwise it acknowledges a message as it reads it.
    mosquitto_threaded_set(client, true);
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_connect_with_flags_callback_set(client, on_connect);
    mosquitto_subscribe_callback_set(client, on_subscribe);
    mosquitto_unsubscribe_callback_set(client, on_unsubscribe);
    mosquitto_message_callback_set(client, on_message);
    mosquitto_publish_callback_set(client, on_publish);
    if (mosquitto_property_add_int32(&broker->properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL,
                                     UINT32_MAX) ||
        mosquitto_property_add_int16(&broker->properties, MQTT_PROP_RECEIVE_MAXIMUM,
                                     RECEIVE_MAXIMUM))
        return MOSQ_ERR_NOMEM;
    int status = mosquitto_username_pw_set(client, or_null(settings->credentials.username),
                                           or_null(settings->credentials.password));
    return !status && settings->tls ? configure_tls(client, settings) : status;
}

struct broker *broker_new(struct intake *intake, struct outbox *outbox, struct error *error)
{
    struct broker *broker = calloc(1, sizeof *broker);
    if (!broker) {
        error_record(error, ERROR_MEMORY, NULL, "out of memory");
        return NULL;
    }
    mosquitto_lib_init();
    broker->settings = intake->settings;
    broker->intake = intake;
    broker->outbox = outbox;
    int status = configure(broker);
    if (status) {
        error_record(error, ERROR_IO, NULL, "cannot set up MQTT: %s", mosquitto_strerror(status));
        broker_free(broker);
        return NULL;
    }
    subscriptions_init(&broker->subscriptions, broker->settings, intake->spool, broker->client);
    return broker;
}

void broker_free(struct broker *broker)
{
    if (!broker)
        return;
    broker->outbox->is_open = false;
    if (broker->connected && !mosquitto_disconnect(broker->client))
        mosquitto_loop_write(broker->client, 1);
    mosquitto_destroy(broker->client);
    mosquitto_property_free_all(&broker->properties);
    mosquitto_lib_cleanup();
    free(broker);
}

static void on_alarm(int number)
{
    (void)number;
}

// The library tries each address of a host only if it may block, and sets no time limit. An alarm
// moves it on to the next.
static int dial(struct broker *broker)
{
    *broker->detail = '\0';
    broker->refusal = 0;
    broker->dialled = true;
    broker->retry_ms = now_steady_ms();
    mosquitto_log_callback_set(broker->client, on_log);
    mosquitto_int_option(broker->client, MOSQ_OPT_PROTOCOL_VERSION,
                         broker->speaks_3_1_1 ? MQTT_PROTOCOL_V311 : MQTT_PROTOCOL_V5);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{ANSWER_S}, {ANSWER_S}}, NULL);
    int status = mosquitto_connect_bind_v5(broker->client, broker->settings->host,
                                           broker->settings->port, KEEPALIVE_S, NULL,
                                           broker->speaks_3_1_1 ? NULL : broker->properties);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    if (status == MOSQ_ERR_ERRNO && errno == EINTR)
        errno = ETIMEDOUT;
    broker->dialled_ms = now_steady_ms();
    return status;
}

// A broker that lacks MQTT 5 says so, or else hangs up.
static bool lacks_mqtt_5(const struct broker *broker, int status)
{
    if (broker->connected || broker->speaks_3_1_1)
        return false;
    return broker->refusal ? broker->refusal == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION
                           : status == MOSQ_ERR_CONN_LOST || status == MOSQ_ERR_PROTOCOL ||
                                 status == MOSQ_ERR_MALFORMED_PACKET ||
                                 (status == MOSQ_ERR_ERRNO && errno == EPROTO && !*broker->detail);
}

// `errno` is as the failure left it.
static void lose(struct broker *broker, int status)
{
    broker->dialled = broker->has_more = false;
    if ((broker->speaks_3_1_1 = lacks_mqtt_5(broker, status)))
        return;
    log_message(&broker->log_throttle, "%s %s: %s",
                broker->connected ? "lost" : "cannot connect to", broker->settings->broker,
                *broker->detail ? broker->detail : mosquitto_strerror(status));
    if (broker->connected) {
        // The rigs may have lost the broker too.
        spool_begin(broker->intake->spool);
        intake_interrupt(broker->intake);
        spool_commit(broker->intake->spool);
        broker->retry_ms = now_steady_ms();
        if (broker->retry_ms - broker->dialled_ms > STABLE_MS)
            broker->pause_ms = 0;
    }
    // The library forgets its unsent messages of QoS 0 without a word.
    broker->outbox->unsent -= broker->unconfirmed;
    broker->unconfirmed = 0;
    broker->outbox->is_open = broker->connected = false;
    broker->pause_ms = MIN(MAX(2 * broker->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    broker->retry_ms += broker->pause_ms;
}

// Reads what has come, one packet a call, into one transaction.
static int receive(struct broker *broker)
{
    uint64_t start = broker->packets, before;
    int status;
    spool_begin(broker->intake->spool);
    do {
        before = broker->packets;
        status = mosquitto_loop_read(broker->client, 1);
        broker->has_more = !status && broker->packets != before;
    } while (broker->has_more && broker->packets - start < BURST);
    int cause = errno;
    intake_save(broker->intake);
    spool_commit(broker->intake->spool);
    errno = cause;
    return status;
}

static void publish(struct broker *broker)
{
    for (struct outgoing *message; broker->connected && (message = outbox_take(broker->outbox));) {
        int status = mosquitto_publish(broker->client, NULL, message->topic, (int)message->size,
                                       message->payload, message->qos, false);
        if (status) {
            log_message(&broker->publish_throttle, "cannot publish on %s: %s", message->topic,
                        mosquitto_strerror(status));
            broker->outbox->unsent--;
        } else {
            broker->unconfirmed++;
        }
        free(message);
    }
}

static int exchange_packets(struct broker *broker)
{
    int status = receive(broker);
    if (status)
        return status;
    publish(broker);
    if ((status = mosquitto_loop_misc(broker->client)) ||
        (status = mosquitto_loop_write(broker->client, 1)))
        return status;
    if (mosquitto_socket(broker->client) < 0)
        return MOSQ_ERR_CONN_LOST;
    if (broker->connected || now_steady_ms() - broker->dialled_ms < ANSWER_S * 1000)
        return MOSQ_ERR_SUCCESS;
    errno = ETIMEDOUT;
    return MOSQ_ERR_ERRNO;
}

static void wait_for_work(const struct broker *broker)
{
    struct pollfd wanted[] = {{broker->outbox->wakeup, POLLIN},
                              {broker->dialled ? mosquitto_socket(broker->client) : -1,
                               mosquitto_want_write(broker->client) ? POLLIN | POLLOUT : POLLIN}};
    if (!broker->has_more && poll(wanted, 2, TICK_MS) > 0 && wanted->revents)
        eventfd_read(wanted->fd, &(eventfd_t){0});
}

bool broker_serve(struct broker *broker)
{
    uint64_t packets = broker->packets;
    bool is_due = !broker->dialled && now_steady_ms() >= broker->retry_ms;
    if (!is_due)
        wait_for_work(broker);
    int status = is_due            ? dial(broker)
                 : broker->dialled ? exchange_packets(broker)
                                   : MOSQ_ERR_SUCCESS;
    if (status)
        lose(broker, status);
    return broker->packets != packets;
}
