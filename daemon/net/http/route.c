#include "daemon/net/http/route.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/net/http/api.h"
#include "daemon/net/http/guard.h"
#include "daemon/net/http/influx.h"
#include "daemon/net/http/metrics.h"
#include "daemon/net/http/stream.h"
#include "daemon/service/base/counter.h"
#include "proto/base/embed.h"

// A client that is still sending when we close never sees the reason, so a refused body of up to
// this many times the limit is read and dropped.
enum { DRAINED_LIMITS = 4 };

COUNTER(http_requests, "HTTP requests received")
COUNTER(refused_http_bodies, "HTTP requests refused by web.body_bytes")

EMBED_TEXT(page_html, "clients/web/index.html");
EMBED_TEXT(page_icon, "clients/web/icon.svg");
EMBED_TEXT(page_script, "web/dashboard.js");
EMBED_TEXT(page_style, "web/style.css");
EMBED_TEXT(empty_report, "web/report.html");

static const struct {
    const char *path, *type, *text;
} files[] = {
    {"/", "text/html; charset=utf-8", page_html},
    {"/icon.svg", "image/svg+xml", page_icon},
    {"/dashboard.js", "text/javascript; charset=utf-8", page_script},
    {"/style.css", "text/css; charset=utf-8", page_style},
    // Not a page to visit: the dashboard appends a session's data, and saves it.
    {"/report.html", "text/plain; charset=utf-8", empty_report},
};

static const char *const page_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
};

// The dashboard's files hold no data, and so need no token.
static bool serve_file(struct exchange *exchange, const char *path)
{
    size_t i = 0, count = sizeof files / sizeof *files;
    while (i < count && strcmp(path, files[i].path) != 0)
        i++;
    if (i == count)
        return exchange_refuse(exchange, 0, ERROR_NOT_FOUND,
                               "there is no such path; try /, /api/describe, /feed, /metrics or "
                               "/healthz");
    exchange_lend(exchange, files[i].type, files[i].text);
    for (size_t h = 0; exchange->response && h < sizeof page_headers / sizeof *page_headers; h++)
        MHD_add_response_header(exchange->response, page_headers[h][0], page_headers[h][1]);
    return true;
}

// It needs no token, and so keeps the reason to itself.
static void serve_health(struct exchange *exchange)
{
    bool is_well = !service_trouble(exchange->peer->server->service);
    exchange->status = is_well ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
    exchange_lend(exchange, "text/plain", is_well ? "ok\n" : "unwell: see /api/health\n");
}

static bool choose(struct exchange *exchange, const char *method, const char *path)
{
    static const char api[] = "/api/";
    bool gets = strcmp(method, MHD_HTTP_METHOD_GET) == 0;
    if (exchange->is_influx)
        return influx_choose(exchange, method, path);
    if (strcmp(path, "/feed") == 0)
        path = "/api/subscribe";
    if (strncmp(path, api, strlen(api)) == 0) {
        snprintf(exchange->method, sizeof exchange->method, "%s", path + strlen(api));
        exchange->start = strcmp(exchange->method, "subscribe") == 0 ? stream_start : api_start;
        bool may_get = !client_method_writes(exchange->method) && strcmp(path, "/api/open") != 0;
        return guard_token(exchange) &&
               ((gets && may_get) || strcmp(method, MHD_HTTP_METHOD_POST) == 0 ||
                exchange_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, ERROR_INVALID,
                                "this request needs POST%s", may_get ? " or GET" : ""));
    }
    if (!gets && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return exchange_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, ERROR_INVALID,
                               "only /write and paths below /api/ take more than GET");
    if (strcmp(path, "/metrics") == 0) {
        exchange->start = metrics_start;
        return guard_token(exchange);
    }
    if (strcmp(path, "/healthz") != 0)
        return serve_file(exchange, path);
    serve_health(exchange);
    return true;
}

static bool may_hold(struct exchange *exchange, size_t size)
{
    size_t limit = peer_config(exchange->peer)->web.body_bytes;
    if (size <= limit)
        return true;
    refused_http_bodies_counter.value++;
    return exchange_refuse(exchange, MHD_HTTP_CONTENT_TOO_LARGE, ERROR_LIMIT,
                           "a body may hold %zu bytes; send less, or raise web.body_bytes", limit);
}

bool route_headers(struct http_peer *peer, const char *method, const char *path)
{
    if (!exchange_begin(peer))
        return false;
    struct exchange *exchange = peer->exchange;
    const struct config *config = peer_config(peer);
    const char *length = peer_header(peer, MHD_HTTP_HEADER_CONTENT_LENGTH);
    size_t size = length ? strtoull(length, NULL, 10) : 0;
    http_requests_counter.value++;
    exchange->is_influx = influx_has_path(path);
    if (peer->is_surplus)
        return exchange_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, ERROR_LIMIT,
                               "there are %zu HTTP connections already; close some, or raise "
                               "web.connections",
                               config->web.connections) ||
               exchange_answer(exchange);
    peer_allow(peer, config->limits.half_sent_s);
    if (guard_site(exchange) && may_hold(exchange, size) && choose(exchange, method, path))
        return true;
    exchange->start = NULL;
    bool drains = size / DRAINED_LIMITS <= config->web.body_bytes &&
                  !peer_header(peer, MHD_HTTP_HEADER_EXPECT);
    return drains || exchange_answer(exchange);
}

void route_body(struct exchange *exchange, const char *bytes, size_t size)
{
    struct service *service = exchange->peer->server->service;
    if (!exchange->start)
        return;
    if (!may_hold(exchange, exchange->body.size + size) ||
        !service_has_memory(service, size, &exchange->error) ||
        (msgpack_sbuffer_write(&exchange->body, bytes, size) &&
         !error_no_memory(&exchange->error))) {
        exchange->start = NULL;
        if (exchange->is_influx && !exchange->status) // or its client would not try again
            exchange->status = MHD_HTTP_SERVICE_UNAVAILABLE;
        free(msgpack_sbuffer_release(&exchange->body));
    }
    service_charge(service, &exchange->charged, exchange->body.size);
}

bool route_request(struct exchange *exchange)
{
    exchange_step *start = exchange->start;
    exchange->start = NULL;
    if (start)
        start(exchange);
    return exchange_answer(exchange);
}
