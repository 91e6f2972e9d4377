#include "proto/rig/influx.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/number.h"
#include "proto/base/random.h"
#include "proto/rig/join.h"
#include "proto/rig/line_protocol.h"
#include "proto/table/cell.h"

enum { KEY_SIZE = 256 };

struct field_value {
    size_t column;
    double value;
};

// The series that supplies a column.
struct supplier {
    uint64_t series;         // a hash of its measurement and tags
    uint64_t line, heard_ms; // when it last did
};

struct influx {
    struct join join;
    struct field_value *readings; // of the present line
    size_t count;
    struct supplier *suppliers;
    uint64_t lines, now_ms, timely_ms;
    int64_t untimed;            // stands in for the time of lines that have none
    bool late;                  // the last line was too old, as all have been since `timely_ms`
    msgpack_sbuffer unfinished; // the lines so far of a string that holds line breaks
    uint64_t unfinished_ms;
    int64_t unit_ns; // of a write request's timestamps, or 0 for a stream
    struct influx_tally counts;
};

static struct span unescape(struct span name, char plain[KEY_SIZE])
{
    if (name.length >= KEY_SIZE || !memchr(name.text, '\\', name.length))
        return name;
    size_t length = 0;
    for (const char *at = name.text; at < span_end(name); at++) {
        at += *at == '\\' && at + 1 < span_end(name) && strchr(", =\\", at[1]);
        plain[length++] = *at;
    }
    return (struct span){plain, length};
}

static bool is_name(struct span escaped, const char *text, size_t length)
{
    char plain[KEY_SIZE];
    struct span name = unescape(escaped, plain);
    return name.length == length && memcmp(name.text, text, length) == 0;
}

// Takes the measurement and the tags. False if the settings choose other ones.
static bool take_series(const struct rig_settings *settings, struct span *rest)
{
    struct span measurement = line_take_name(rest, ' ');
    size_t wanted = settings->tags ? settings->tags->via.map.size : 0, matched = 0;
    while (line_skip(rest, ',')) {
        struct span key = line_take_name(rest, '=');
        line_skip(rest, '=');
        struct span value = line_take_name(rest, ' ');
        for (size_t i = 0; i < wanted; i++) {
            const msgpack_object_kv *tag = &settings->tags->via.map.ptr[i];
            matched += is_name(key, tag->key.via.str.ptr, tag->key.via.str.size) &&
                       is_name(value, tag->val.via.str.ptr, tag->val.via.str.size);
        }
    }
    return matched == wanted &&
           (!*settings->measurement ||
            is_name(measurement, settings->measurement, strlen(settings->measurement)));
}

static bool read_value(struct span text, double *value)
{
    char last = text.text[text.length - 1];
    if (number_parse(text.text, text.length - (last == 'i' || last == 'u'), '.', value))
        return true;
    if (text.length == 1) {
        *value = (last | ' ') == 't';
        return *value || (last | ' ') == 'f';
    }
    struct cell cell = cell_read(text, '.');
    *value = cell.value;
    return cell.kind == CELL_SWITCH || cell.kind == CELL_MISSING;
}

// Returns what is wrong with the fields, or NULL.
static const char *take_fields(struct decoder *decoder, struct span *rest)
{
    struct influx *influx = decoder->state;
    size_t guess = 0;
    do {
        char plain[KEY_SIZE];
        struct span key = line_take_name(rest, '='), text = {0};
        if (!key.length || !line_skip(rest, '=') ||
            !(line_skip(rest, '"') ? line_take_quoted(rest, &text)
                                   : (text = line_take_name(rest, ' ')).length))
            return "is not line protocol";
        size_t index = parser_find_field(decoder, unescape(key, plain), guess);
        if (index == RIG_UNUSED)
            continue;
        guess = index + 1;
        struct field_value reading = {decoder->fields.at[index].column};
        if (influx->suppliers[reading.column].line == influx->lines)
            return "has one field twice";
        influx->suppliers[reading.column].line = influx->lines;
        if (!text.length || !read_value(text, &reading.value))
            return "has a field that is not a number";
        if (!isnan(reading.value))
            influx->readings[influx->count++] = reading;
    } while (line_skip(rest, ','));
    return !rest->length || *rest->text == ' ' ? NULL : "is not line protocol";
}

static bool read_time(struct span text, int64_t *time)
{
    bool negative = line_skip(&text, '-');
    uint64_t size = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (!is_digit(text.text[i]))
            return false;
        size = size * 10 + (uint64_t)(text.text[i] - '0');
    }
    *time = (int64_t)(negative ? -size : size);
    return text.length && text.length <= 19 && size <= INT64_MAX;
}

