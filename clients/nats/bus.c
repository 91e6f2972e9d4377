#include "clients/nats/bus.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clients/bridge/log.h"

enum { HEADER_BYTES = 2048, RECONNECT_WAIT_MS = 200, PROBES = 4096, PROBE_MS = 5000 };
enum { UNSUBSCRIBE_MS = 250 };

const char *bus_cause(natsStatus status)
{
    natsStatus last = NATS_OK;
    const char *text = nats_GetLastError(&last);
    const char *after_place = text ? strstr(text, "): ") : NULL;
    return last == status && after_place ? after_place + strlen("): ") : natsStatus_GetText(status);
}

struct subject bus_subject(const struct bus *bus, const char *format, ...)
{
    struct subject subject;
    int used = snprintf(subject.text, sizeof subject.text, "%s.", bus->settings->cluster);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(subject.text + used, sizeof subject.text - (size_t)used, format, arguments);
    va_end(arguments);
    return subject;
}

const char *bus_header(natsMsg *message, const char *key)
{
    const char *value = NULL;
    return natsMsgHeader_Get(message, key, &value) == NATS_OK && value ? value : "";
}

bool bus_is_connected(const struct bus *bus)
{
    return natsConnection_Status(bus->connection) == NATS_CONN_STATUS_CONNECTED;
}

size_t bus_room(const struct bus *bus)
{
    return (size_t)MAX(natsConnection_GetMaxPayload(bus->connection) - HEADER_BYTES, 0);
}

// libnats 3.4 crashes if a subscription is freed while its reading thread delivers to it. Once that
// thread has read a pong, or has had nothing to read for a while, it is done.
void bus_unsubscribe(const struct bus *bus, natsSubscription *subscription)
{
    if (!subscription)
        return;
    natsSubscription_Unsubscribe(subscription);
    natsConnection_FlushTimeout(bus->connection, UNSUBSCRIBE_MS);
    natsSubscription_Destroy(subscription);
}

static void on_connected(natsConnection *connection, void *context)
{
    (void)context;
    char url[ADDRESS_TEXT_SIZE] = "";
    natsConnection_GetConnectedUrl(connection, url, sizeof url);
    log_message(NULL, "connected to %s", url);
}

static void on_disconnected(natsConnection *connection, void *context)
{
    (void)context;
    if (!natsConnection_IsClosed(connection))
        log_message(NULL, "lost the connection to NATS");
}

static void on_error(natsConnection *connection, natsSubscription *subscription, natsStatus status,
                     void *context)
{
    (void)subscription;
    (void)context;
    static struct throttle log_throttle;
    const char *text = NULL;
    natsConnection_GetLastError(connection, &text);
    log_message(&log_throttle, "NATS says: %s", text && *text ? text : natsStatus_GetText(status));
}

static natsStatus set_credentials(natsOptions *options, const struct member_settings *settings)
{
    const struct credentials *given = &settings->credentials;
    natsStatus status = settings->tls ? natsOptions_SetSecure(options, true) : NATS_OK;
    if (!status && *given->ca_file)
        status = natsOptions_LoadCATrustedCertificates(options, given->ca_file);
    if (!status && *given->cert_file)
        status = natsOptions_LoadCertificatesChain(options, given->cert_file, given->key_file);
    if (!status && *given->username)
        status = natsOptions_SetUserInfo(options, given->username, given->password);
    if (!status && *settings->creds_file)
        status = natsOptions_SetUserCredentialsFromFiles(options, settings->creds_file, NULL);
    return status;
}

