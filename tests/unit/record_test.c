#include <math.h>
#include <stdio.h>
#include <string.h>

#include "proto/rig/decoder.h"
#include "proto/rig/packing.h"
#include "proto/value/yaml.h"
#include "tests/unit/suite.h"

struct source {
    struct rig_settings record;
};

static const struct field source_fields[] = {RIG_FIELDS(struct source), {0}};

// What the handler saw: rows as "1,2 ", gaps as "gap3 ".
struct rig {
    struct yaml *settings;
    struct decoder *decoder;
    size_t width, bad, length;
    char seen[4096], why[ERROR_TEXT_SIZE];
    struct error error;
};

#define NOTE(rig, ...)                                                                             \
    ((rig)->length += (rig)->length < sizeof(rig)->seen - 64                                       \
                          ? (size_t)snprintf((rig)->seen + (rig)->length, 64, __VA_ARGS__)         \
                          : 0)

static void take_samples(void *context, const double *rows, size_t count)
{
    struct rig *rig = context;
    for (size_t i = 0; i < count * rig->width; i++)
        NOTE(rig, "%.12g%c", isnan(rows[i]) ? NAN : rows[i], (i + 1) % rig->width ? ',' : ' ');
}

static void take_gap(void *context, uint64_t lost)
{
    NOTE((struct rig *)context, "gap%d ", (int)lost);
}

static void take_bad(void *context, const char *why)
{
    struct rig *rig = context;
    if (!rig->bad++)
        snprintf(rig->why, sizeof rig->why, "%s", why);
}

// A session of u and y, with the stamp t if the fields start with it.
static bool rig_open(struct rig *rig, const char *settings)
{
    bool stamped = strstr(settings, "[t,");
    *rig = (struct rig){.width = 2 + stamped};
    rig->settings = yaml_from_text(settings, "settings", &rig->error);
    struct yaml *layout = yaml_from_text(
        stamped ? "{fields: [t, u, y], stamped: true}" : "{fields: [u, y]}", "layout", &rig->error);
    ck_assert_msg(rig->settings, "%s", rig->error.text);
    struct source source;
    schema_defaults(source_fields, &source);
    const msgpack_object *map = yaml_root(rig->settings);
    if (schema_read(source_fields, map, &source, "", &rig->error) &&
        rig_settings_check(&source.record, map, &rig->error))
        rig->decoder = decoder_new(&source.record, yaml_root(layout),
                                   &(struct decoder_handler){take_samples, take_gap, take_bad, rig},
                                   &rig->error);
    yaml_free(layout);
    return rig->decoder;
}

static void rig_close(struct rig *rig)
{
    if (rig->decoder) {
        decoder_end(rig->decoder, DECODER_CLOSED);
        ck_assert(!decoder_flush(rig->decoder, UINT64_MAX));
    }
    decoder_free(rig->decoder);
    yaml_free(rig->settings);
}

static void push(struct rig *rig, const char *text, uint64_t now_ms)
{
    ck_assert(decoder_push(rig->decoder, text, strlen(text)));
    decoder_flush(rig->decoder, now_ms);
}

#define BYTES(text) text, sizeof(text) - 1
#define TEXT "{format: text}"
#define JSON "{format: json}"
#define INFLUX "{format: influx}"
#define SMALL "{format: packed, fields: [u: u8, y: i8]"