static bool has_waited(const struct decoder *decoder, uint64_t since_ms)
{
    const struct influx *influx = decoder->state;
    return (double)(influx->now_ms - since_ms) >= decoder->settings.wait_s * 1e3;
}

// Two rigs that name their fields alike must not make one series.
static bool claim_columns(struct decoder *decoder, struct span key)
{
    struct influx *influx = decoder->state;
    uint64_t series = 1;
    for (size_t i = 0; i < key.length; i++)
        series = series * 131 + (unsigned char)key.text[i];
    for (size_t i = 0; !decoder->settings.tags && i < influx->count; i++) {
        struct supplier *supplier = &influx->suppliers[influx->readings[i].column];
        if (influx->readings[i].column == 0 && decoder->stamped)
            continue;
        if (supplier->series && supplier->series != series &&
            !has_waited(decoder, supplier->heard_ms))
            return false;
        supplier->series = series;
        supplier->heard_ms = influx->now_ms;
    }
    return true;
}

static bool overlaps(const struct influx *influx, const struct join_slot *slot, bool even_if_equal)
{
    for (size_t i = 0; i < influx->count; i++) {
        size_t column = influx->readings[i].column;
        double held = column || !influx->join.decoder->stamped ? slot->values[column] : NAN;
        if (!isnan(held) && (even_if_equal || held != influx->readings[i].value))
            return true;
    }
    return false;
}

// Lines with no timestamp make one sample until a field comes again.
static struct join_slot *untimed_slot(struct influx *influx)
{
    struct join_slot *slot = join_slot(&influx->join, influx->untimed);
    if (slot && !overlaps(influx, slot, true))
        return slot;
    join_drain(&influx->join, true);
    influx->join.started = false;
    return join_slot(&influx->join, ++influx->untimed);
}

// If nothing but old times has come for long, the rig's clock was set back.
static struct join_slot *timed_slot(struct decoder *decoder, int64_t time)
{
    struct influx *influx = decoder->state;
    struct join_slot *slot = join_slot(&influx->join, time);
    if (!slot && influx->late && has_waited(decoder, influx->timely_ms)) {
        parser_interrupt(decoder);
        influx->join.started = false;
        slot = join_slot(&influx->join, time);
    }
    if (!influx->late)
        influx->timely_ms = influx->now_ms;
    influx->late = !slot;
    return slot;
}

static bool is_repeat(const struct influx *influx, int64_t time)
{
    const struct join_slot *slot = join_recall(&influx->join, time);
    for (size_t i = 0; slot && i < influx->count; i++)
        if (slot->values[influx->readings[i].column] != influx->readings[i].value)
            return false;
    return slot;
}

static uint64_t mix(uint64_t bits)
{
    return random_bits(&(struct random){bits});
}

// It becomes part of a producer's stored name, so it must never change.
static uint64_t digest(const struct influx *influx, int64_t time)
{
    uint64_t hash = mix((uint64_t)time);
    for (size_t i = 0; i < influx->count; i++) {
        uint64_t bits;
        memcpy(&bits, &influx->readings[i].value, sizeof bits);
        hash += mix(mix(bits) + influx->readings[i].column);
    }
    return hash | 1;
}

// In two parts, since a double cannot hold a count of nanoseconds.
static double to_seconds(const struct decoder *decoder, int64_t time)
{
    static const int64_t counts[] = {1000000000, 1000000, 1000, 1};
    int64_t per_second = counts[decoder->settings.precision], whole = time / per_second;
    return fabs((double)time) < 0x1p53
               ? (double)time / (double)per_second
               : (double)whole + (double)(time % per_second) / (double)per_second;
}