// A server that hangs is left well within the lease, or this member would pass for dead with it.
static natsStatus set_options(natsOptions *options, const struct member_settings *settings)
{
    const char *servers[SERVER_LIMIT];
    for (size_t i = 0; i < settings->server_count; i++)
        servers[i] = settings->servers[i];
    natsOptions_SetName(options, settings->member);
    natsOptions_SetNoRandomize(options, true);
    natsOptions_SetIgnoreDiscoveredServers(options, true);
    natsOptions_SetSendAsap(options, true);
    natsOptions_SetTimeout(options, BUS_TIMEOUT_MS);
    natsOptions_SetWriteDeadline(options, 2L * BUS_TIMEOUT_MS);
    natsOptions_SetPingInterval(options, (int64_t)MAX(settings->lease_s * 1000 / 6, 500));
    natsOptions_SetMaxPingsOut(options, 2);
    natsOptions_SetMaxReconnect(options, -1);
    natsOptions_SetReconnectWait(options, RECONNECT_WAIT_MS);
    natsOptions_SetReconnectedCB(options, on_connected, NULL);
    natsOptions_SetDisconnectedCB(options, on_disconnected, NULL);
    natsOptions_SetErrorHandler(options, on_error, NULL);
    natsStatus status = natsOptions_SetServers(options, servers, (int)settings->server_count);
    return status ? status : set_credentials(options, settings);
}

static bool connect_server(struct bus *bus, struct error *error)
{
    natsOptions *options = NULL;
    jsOptions js;
    jsOptions_Init(&js);
    js.Wait = BUS_TIMEOUT_MS;
    natsStatus status = natsOptions_Create(&options);
    status = status ? status : set_options(options, bus->settings);
    bool is_misconfigured = status;
    status = status ? status : natsConnection_Connect(&bus->connection, options);
    status = status ? status : natsConnection_JetStream(&bus->js, bus->connection, &js);
    is_misconfigured |=
        status == NATS_CONNECTION_AUTH_FAILED || status == NATS_SECURE_CONNECTION_WANTED;
    if (status)
        error_record(error, is_misconfigured ? ERROR_INVALID : ERROR_IO, NULL,
                     "cannot connect to NATS: %s", bus_cause(status));
    natsOptions_Destroy(options);
    return !status;
}

// Sends many names through the mapping, and notes the highest shard that comes back.
static natsStatus count_shards(struct bus *bus)
{
    natsSubscription *echoes = NULL;
    natsStatus status = natsConnection_SubscribeSync(&echoes, bus->connection,
                                                     bus_subject(bus, "shard.*.probe.*").text);
    for (int i = 0; !status && i < PROBES; i++)
        status = natsConnection_PublishString(bus->connection,
                                              bus_subject(bus, "in.probe.%d", i).text, "");
    status = status ? status : natsConnection_FlushTimeout(bus->connection, PROBE_MS);
    size_t start = strlen(bus_subject(bus, "shard.").text);
    for (natsMsg *echo; !status && !natsSubscription_NextMsg(&echo, echoes, 0);) {
        size_t shard = strtoul(natsMsg_GetSubject(echo) + start, NULL, 10);
        bus->shard_count = MAX(bus->shard_count, shard + 1);
        natsMsg_Destroy(echo);
    }
    bus_unsubscribe(bus, echoes);
    return status;
}

bool bus_open(struct bus *bus, const struct member_settings *settings, struct error *error)
{
    *bus = (struct bus){settings};
    if (!connect_server(bus, error))
        return false;
    natsStatus status = count_shards(bus);
    if (status)
        return error_set(error, ERROR_IO, "NATS does not answer: %s", bus_cause(status));
    if (!bus->shard_count || bus->shard_count > SHARD_LIMIT)
        return error_set(error, ERROR_INVALID,
                         "each nats-server must divide the sessions among 1 to %d shards; give it "
                         "mappings: {\"%s.in.*.*\": "
                         "\"%s.shard.{{partition(12,2)}}.{{wildcard(1)}}.{{wildcard(2)}}\"}",
                         SHARD_LIMIT, settings->cluster, settings->cluster);
    if (bus_room(bus) < 2UL * BUS_PIECE_BYTES)
        return error_set(error, ERROR_INVALID, "nats-server's max_payload must be 1MB or more");
    on_connected(bus->connection, NULL);
    return true;
}

void bus_close(struct bus *bus)
{
    jsCtx_Destroy(bus->js);
    natsConnection_Destroy(bus->connection);
    *bus = (struct bus){0};
}