static const struct example {
    const char *settings, *bytes;
    size_t size;
    const char *seen;
    size_t bad;
} examples[] = {
    {TEXT, BYTES("1,2\n3,4"), "1,2 3,4 "},
    {TEXT, BYTES("Y;x;U\r\n1,5;0;2\r\n3;0;4,5\r\n"), "2,1.5 4.5,3 "},
    {TEXT, BYTES("y:1\tu:2\ny:3\tu:ovf\n"), "2,1 nan,3 "},
    {TEXT, BYTES("1,2\n3,4\n5\n6,7,8\n9,10\n"), "1,2 3,4 gap2 9,10 ", 2},
    {TEXT, BYTES("1,2\n3,4\n,\n5,x\n6,7\n"), "1,2 3,4 nan,nan 5,nan 6,7 ", 1},
    {TEXT, BYTES("1,2\n3,4\nrebooting\n5,6\n"), "1,2 3,4 gap1 5,6 ", 1},
    {TEXT, BYTES("Y,volts\n1,2\n1,2\n1,2\n1,2\n1,2\n1,2\n1,2\n1,2\n1,2\n1,2\n"), "", 11},
    {"{format: text, fields: [y, x, u], missing: -99}", BYTES("1 2 3\n-99 5 6\n"), "3,1 6,nan "},
    {JSON, BYTES("{\"y\":2,\"x\":[{\"u\":9},\"}\"],\"U\":-1e1}\n[3,null]"), "-10,2 3,nan "},
    {JSON, BYTES("[{\"u\":true,\"y\":\"2.5\"},{\"\\u0075\":NaN,\"y\":1}]\n"), "1,2.5 nan,1 "},
    {JSON, BYTES("[1,2]\n[3]\n[3,4,5]\n{\"u\":1,\"u\":2}\n{\"u\":1,\"y\":2\n{}\n[6,7]\n"),
     "1,2 gap5 6,7 ", 5},
    {JSON, BYTES("{\"u\":\"1,5\"}\n{\"u\":1}x\n{\"u\":1}{\"y\":2}\n"), "1,nan nan,2 ", 2},
    {"{format: json, fields: [t, u, y], names: {u: a.b, y: c.1}}",
     BYTES("{\"t\":\"1970-01-02T00:00:01Z\",\"a\":{\"b\":1},\"c\":[5,2]}\n"), "86401,1,2 "},
    {JSON, BYTES("{\"U\":9,\"u\":1,\"y\":2}\n{\"U\":9,\"y\":3}\n"), "1,2 nan,3 "},
    {INFLUX, BYTES("m,a=b u=1i,s=\"x, y=9 \\\"\",y=2u 10\nm,a=b u=t,y=-4e0 20\n"), "1,2 1,-4 "},
    {INFLUX, BYTES("a u=3 20\na u=1 10\n# note\nb y=2 10\nb y=4 20\ncpu idle=1 5\n"), "1,2 3,4 ",
     0},
    {INFLUX,
     BYTES("m,k=\" u=1,s=\"a\r\n\nm u=9,y=9 5\n# \\\"\",t=\"\n\",y=2 1\nm,k=\" u=3,y=4 6\n"),
     "1,2 3,4 "},
    {"{format: influx, measurement: m}", BYTES("log s=\"\nm u=9,y=9 1\n\" 1\n# \"\nm u=1,y=2 2\n"),
     "1,2 "},
    {INFLUX, BYTES("m s=\"a 1\nm u=1,y=2 2\nm u=3,s=\"b\nc\",y=4 3\nm s=\"d 4\nm u=5,y=6 5\n"),
     "1,2 3,4 gap1 5,6 ", 2},
    {INFLUX, BYTES("m u=1e-400,y=10000000000000000000u 1\n"), "0,1e+19 "},
    {INFLUX, BYTES("m u=1\nm y=2\nm u=3\nm u=5,y=6\n"), "1,2 3,nan 5,6 "},
    {INFLUX, BYTES("m u=1,y=2 1\nm u=,y=2 2\nm u=3,y=4 3\nm u=9,y=4 3\nm u=1,y=2 1\n"),
     "1,2 gap1 3,4 ", 3},
    {INFLUX, BYTES("m,rig=a u=1,y=2 1\nm,rig=b u=7,y=8 2\nm,rig=a u=3,y=4 3\n"), "1,2 3,4 ", 1},
    {"{format: influx, fields: [t, u, y], precision: ms, measurement: a b, tags: {k: 'x,y'}, "
     "names: {u: 'u=1'}}",
     BYTES("a\\ b,k=x\\,y u\\=1=1,y=2 1500\na\\ b,k=z y=9 1600\nc,k=x\\,y y=9 1700\n"), "1.5,1,2 "},
    {SMALL "}", BYTES("\xff\xff\x01\x02\x03"), "255,-1 1,2 ", 1},
    {"{format: packed, byte_order: big, fields: {y: f32, x: u8, u: i16}}",
     BYTES("\x3f\xc0\0\0\x07\xff\xfe"), "-2,1.5 "},
    {"{format: packed, align: 4, fields: [u: u8, y: u16]}", BYTES("\1xxx\2\1xx\3xxx\4\0xx"),
     "1,258 3,4 "},
    {"{format: packed, align: natural, fields: [u: u8, y: u16]}", BYTES("\1x\2\0\3x\4\0"),
     "1,2 3,4 "},
    {SMALL ", prefix: values, byte_order: big}", BYTES("\0\0\0\4\1\2\3\4\0\0\0\0"), "1,2 3,4 "},
    {SMALL ", prefix: records, prefix_size: 2}", BYTES("\1\0\1\2\1\0\3\4"), "1,2 3,4 "},
    {SMALL ", prefix: bytes, prefix_size: 1}", BYTES("\2\1\2\1\7\2\3\4"), "1,2 gap1 3,4 ", 1},
};

enum { EXAMPLE_COUNT = sizeof examples / sizeof *examples };

