// What the daemon reads. The first byte says what the input is:
//     #    a configuration file, which is checked and never started
//     -    YAML: a list of {METHOD: PARAMETERS}, each of which must be answered. The value PLANT
//          stands for packed samples, and a first step `stored` turns the store on
//     A-Z  HTTP requests (see http.h)
//     any other starts the raw bytes of a connection
#include <ctype.h>
#include <math.h>
#include <unistd.h>

#include "daemon/configure.h"
#include "daemon/net/base/module.h"
#include "daemon/net/rpc/admission.h"
#include "proto/rpc/wire.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/http.h"
#include "tests/fuzz/rig.h"

enum { MOST_REQUESTS = 24, PLANT_ROWS = 100, RAW_TURNS = 8 };

static const struct wire_limits REPLY_LIMITS = {.bytes = 1 << 26, .values = 1 << 24};

struct peer {
    struct service *service;
    struct connections connections;
    struct wire_input input;
    struct writer exported; // the latest `data` in a reply, which stands for "EXPORTED"
    int socket;
    uint64_t answered;
    bool refused;
};

static void check_configuration(const uint8_t *data, size_t size)
{
    static const struct module *const modules[] = {&rpc_module, &port_module, &forward_module,
                                                   &http_module};
    struct error error = {0};
    struct config *config = rig_configure(data, size, &error);
    if (config)
        config->limits.parameters = 80;
    bool valid = config && service_check(config, &error);
    for (size_t i = 0; valid && i < sizeof modules / sizeof *modules; i++)
        valid = !modules[i]->check || modules[i]->check(config, &error);
    if (!valid)
        require_explained(&error);
    if (!valid && config)
        configure_locate(config, &error);
    configure_free(config);
}

static void take_message(struct peer *peer, const struct wire_message *message)
{
    REQUIRE(!message->bad_text);
    const msgpack_object *data = value_get(value_at(&message->value, 3), "data");
    if (data) {
        writer_clear(&peer->exported);
        writer_value(&peer->exported, NULL, data);
    }
    peer->answered += value_number(value_at(&message->value, 0)) == WIRE_REPLY;
    peer->refused |= value_is_text(value_at(&message->value, 1), "error");
}

// Whatever it is sent, the daemon must send well-formed messages.
static void turn(struct peer *peer, uv_run_mode mode)
{
    uv_run(service_loop(peer->service), mode);
    for (;;) {
        size_t size = 1 << 16;
        char *room = wire_input_room(&peer->input, &size);
        ssize_t received = read(peer->socket, room, size);
        if (received <= 0)
            return;
        peer->input.end += (size_t)received;
        struct wire_message message;
        enum wire_status status;
        while ((status = wire_input_next(&peer->input, &REPLY_LIMITS, &message,
                                         &(struct error){0})) == WIRE_WHOLE)
            take_message(peer, &message);
        REQUIRE(status == WIRE_PARTIAL);
    }
}

static void write_parameters(struct peer *peer, const msgpack_object *map, struct writer *request)
{
    writer_map(request, NULL);
    for (size_t i = 0; map->type == MSGPACK_OBJECT_MAP && i < map->via.map.size; i++) {
        const msgpack_object_kv *entry = &map->via.map.ptr[i];
        char key[64] = "";
        if (entry->key.type == MSGPACK_OBJECT_STR)
            snprintf(key, sizeof key, "%.*s", VALUE_TEXT(&entry->key));
        double rows[2 * PLANT_ROWS];
        for (size_t j = 0; j < sizeof rows / sizeof *rows; j++)
            rows[j] = sin((double)(j * j));
        if (value_is_text(&entry->val, "PLANT"))
            writer_bin(request, key, rows, sizeof rows);
        else if (value_is_text(&entry->val, "EXPORTED") && peer->exported.buffer.size)
            writer_encoded(request, key, peer->exported.buffer.data, peer->exported.buffer.size);
        else
            writer_value(request, key, &entry->val);
    }
    writer_end(request);
}

// The requests of one step go out together, so that they overlap.
static void run_step(struct peer *peer, const msgpack_object *step, uint32_t *sent)
{
    struct writer requests = {0};
    for (size_t i = 0; step->type == MSGPACK_OBJECT_MAP && i < step->via.map.size; i++) {
        const msgpack_object_kv *entry = &step->via.map.ptr[i];
        char method[32];
        if (entry->key.type != MSGPACK_OBJECT_STR || *sent == MOST_REQUESTS)
            continue;
        snprintf(method, sizeof method, "%.*s", VALUE_TEXT(&entry->key));
        wire_begin_request(&requests, ++*sent, method);
        write_parameters(peer, &entry->val, &requests);
    }
    for (size_t done = 0; !peer->refused && peer->answered < *sent; turn(peer, UV_RUN_NOWAIT)) {
        ssize_t written =
            write(peer->socket, requests.buffer.data + done, requests.buffer.size - done);
        if (written > 0)
            done += (size_t)written;
        else
            usleep(100);
    }
    writer_free(&requests);
}

static void talk(const msgpack_object *script, const uint8_t *data, size_t size)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    struct peer peer = {rig_open(script && value_get(value_at(script, 0), "stored")),
                        .socket = ends[0]};
    REQUIRE(connection_adopt(&peer.connections, peer.service, ends[1], &(struct error){0}));
    uint32_t sent = 0;
    for (size_t i = 0; i < value_count(script); i++)
        run_step(&peer, value_at(script, i), &sent);
    REQUIRE(peer.answered <= sent);
    if (!script)
        REQUIRE(write(peer.socket, data, size) == (ssize_t)size);
    for (size_t i = 0; i < RAW_TURNS; i++)
        turn(&peer, UV_RUN_NOWAIT);
    connections_close(&peer.connections);
    rig_close(peer.service);
    close(peer.socket);
    wire_input_free(&peer.input);
    writer_free(&peer.exported);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct yaml *script = *text == '-' ? yaml_from_text(text, "input", &(struct error){0}) : NULL;
    if (*text == '#')
        check_configuration(data, size);
    else if (isupper((unsigned char)*text))
        http_talk(text);
    else if (script)
        talk(yaml_root(script), NULL, 0);
    else if (*text != '-')
        talk(NULL, data, size);
    yaml_free(script);
    free(text);
    return 0;
}
