// A decoder that is saved and restored after every message must give what an unbroken one gives.
#include <stdio.h>
#include <string.h>

#include "proto/base/random.h"
#include "proto/rig/decoder.h"
#include "proto/value/yaml.h"
#include "tests/unit/suite.h"

enum { SEEDS = 10, MESSAGES = 600 };

struct source {
    struct rig_settings record;
};

static void note_samples(void *seen, const double *rows, size_t count)
{
    for (size_t i = 0; i < 2 * count; i++)
        writer_number(seen, NULL, rows[i]);
}

static void note_gap(void *seen, uint64_t lost)
{
    writer_integer(seen, NULL, (int64_t)lost);
}

static void note_bad(void *seen, const char *why)
{
    writer_text(seen, NULL, why);
}

// Lines that are whole, partial, late, from a second series, unfinished or bad.
static void make_message(char text[64], struct random *random, int number, bool is_influx)
{
    static const char *const starts[] = {"a u=1,y=2", "a u=1", "a y=2",     "a y=2",
                                         "b u=3,y=4", "junk",  "a note=\"x"};
    uint64_t draw = random_bits(random);
    if (is_influx)
        snprintf(text, 64, "%s %d", starts[draw % 7], number % 200 / 2);
    else
        snprintf(text, 64, draw % 2 ? "[%d, 2]" : "[%d", number);
}

static void decode(const char *settings, uint64_t seed, bool restarts, struct writer *seen)
{
    static const struct field fields[] = {RIG_FIELDS(struct source), {0}};
    const struct decoder_handler handler = {note_samples, note_gap, note_bad, seen};
    struct error error;
    struct source source;
    struct random random = {seed};
    struct yaml *file = yaml_from_text(settings, "settings", &error);
    struct yaml *layout = yaml_from_text("{fields: [u, y]}", "layout", &error);
    schema_defaults(fields, &source);
    ck_assert(schema_read(fields, yaml_root(file), &source, "", &error));
    struct decoder *decoder = decoder_new(&source.record, yaml_root(layout), &handler, &error);
    for (int number = 0; number < MESSAGES; number++) {
        char text[64];
        make_message(text, &random, number, source.record.format == RIG_INFLUX);
        decoder_message(decoder, text, strlen(text));
        decoder_flush(decoder, 1000 + 40 * (uint64_t)number);
        if (!restarts)
            continue;
        struct writer saved = {0};
        msgpack_unpacked tree = {0};
        decoder_save(decoder, &saved);
        decoder_free(decoder);
        decoder = decoder_new(&source.record, yaml_root(layout), &handler, &error);
        decoder_restore(decoder, writer_decode(&saved, &tree));
        msgpack_unpacked_destroy(&tree);
        writer_free(&saved);
    }
    decoder_free(decoder);
    yaml_free(layout);
    yaml_free(file);
}

START_TEST(a_restored_decoder_goes_on_as_if_unbroken)
{
    static const char *const formats[] = {"{format: influx, wait_s: 0.3}", "{format: json}"};
    for (uint64_t seed = 1; seed <= SEEDS; seed += SUITE_STRIDE) {
        struct writer whole = {0}, broken = {0};
        decode(formats[seed % 2], seed, false, &whole);
        decode(formats[seed % 2], seed, true, &broken);
        ck_assert_uint_gt(whole.buffer.size, MESSAGES);
        ck_assert_uint_eq(whole.buffer.size, broken.buffer.size);
        ck_assert_mem_eq(whole.buffer.data, broken.buffer.data, whole.buffer.size);
        writer_free(&whole);
        writer_free(&broken);
    }
}
END_TEST

TEST_SUITE(decoder_resume, a_restored_decoder_goes_on_as_if_unbroken)
