#include <string.h>

#include "proto/base/random.h"
#include "proto/rpc/push.h"
#include "proto/rpc/wire.h"
#include "proto/value/json.h"
#include "proto/value/yaml.h"
#include "tests/unit/suite.h"

static void write_random(struct writer *writer, const char *key, struct random *random, int depth)
{
    static const char filler[70000];
    uint64_t bits = random_bits(random), size = random_bits(random) >> (48 + bits % 16);
    switch ((bits >> 8) % (depth < 5 ? 7 : 5)) {
    case 0:
        writer_integer(writer, key, (int64_t)random_bits(random) >> bits % 64);
        break;
    case 1:
        writer_number(writer, key, random_normal(random));
        break;
    case 2:
        writer_string(writer, key, filler, size);
        break;
    case 3:
        writer_bin(writer, key, filler, size + 1);
        break;
    case 4:
        writer_nil(writer, key);
        break;
    default:
        (bits & 1 ? writer_map : writer_list)(writer, key);
        for (size_t i = 0; i < size % 7; i++)
            write_random(writer, bits & 1 ? "µ" : NULL, random, depth + 1);
        writer_end(writer);
    }
}

START_TEST(messages_are_found_however_the_stream_is_cut)
{
    enum { MESSAGES = 300 };
    struct random random = {1};
    struct writer stream = {0};
    size_t ends[MESSAGES], found = 0, offset = 0;
    for (size_t i = 0; i < MESSAGES; i++) {
        write_random(&stream, NULL, &random, 0);
        ends[i] = stream.buffer.size;
    }
    struct wire_input input = {0};
    for (size_t fed = 0, room; fed < stream.buffer.size;) {
        char *at = wire_input_room(&input, &room);
        size_t size = 1 + (random_bits(&random) >> (52 + random_bits(&random) % 12));
        size = size < stream.buffer.size - fed ? size : stream.buffer.size - fed;
        memcpy(at, stream.buffer.data + fed, size);
        input.end += size;
        fed += size;
        struct wire_message message;
        struct error error;
        while (wire_input_next(&input, &(struct wire_limits){1 << 24, 1 << 20}, &message, &error) ==
               WIRE_WHOLE) {
            ck_assert(!message.bad_text);
            ck_assert_mem_eq(message.bytes, stream.buffer.data + offset, message.size);
            offset += message.size;
            ck_assert_uint_eq(offset, ends[found++]);
        }
    }
    ck_assert_uint_eq(found, MESSAGES);
    wire_input_free(&input);
    writer_free(&stream);
}
END_TEST

START_TEST(only_whole_values_with_utf8_text_decode)
{
    static const struct {
        const char *bytes;
        bool decodes;
    } cases[] = {
        {"\xa4\xf0\x9f\x99\x82", true},
        {"\xa2\xc0\x80", false},
        {"\xa3\xed\xa0\x80", false},
        {"\xa1\xc3", false},
        {"\xa1\x80", false},
        {"\xa4\xf4\x90\x80\x80", false},
        {"\x92\x01", false},
        {"\x01\x01", false},
        {"\xc1", false},
        {"\xd5\x01\x02\x03", true},
        {"\xc7\x01\x05\x06", true},
        {"\xca\x01\x02\x03\x04", true},
    };
    msgpack_zone *zone = msgpack_zone_new(256);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct error error;
        bool decoded = wire_decode(cases[i].bytes, strlen(cases[i].bytes), 100, zone, &error);
        ck_assert_msg(decoded == cases[i].decodes, "case %zu", i);
    }
    msgpack_zone_free(zone);
}
END_TEST

// Damaged and cut pushes must never be read otherwise than the general decoder reads them.
START_TEST(the_short_way_to_read_a_push_agrees_with_the_long_way)
{
    static const char push[] =
        "\x94\x00\xcd\x01\x02\xa4push\x91\x84\xa7session\xa2s1\xa6offset\xcc\x99"
        "\xa7results\xc3\xa7samples\xc4\x08........";
    struct random random = {2};
    msgpack_zone *zone = msgpack_zone_new(256);
    size_t accepted = 0;
    for (int i = 0; i < 20000; i++, msgpack_zone_clear(zone)) {
        size_t size = sizeof push - 1 - (i % 8 ? 0 : random_bits(&random) % (sizeof push - 1));
        char *bytes = memcpy(malloc(size), push, size);
        bytes[random_bits(&random) % size] ^= (char)(random_bits(&random) >> (56 + i % 8));
        struct push_message message;
        struct error error;
        if ((size = push_read(bytes, size, &message))) {
            const msgpack_object *tree = wire_decode(bytes, size, 100, zone, &error);
            const msgpack_object *map = value_at(value_at(tree, 3), 0);
            ck_assert(value_number(value_at(tree, 1)) == message.id);
            ck_assert(value_is_text(value_get(map, "session"), message.parameters.session));
            ck_assert(value_number(value_get(map, "offset")) == (double)message.parameters.offset);
            ck_assert(value_is_true(value_get(map, "results")) == message.parameters.results);
            ck_assert(msgpack_object_equal(*value_get(map, "samples"), message.samples));
            accepted++;
        }
        free(bytes);
    }
    ck_assert_uint_gt(accepted, 1000);
    msgpack_zone_free(zone);
}
END_TEST

START_TEST(yaml_and_json_give_the_same_values)
{
    static const char json[] = "{\"a\":[1,-2,0.5,1e300,true,null,\"no\",\"3\",\"0x1\",\"1,5\"],"
                               "\"7\":{\"b\":null},\"c\":{\"b\":null}}";
    struct error error;
    struct yaml *yaml = yaml_from_text(
        "a: [1, -2, .5, 1e300, True, ~, no, '3', 0x1, \"1,5\"]\n7: &x {b: .nan}\nc: *x", "t",
        &error);
    msgpack_zone *zone = msgpack_zone_new(256);
    char *texts[] = {
        json_from_value(yaml_root(yaml), JSON_ONE_LINE),
        json_from_value(json_to_value(json, strlen(json), zone, &error), JSON_ONE_LINE)};
    ck_assert_str_eq(texts[0], texts[1]);
    ck_assert_ptr_nonnull(strstr(texts[0], "true,null,\"no\",\"3\",\"0x1\""));
    ck_assert_ptr_null(json_to_value("{\"a\":1,\"a\":2}", 13, zone, &error));
    free(texts[0]);
    free(texts[1]);
    msgpack_zone_free(zone);
    yaml_free(yaml);
}
END_TEST

START_TEST(yaml_aliases_cannot_multiply_without_bound)
{
    char text[1024] = "a: &a [1, 1, 1, 1, 1, 1, 1, 1]\n";
    for (int name = 'b'; name < 'm'; name++) {
        size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "%c: &%c [*%c, *%c, *%c, *%c, *%c]\n", name, name,
                 name - 1, name - 1, name - 1, name - 1, name - 1);
    }
    struct error error;
    ck_assert_ptr_null(yaml_from_text(text, "t", &error));
    ck_assert_ptr_nonnull(strstr(error.text, "counting aliases"));
}
END_TEST

TEST_SUITE(wire, messages_are_found_however_the_stream_is_cut,
           only_whole_values_with_utf8_text_decode,
           the_short_way_to_read_a_push_agrees_with_the_long_way,
           yaml_and_json_give_the_same_values, yaml_aliases_cannot_multiply_without_bound)