static const char *place_line(struct decoder *decoder, struct span timestamp)
{
    struct influx *influx = decoder->state;
    int64_t time = 0;
    if (timestamp.length && !read_time(timestamp, &time))
        return "has a timestamp that is not a whole number";
    if (influx->unit_ns && __builtin_mul_overflow(time, influx->unit_ns, &time))
        return "has a timestamp past the year 2262; check the precision";
    if (timestamp.length) {
        influx->counts.latest = MAX(influx->counts.latest, time);
        if (!influx->counts.first_digest)
            influx->counts.first_digest = digest(influx, time);
        influx->counts.stale += join_has_passed(&influx->join, time);
        if (is_repeat(influx, time)) {
            influx->late = false;
            return NULL;
        }
    }
    struct join_slot *slot = timestamp.length ? timed_slot(decoder, time) : untimed_slot(influx);
    if (!slot)
        return "is no later than a sample already taken";
    bool has_stamp = decoder->stamped && timestamp.length;
    if (overlaps(influx, slot, false))
        return "gives a second value for one timestamp";
    for (size_t i = 0; i < influx->count; i++) {
        size_t column = influx->readings[i].column;
        slot->filled += isnan(slot->values[column]) && (column || !decoder->stamped);
        slot->values[column] = influx->readings[i].value;
    }
    if (has_stamp && isnan(slot->values[0]))
        slot->values[0] = to_seconds(decoder, time);
    return NULL;
}

static void take_point(struct decoder *decoder, struct span line)
{
    struct influx *influx = decoder->state;
    struct span rest = line;
    influx->counts.lines += *line.text != '#';
    if (*line.text == '#' || !take_series(&decoder->settings, &rest))
        return;
    struct span series = span_between(line.text, rest.text);
    rest = span_trim(rest);
    influx->lines++;
    influx->count = 0;
    const char *problem = take_fields(decoder, &rest);
    if (problem) {
        // The samples that wait came before this line, and so before its gap.
        join_drain(&influx->join, false);
        parser_bad_text(decoder, !influx->join.count, line, problem);
        return;
    }
    influx->counts.used += influx->count > 0;
    if (!influx->count && !influx->unit_ns && !influx->join.started && !influx->join.count)
        problem = "has none of the session's fields; see the setting names";
    else if (influx->count && !claim_columns(decoder, series))
        problem = "is a second series with the same field; choose one with measurement or tags";
    else if (influx->count)
        problem = place_line(decoder, span_trim(rest));
    if (problem)
        parser_bad_text(decoder, 0, line, problem);
}

// The quote was a stray one, and must not cost the lines after it.
static void take_unfinished_singly(struct decoder *decoder)
{
    msgpack_sbuffer *lines = &((struct influx *)decoder->state)->unfinished;
    for (size_t start = 0, length; start < lines->size; start += length + 1) {
        const char *text = lines->data + start, *end = memchr(text, '\n', lines->size - start);
        length = end ? (size_t)(end - text) : lines->size - start;
        if (length)
            take_point(decoder, (struct span){text, length});
    }
    lines->size = 0;
}

// A string may hold line breaks.
static void take_line(struct decoder *decoder, struct span line)
{
    struct influx *influx = decoder->state;
    msgpack_sbuffer *lines = &influx->unfinished;
    enum string_state state = line_string_state(line, lines->size);
    if (state == STRING_STRAY || lines->size + line.length > TABLE_LINE_LIMIT) {
        take_unfinished_singly(decoder);
        state = line_string_state(line, false);
    }
    if (!lines->size && state == STRING_NONE) {
        take_point(decoder, line);
        return;
    }
    influx->unfinished_ms = lines->size ? influx->unfinished_ms : 0;
    if ((lines->size && msgpack_sbuffer_write(lines, "\n", 1)) ||
        msgpack_sbuffer_write(lines, line.text, line.length)) {
        parser_bad(decoder, 1, "out of memory");
    } else if (state == STRING_NONE) {
        take_point(decoder, (struct span){lines->data, lines->size});
        lines->size = 0;
    }
}

static void message(struct decoder *decoder, const char *bytes, size_t size)
{
    parser_message_lines(decoder, bytes, size);
    take_unfinished_singly(decoder);
}

static bool start(struct decoder *decoder, struct error *error)
{
    const msgpack_object *tags = decoder->settings.tags;
    bool valid = !tags || tags->type == MSGPACK_OBJECT_MAP;
    for (size_t i = 0; tags && valid && i < tags->via.map.size; i++)
        valid = tags->via.map.ptr[i].key.type == MSGPACK_OBJECT_STR &&
                tags->via.map.ptr[i].val.type == MSGPACK_OBJECT_STR;
    if (!valid)
        return error_at(error, tags, "tags must be a map of texts, as in {rig: \"7\"}");
    struct influx *influx = decoder->state;
    influx->readings = calloc(decoder->width, sizeof *influx->readings);
    influx->suppliers = calloc(decoder->width, sizeof *influx->suppliers);
    return influx->readings && influx->suppliers ? join_init(&influx->join, decoder, error)
                                                 : error_no_memory(error);
}

