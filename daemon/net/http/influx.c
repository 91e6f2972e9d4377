#include "daemon/net/http/influx.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/net/http/guard.h"
#include "daemon/net/http/gzip.h"
#include "daemon/net/port/writes.h"
#include "daemon/service/base/counter.h"
#include "proto/base/utf8.h"

// Lines shrink about tenfold, so this is how much work each byte of gzip stands for.
enum { GZIP_RATIO = 16 };

COUNTER(refused_influx_writes, "InfluxDB write requests that were refused in whole or part")

struct influx_write {
    struct write_request request;
    char session[WIRE_NAME_SIZE];
    size_t most_bytes;
};

// Clients drop their data after a 4xx status, so whatever may pass is a 503. Telegraf's first
// output also keeps its data if it reads "database not found".
static void conclude(struct exchange *exchange)
{
    struct http_server *server = exchange->peer->server;
    enum error_code code = exchange->error.code;
    refused_influx_writes_counter.value += code != ERROR_NONE;
    if (code && throttle_allows(&server->write_log, uv_now(server->timer.loop)))
        log_warning("refused an InfluxDB write: %s", exchange->error.text);
    if (code == ERROR_NOT_FOUND)
        error_prepend(&exchange->error, "database not found");
    else if (!code)
        exchange_respond_empty(exchange);
    else if (code != ERROR_INVALID && !exchange->status)
        exchange->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    exchange->awaits_reply = false;
    peer_resume(exchange->peer);
}

static void on_written(void *context)
{
    struct exchange *exchange = context;
    exchange->error = ((struct influx_write *)exchange->context)->request.error;
    conclude(exchange);
}

static void cancel(struct exchange *exchange)
{
    writes_cancel(&((struct influx_write *)exchange->context)->request);
}

static void write_lines(struct exchange *exchange)
{
    struct influx_write *write = exchange->context;
    struct service *service = exchange->peer->server->service;
    size_t size = exchange->body.size;
    if (exchange->error.code ||
        !service_has_memory(service, size - MIN(size, exchange->charged), &exchange->error)) {
        conclude(exchange);
        return;
    }
    service_charge(service, &exchange->charged, size);
    write->request.lines = (struct span){size ? exchange->body.data : "", size};
    exchange->awaits_reply = true;
    exchange->cleanup = cancel;
    if (!writes_start(service, write->session, &write->request))
        on_written(exchange);
}

static void unpack_body(struct exchange *exchange)
{
    const struct influx_write *write = exchange->context;
    if (!gzip_unpack(&exchange->body, write->most_bytes, &exchange->error) &&
        exchange->error.code == ERROR_LIMIT)
        exchange->status = MHD_HTTP_CONTENT_TOO_LARGE;
}

static bool read_precision(struct exchange *exchange, int64_t *unit_ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1},    {"n", 1},    {"ns", 1},  {"u", 1e3},  {"us", 1e3},
                 {"µ", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
    const char *name = peer_argument(exchange->peer, "precision");
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strcasecmp(name ? name : "", units[i].name) == 0)
            return (*unit_ns = (int64_t)units[i].ns);
    return error_set(&exchange->error, ERROR_INVALID, "precision must be ns, us, ms, s, m or h");
}

// Clients of version 2 give a database as DATABASE/POLICY, where the policy is the default one.
static bool read_session(struct exchange *exchange, char session[WIRE_NAME_SIZE])
{
    const char *bucket = peer_argument(exchange->peer, "bucket");
    const char *name = bucket ? bucket : peer_argument(exchange->peer, "db");
    const char *policy = bucket ? strrchr(bucket, '/') : NULL;
    size_t length = name ? strlen(name) : 0;
    if (policy && (!policy[1] || strcmp(policy, "/autogen") == 0))
        length = (size_t)(policy - name);
    if (!length || length >= WIRE_NAME_SIZE || !is_utf8(name, length))
        return error_set(&exchange->error, ERROR_INVALID,
                         "the database or bucket must be the name of a session, as in db=oven");
    snprintf(session, WIRE_NAME_SIZE, "%.*s", (int)length, name);
    return true;
}

static void start_write(struct exchange *exchange)
{
    const char *encoding = peer_header(exchange->peer, MHD_HTTP_HEADER_CONTENT_ENCODING);
    struct influx_write *write = exchange->context = malloc(sizeof *write);
    if (write)
        *write = (struct influx_write){{.done = on_written, .context = exchange},
                                       .most_bytes = peer_config(exchange->peer)->web.body_bytes};
    if (!(write || error_no_memory(&exchange->error)) || !read_session(exchange, write->session) ||
        !read_precision(exchange, &write->request.unit_ns)) {
        conclude(exchange);
    } else if (!encoding || strcasecmp(encoding, "identity") == 0) {
        write_lines(exchange);
    } else if (strcasecmp(encoding, "gzip") == 0) {
        exchange_work(exchange, GZIP_RATIO * exchange->body.size, unpack_body, write_lines);
    } else {
        (void)exchange_refuse(exchange, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, ERROR_INVALID,
                              "Content-Encoding must be gzip or identity");
        conclude(exchange);
    }
}

// Clients of version 1 start by creating their database.
static void start_query(struct exchange *exchange)
{
    const char *query = peer_argument(exchange->peer, "q");
    msgpack_sbuffer *form = &exchange->body;
    if (!query && msgpack_sbuffer_write(form, "", 1) == 0) {
        for (char *plus = form->data; (plus = strchr(plus, '+'));)
            *plus = ' ';
        MHD_http_unescape(form->data);
        query = form->data;
    }
    if (query && strcasestr(query, "create database "))
        exchange_lend(exchange, "application/json", "{\"results\":[{\"statement_id\":0}]}");
    else
        error_record(&exchange->error, ERROR_INVALID, NULL,
                     "narxd takes InfluxDB's writes, and answers no query; see /api/results");
}

bool influx_has_path(const char *path)
{
    return strcmp(path, "/write") == 0 || strcmp(path, "/api/v2/write") == 0 ||
           strcmp(path, "/query") == 0 || strcmp(path, "/ping") == 0 ||
           strcmp(path, "/health") == 0;
}

bool influx_choose(struct exchange *exchange, const char *method, const char *path)
{
    if (strcmp(path, "/ping") == 0) {
        exchange_respond_empty(exchange);
        if (exchange->response)
            MHD_add_response_header(exchange->response, "X-Influxdb-Version", "narxd");
        return true;
    }
    if (strcmp(path, "/health") == 0) {
        bool is_well = !service_trouble(exchange->peer->server->service);
        exchange->status = is_well ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
        exchange_lend(exchange, "application/json",
                      is_well ? "{\"name\":\"narxd\",\"status\":\"pass\"}"
                              : "{\"name\":\"narxd\",\"status\":\"fail\"}");
        return true;
    }
    if (!guard_token(exchange))
        return false;
    if (strcmp(path, "/query") == 0) {
        exchange->start = start_query;
        return true;
    }
    exchange->start = start_write;
    snprintf(exchange->method, sizeof exchange->method, "push");
    if (strcmp(method, MHD_HTTP_METHOD_POST) != 0)
        return exchange_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, ERROR_INVALID,
                               "this request needs POST");
    return client_access(exchange->peer->client) >= ACCESS_WRITE ||
           error_set(&exchange->error, ERROR_DENIED, "this needs the read-write token");
}
