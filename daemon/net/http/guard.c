#include "daemon/net/http/guard.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/net/http/peer_client.h"
#include "daemon/service/base/counter.h"

COUNTER(refused_http_hosts, "HTTP requests refused for their Host header")
COUNTER(refused_http_origins, "HTTP requests refused for their Origin header")
COUNTER(refused_http_tokens, "HTTP requests refused for a missing or wrong token")

// Takes the host from HOST[:PORT] or [IPV6][:PORT].
static void cut_host(const char *authority, char host[ADDRESS_TEXT_SIZE])
{
    bool bracketed = *authority == '[';
    authority += bracketed;
    snprintf(host, ADDRESS_TEXT_SIZE, "%.*s", (int)strcspn(authority, bracketed ? "]" : ":"),
             authority);
}

static bool is_listed(const struct config *config, const char *host)
{
    for (size_t i = 0; i < value_count(config->web.hosts); i++) {
        const msgpack_object_str *listed = &value_at(config->web.hosts, i)->via.str;
        if (strlen(host) == listed->size && strncasecmp(host, listed->ptr, listed->size) == 0)
            return true;
    }
    return false;
}

// A stranger can point a name at this machine, but an address stands for itself.
static bool is_own_host(const struct http_peer *peer, const char *authority)
{
    const struct config *config = peer_config(peer);
    char host[ADDRESS_TEXT_SIZE], own[ADDRESS_TEXT_SIZE];
    struct in6_addr number;
    cut_host(authority, host);
    if (inet_pton(AF_INET, host, &number) || inet_pton(AF_INET6, host, &number) ||
        strcasecmp(host, "localhost") == 0 || is_listed(config, host) ||
        identity_covers(&peer->server->identity, host))
        return true;
    cut_host(config->http, own);
    return strcasecmp(host, own) == 0 ||
           (gethostname(own, sizeof own) == 0 && strcasecmp(host, own) == 0);
}

static bool is_own_origin(const struct config *config, const char *origin, const char *authority)
{
    const char *mark = strstr(origin, "://");
    char host[ADDRESS_TEXT_SIZE];
    if (!mark)
        return false;
    cut_host(mark + 3, host);
    return (authority && strcasecmp(mark + 3, authority) == 0) || is_listed(config, host);
}

bool guard_site(struct exchange *exchange)
{
    const struct config *config = peer_config(exchange->peer);
    const char *host = peer_header(exchange->peer, MHD_HTTP_HEADER_HOST);
    const char *origin = peer_header(exchange->peer, MHD_HTTP_HEADER_ORIGIN);
    if (host && !is_own_host(exchange->peer, host)) {
        refused_http_hosts_counter.value++;
        return exchange_refuse(exchange, 0, ERROR_DENIED,
                               "narxd is not served under this host name; use its address, or add "
                               "the name to web.hosts");
    }
    if (!origin || is_own_origin(config, origin, host))
        return true;
    refused_http_origins_counter.value++;
    return exchange_refuse(
        exchange, 0, ERROR_DENIED,
        "pages of other origins may not use narxd; if this is its own proxy, add "
        "the name to web.hosts");
}

// NULL unless the Authorization header is of this scheme.
static const char *credentials(const struct http_peer *peer, const char *scheme)
{
    const char *header = peer_header(peer, MHD_HTTP_HEADER_AUTHORIZATION);
    size_t length = strlen(scheme);
    if (!header || strncasecmp(header, scheme, length) != 0)
        return NULL;
    return header + length + strspn(header + length, " \t");
}

static bool present(const struct http_peer *peer, const char *token)
{
    return token && client_present_token(peer->client, token, strcspn(token, " \t"));
}

// InfluxDB's clients send it as a token, or as the password of any user.
static bool present_as_influx(const struct http_peer *peer)
{
    const char *token = credentials(peer, "Token "), *colon = token ? strchr(token, ':') : NULL;
    char *password = NULL,
         *user = MHD_basic_auth_get_username_password(peer->connection, &password);
    bool is_right = (colon && present(peer, colon + 1)) || present(peer, token) ||
                    present(peer, password) || present(peer, peer_argument(peer, "p"));
    MHD_free(user);
    MHD_free(password);
    return is_right;
}

bool guard_token(struct exchange *exchange)
{
    struct http_peer *peer = exchange->peer;
    const char *token = credentials(peer, "Bearer ");
    if ((token || exchange->is_influx) && !peer->client && !peer_open_client(peer))
        return error_no_memory(&exchange->error);
    if (present(peer, token) || (exchange->is_influx && present_as_influx(peer)))
        return true;
    refused_http_tokens_counter.value++;
    return exchange_refuse(
        exchange, MHD_HTTP_UNAUTHORIZED, ERROR_DENIED, "%s",
        token                 ? "the token is wrong"
        : exchange->is_influx ? "give narxd's read-write token as the token or the password"
                              : "a token is needed, in the header \"Authorization: Bearer TOKEN\"");
}