static void stop(struct decoder *decoder)
{
    struct influx *influx = decoder->state;
    join_free(&influx->join);
    msgpack_sbuffer_destroy(&influx->unfinished);
    free(influx->readings);
    free(influx->suppliers);
}

static void end(struct decoder *decoder, enum decoder_ending ending)
{
    (void)ending;
    take_unfinished_singly(decoder);
    join_drain(&((struct influx *)decoder->state)->join, false);
}

static bool flush(struct decoder *decoder, uint64_t now_ms)
{
    struct influx *influx = decoder->state;
    influx->unfinished_ms = influx->unfinished_ms ? influx->unfinished_ms : now_ms;
    if (now_ms == UINT64_MAX ||
        (double)(now_ms - influx->unfinished_ms) >= decoder->settings.wait_s * 1e3)
        take_unfinished_singly(decoder);
    if (now_ms == UINT64_MAX)
        return join_flush(&influx->join, now_ms);
    // What was heard before the first flush was heard now.
    for (size_t i = 0; !influx->now_ms && i < decoder->width; i++)
        influx->suppliers[i].heard_ms = influx->timely_ms = now_ms;
    influx->now_ms = now_ms;
    return join_flush(&influx->join, now_ms) || influx->unfinished.size;
}

static void save(const struct decoder *decoder, struct writer *writer)
{
    const struct influx *influx = decoder->state;
    writer_integer(writer, "untimed", influx->untimed);
    writer_integer(writer, "lines", (int64_t)influx->lines);
    writer_integer(writer, "now_ms", (int64_t)influx->now_ms);
    writer_integer(writer, "timely_ms", (int64_t)influx->timely_ms);
    writer_flag(writer, "late", influx->late);
    writer_bin(writer, "suppliers", influx->suppliers, decoder->width * sizeof *influx->suppliers);
    writer_bin(writer, "unfinished", influx->unfinished.data, influx->unfinished.size);
    writer_integer(writer, "unfinished_ms", (int64_t)influx->unfinished_ms);
    join_save(&influx->join, writer);
}

static void restore(struct decoder *decoder, const msgpack_object *saved)
{
    struct influx *influx = decoder->state;
    influx->untimed = saved_integer(saved, "untimed");
    influx->lines = (uint64_t)saved_integer(saved, "lines");
    influx->now_ms = (uint64_t)saved_integer(saved, "now_ms");
    influx->timely_ms = (uint64_t)saved_integer(saved, "timely_ms");
    influx->late = value_is_true(value_get(saved, "late"));
    const msgpack_object *suppliers = value_get(saved, "suppliers");
    if (value_is_type(suppliers, MSGPACK_OBJECT_BIN) &&
        suppliers->via.bin.size == decoder->width * sizeof *influx->suppliers)
        memcpy(influx->suppliers, suppliers->via.bin.ptr, suppliers->via.bin.size);
    const msgpack_object *unfinished = value_get(saved, "unfinished");
    if (value_is_type(unfinished, MSGPACK_OBJECT_BIN) && unfinished->via.bin.size)
        msgpack_sbuffer_write(&influx->unfinished, unfinished->via.bin.ptr,
                              unfinished->via.bin.size);
    influx->unfinished_ms = (uint64_t)saved_integer(saved, "unfinished_ms");
    join_restore(&influx->join, saved);
}

const struct rig_parser influx_parser = {
    sizeof(struct influx), start, stop, take_line, NULL, message, end, flush, save, restore};

bool influx_begin_write(struct decoder *decoder, int64_t unit_ns, struct error *error)
{
    struct influx *influx = decoder->state;
    influx->unit_ns = unit_ns;
    influx->counts = (struct influx_tally){.latest = INT64_MIN};
    return join_remember(&influx->join, error);
}

struct influx_tally influx_tally(const struct decoder *decoder)
{
    return ((const struct influx *)decoder->state)->counts;
}

size_t influx_bytes(const struct decoder *decoder)
{
    const struct join *join = &((const struct influx *)decoder->state)->join;
    return (join->past ? 2 : 1) * join->capacity * join->slot_size;
}

const char *influx_last_field(const struct decoder *decoder)
{
    const struct rig_field *field = decoder->fields.at;
    while (field->column != decoder->width - 1)
        field++;
    return field->name;
}

void influx_release_whole(struct decoder *decoder)
{
    join_drain(&((struct influx *)decoder->state)->join, false);
}

bool influx_holds_whole(const struct decoder *decoder, int64_t time_ns)
{
    return join_holds_whole(&((const struct influx *)decoder->state)->join, time_ns);
}