START_TEST(records_read_the_same_however_they_are_split)
{
    for (const struct example *example = examples; example < examples + EXAMPLE_COUNT; example++)
        for (size_t piece = 1; piece <= example->size; piece++) {
            struct rig rig;
            ck_assert_msg(rig_open(&rig, example->settings), "%s", rig.error.text);
            for (size_t at = 0; at < example->size; at += piece)
                ck_assert(decoder_push(rig.decoder, example->bytes + at,
                                       piece < example->size - at ? piece : example->size - at));
            rig_close(&rig);
            ck_assert_msg(strcmp(rig.seen, example->seen) == 0 && rig.bad == example->bad,
                          "example %d gave \"%s\" and %zu bad: %s", (int)(example - examples),
                          rig.seen, rig.bad, rig.why);
        }
}
END_TEST

START_TEST(damaged_records_leave_the_decoder_able_to_go_on)
{
    uint64_t seed = 1;
    for (size_t round = 0; round < 100 * (size_t)EXAMPLE_COUNT; round++) {
        const struct example *example = &examples[round % EXAMPLE_COUNT];
        char bytes[256];
        memcpy(bytes, example->bytes, example->size);
        for (int i = 0; i < 3; i++) {
            seed = seed * 6364136223846793005U + 1442695040888963407U;
            bytes[(seed >> 20) % example->size] = "\0\\\"{[]},= \n1\xff"[(seed >> 50) % 13];
        }
        struct rig rig;
        ck_assert(rig_open(&rig, example->settings));
        decoder_message(rig.decoder, bytes, example->size);
        decoder_push(rig.decoder, bytes, example->size - round % 3);
        decoder_end(rig.decoder, DECODER_BROKEN);
        decoder_flush(rig.decoder, UINT64_MAX);
        rig.seen[rig.length = 0] = '\0';
        decoder_push(rig.decoder, example->bytes, example->size);
        rig_close(&rig);
        // Line protocol rightly refuses times that it has had.
        ck_assert(strstr(example->settings, "influx") || strstr(rig.seen, example->seen));
    }
}
END_TEST

START_TEST(a_datagram_of_the_wrong_size_shifts_nothing)
{
    struct rig rig;
    ck_assert(rig_open(&rig, SMALL "}"));
    decoder_message(rig.decoder, BYTES("\1\2\3\4"));
    decoder_message(rig.decoder, BYTES("\7\7\7"));
    decoder_message(rig.decoder, BYTES("\5\6"));
    rig_close(&rig);
    ck_assert_str_eq(rig.seen, "1,2 3,4 gap2 5,6 ");
    ck_assert_ptr_nonnull(strstr(rig.why, "3 bytes are not a whole number of 2-byte records"));
}
END_TEST

START_TEST(a_prefix_that_means_something_else_ends_the_stream)
{
    struct rig rig;
    ck_assert(rig_open(&rig, SMALL ", prefix: bytes}"));
    ck_assert(!decoder_push(rig.decoder, BYTES("\0\0\0\2\1\2")));
    decoder_end(rig.decoder, DECODER_BROKEN);
    ck_assert(!decoder_push(rig.decoder, BYTES("\1\0\0\0\1\2")));
    rig_close(&rig);
    ck_assert_str_eq(rig.seen, "");
    ck_assert_ptr_nonnull(strstr(rig.why, "check byte_order"));
}
END_TEST

START_TEST(a_broken_stream_drops_its_last_line_and_leaves_a_gap)
{
    const char *cases[][3] = {{TEXT, "1,2\n3,4", "5,6\n"}, {JSON, "[1,2]\n[3,4]", "[5,6]\n"}};
    for (size_t i = 0; i < 2; i++) {
        struct rig rig;
        ck_assert(rig_open(&rig, cases[i][0]));
        push(&rig, cases[i][1], 1);
        decoder_end(rig.decoder, DECODER_BROKEN);
        push(&rig, cases[i][2], 2);
        rig_close(&rig);
        ck_assert_str_eq(rig.seen, "1,2 gap0 5,6 ");
    }
}
END_TEST

START_TEST(rows_below_a_refused_header_stay_refused)
{
    struct rig rig;
    ck_assert(rig_open(&rig, TEXT));
    push(&rig, "y,volts\n", 1);
    for (int i = 0; i < 40; i++)
        push(&rig, "1,2\n", 1);
    rig_close(&rig);
    ck_assert_str_eq(rig.seen, "");
    ck_assert_ptr_nonnull(strstr(rig.why, "no column is named \"u\""));
}
END_TEST

START_TEST(text_with_no_layout_is_counted_and_the_port_recovers)
{
    struct rig rig;
    ck_assert(rig_open(&rig, TEXT));
    for (int i = 0; i < 5000; i++)
        push(&rig, "1,2,3\n", 1);
    push(&rig, "4,", 1000);
    push(&rig, "5,6\n7,8\n", 1000);
    rig_close(&rig);
    ck_assert_str_eq(rig.seen, "7,8 ");
    ck_assert_uint_eq(rig.bad, 5001);
}
END_TEST

