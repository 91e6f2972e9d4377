// The three ways to a value: MessagePack framing, YAML and JSON. Each input goes through all.
#include <sys/param.h>

#include "proto/rpc/wire.h"
#include "proto/value/json.h"
#include "proto/value/yaml.h"
#include "tests/fuzz/fuzz.h"

static const struct wire_limits LIMITS = {.bytes = 2048, .values = 512};

// Lists the messages, then whether the stream was refused.
static void frame(const char *bytes, size_t size, size_t piece, struct writer *messages)
{
    struct wire_input input = {0};
    struct error error = {0};
    enum wire_status status = WIRE_PARTIAL;
    for (size_t done = 0, room; done < size && status != WIRE_REFUSED; done += room) {
        room = piece;
        char *target = wire_input_room(&input, &room);
        REQUIRE(target && room > 0);
        room = MIN(MIN(room, piece), size - done);
        memcpy(target, bytes + done, room);
        input.end += room;
        struct wire_message message;
        while ((status = wire_input_next(&input, &LIMITS, &message, &error)) == WIRE_WHOLE) {
            REQUIRE(message.size <= LIMITS.bytes);
            writer_value(messages, NULL, &message.value);
            if (!message.bad_text)
                free(json_from_value(&message.value, JSON_ONE_LINE));
        }
    }
    if (status == WIRE_REFUSED)
        require_explained(&error);
    writer_flag(messages, NULL, status == WIRE_REFUSED);
    wire_input_free(&input);
}

static void check_framing(const char *bytes, size_t size)
{
    struct writer whole = {0}, split = {0};
    frame(bytes, size, size, &whole);
    frame(bytes, size, 1 + size % 7, &split);
    require_same_bytes(&whole, &split);
    writer_free(&whole);
    writer_free(&split);
}

static void check_yaml(const char *text)
{
    struct error error = {0};
    struct yaml *yaml = yaml_from_text(text, "input", &error);
    if (!yaml) {
        require_explained(&error);
        return;
    }
    struct writer encoded = {0};
    writer_value(&encoded, NULL, yaml_root(yaml));
    check_framing(encoded.buffer.data, encoded.buffer.size);
    writer_free(&encoded);
    error.where = yaml_root(yaml);
    yaml_locate(yaml, &error);
    yaml_free(yaml);
}

// What we write, we can read.
static void check_json(const char *text, size_t size, msgpack_zone *zone)
{
    struct error error = {0};
    const msgpack_object *value = json_to_value(text, size, zone, &error);
    if (!value) {
        require_explained(&error);
        return;
    }
    char *written = json_from_value(value, size % 2 ? JSON_ONE_LINE : JSON_INDENTED);
    REQUIRE(written && json_to_value(written, strlen(written), zone, &error));
    free(written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    struct error error = {0};
    check_framing((const char *)data, size);
    if (!wire_decode(data, size, LIMITS.values, zone, &error))
        require_explained(&error);
    check_yaml(text);
    check_json((const char *)data, size, zone);
    msgpack_zone_free(zone);
    free(text);
    return 0;
}