START_TEST(in_a_flood_of_gaps_missing_samples_stand_in)
{
    struct rig rig;
    ck_assert(rig_open(&rig, JSON));
    for (int i = 0; i < 200; i++)
        push(&rig, "bad\n[1,2]\n", 1);
    rig_close(&rig);
    ck_assert(strstr(rig.seen, "1,2 gap1 1,2 gap1") && strstr(rig.seen, "1,2 nan,nan 1,2 nan,nan"));
}
END_TEST

START_TEST(influx_waits_for_missing_fields_and_follows_a_clock_set_back)
{
    struct rig rig;
    ck_assert(rig_open(&rig, "{format: influx, wait_s: 5}"));
    push(&rig, "m u=1 100\nm u=3,y=4 200\nm u=5 300\n", 1000);
    ck_assert_str_eq(rig.seen, "");
    push(&rig, "", 1200);
    ck_assert_str_eq(rig.seen, "1,nan 3,4 ");
    push(&rig, "", 6000);
    push(&rig, "m u=6,y=6 1\n", 12000);
    push(&rig, "m u=7,y=7 2\n", 12000);
    rig_close(&rig);
    ck_assert_str_eq(rig.seen, "1,nan 3,4 5,nan gap0 7,7 ");
}
END_TEST

START_TEST(a_stray_quote_holds_up_later_lines_only_for_a_while)
{
    struct rig rig;
    ck_assert(rig_open(&rig, "{format: influx, wait_s: 5}"));
    push(&rig, "m s=\"a 1\nm u=1,y=2 2\n", 1000);
    push(&rig, "m u=3,y=4 3\n", 6000);
    push(&rig, "", 6200);
    ck_assert_str_eq(rig.seen, "1,2 3,4 ");
    decoder_message(rig.decoder, BYTES("m s=\"a 4\nm u=5,y=6 5"));
    decoder_message(rig.decoder, BYTES("\" 4"));
    rig_close(&rig);
    ck_assert_str_eq(rig.seen, "1,2 3,4 gap1 5,6 ");
}
END_TEST

START_TEST(wrong_settings_name_the_cause)
{
    const char *cases[][2] = {
        {"{format: text, byte_order: big}", "byte_order is for the format packed"},
        {"{format: text, fields: [u, why]}", "must name the session's \"y\" too"},
        {"{format: json, fields: [u, y, u]}", "\"u\" only once"},
        {"{format: json, names: {z: a}}", "one of the fields"},
        {"{format: packed, fields: [u: double, y]}", "must be f64, f32"},
        {"{format: packed, align: 3}", "1, 2, 4, 8 or natural"},
        {"{format: packed, fields: [u: f32, y], prefix: values}", "one size"},
        {"{format: influx, tags: {rig: 7}}", "map of texts"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct rig rig;
        ck_assert(!rig_open(&rig, cases[i][0]));
        ck_assert_msg(strstr(rig.error.text, cases[i][1]), "%s", rig.error.text);
        rig_close(&rig);
    }
}
END_TEST

START_TEST(integers_are_written_as_near_as_they_fit)
{
    const double values[] = {-1e300, -1.6, NAN, 100.4, 1e300};
    const double lowest[] = {0, 0, 0, 0, -0x1p7, -0x1p15, -0x1p31, -0x1p63};
    for (enum rig_type type = TYPE_U8; type <= TYPE_I64; type++) {
        struct rig_field field = {.type = type};
        struct packing packing;
        struct error error;
        ck_assert(packing_init(&packing, &(struct rig_settings){.byte_order = type % 2},
                               (struct rig_fields){&field, 1}, &error));
        char packet[sizeof values];
        double read[5];
        packing_write(&packing, values, 5, 1, packet);
        for (size_t i = 0; i < 5; i++)
            packing_read(&packing, packet + i * packing.size, &read[i]);
        ck_assert(read[0] == lowest[type - TYPE_U8] && read[1] == (type < TYPE_I8 ? 0 : -2));
        ck_assert(read[2] == 0 && read[3] == 100 && read[4] >= 127);
    }
}
END_TEST

TEST_SUITE(record, records_read_the_same_however_they_are_split,
           damaged_records_leave_the_decoder_able_to_go_on,
           a_datagram_of_the_wrong_size_shifts_nothing,
           a_prefix_that_means_something_else_ends_the_stream,
           a_broken_stream_drops_its_last_line_and_leaves_a_gap,
           rows_below_a_refused_header_stay_refused,
           influx_waits_for_missing_fields_and_follows_a_clock_set_back,
           a_stray_quote_holds_up_later_lines_only_for_a_while,
           text_with_no_layout_is_counted_and_the_port_recovers,
           in_a_flood_of_gaps_missing_samples_stand_in, wrong_settings_name_the_cause,
           integers_are_written_as_near_as_they_fit)
