// The json format: a map of fields, a list of values, or a list of either.
#include <stdlib.h>
#include <string.h>

#include "proto/base/number.h"
#include "proto/rig/parts.h"
#include "proto/table/cell.h"
#include "proto/table/moment.h"
#include "proto/value/json_scan.h"

enum { PATH_SIZE = 256 };

struct scan {
    struct decoder *decoder;
    struct json_scan json;
    const char *problem;
    double *row;
    size_t found, guess;
    unsigned char *seen;  // by field: 0 if not yet, 1 in another letter case, 2 exactly
    char path[PATH_SIZE]; // the keys that lead here, joined by dots
    msgpack_zone *zone;
};

static bool fail(struct scan *scan, const char *problem)
{
    scan->problem = problem;
    return false;
}

static inline char peek(struct scan *scan)
{
    return json_peek(&scan->json);
}

static inline bool skip(struct scan *scan, char letter)
{
    return json_skip(&scan->json, letter);
}

// Rigs also send numbers and times as strings, or spell them as in a table.
static bool read_word(struct scan *scan, struct span word, double *number)
{
    struct cell cell = cell_read(word, '.');
    *number = cell.value;
    if (cell.kind == CELL_TIME && moment_read(&(struct moment_reader){0}, word, number))
        return true;
    return (cell.kind <= CELL_NUMBER && !cell.unit.length && cell.mark != ',') ||
           fail(scan, "has a field that is not a number");
}

// A NULL `number` skips the value.
static inline bool read_scalar(struct scan *scan, double *number)
{
    struct span word;
    msgpack_object value;
    if (peek(scan) == '"')
        return json_take_string(&scan->json, scan->zone, &word) &&
               (!number || read_word(scan, word, number));
    if (number && json_take_scalar(&scan->json, &value)) {
        *number = value.type == MSGPACK_OBJECT_BOOLEAN ? value.via.boolean : value_number(&value);
        return true;
    }
    word = json_take_word(&scan->json);
    return word.length && (!number || read_word(scan, word, number));
}

static bool read_member(struct scan *scan, struct span key, size_t path_length, size_t depth);

static bool read_map(struct scan *scan, size_t path_length, size_t depth)
{
    if (skip(scan, '}'))
        return true;
    do {
        struct span key;
        if (!json_take_string(&scan->json, scan->zone, &key) || !skip(scan, ':') ||
            !read_member(scan, key, path_length, depth))
            return false;
    } while (skip(scan, ','));
    return skip(scan, '}');
}

// The items of an inner list are named by their position, from 0.
static bool read_list(struct scan *scan, size_t path_length, size_t depth)
{
    if (skip(scan, ']'))
        return true;
    double index = 0;
    do {
        char key[NUMBER_TEXT_SIZE];
        if (!read_member(scan, span_between(key, number_format(key, index++)), path_length, depth))
            return false;
    } while (skip(scan, ','));
    return skip(scan, ']');
}

static bool read_member(struct scan *scan, struct span key, size_t path_length, size_t depth)
{
    char first = peek(scan);
    bool nested = first == '{' || first == '[';
    if (path_length || nested) {
        // A path that is too long stays so, and matches no field.
        size_t start = path_length;
        path_length = start + key.length < PATH_SIZE ? start + key.length : PATH_SIZE - 1;
        memcpy(scan->path + start, key.text, path_length - start);
        key = (struct span){scan->path, path_length};
    }
    if (nested) {
        scan->json.at++;
        scan->path[path_length] = '.';
        path_length += path_length < PATH_SIZE - 1;
        return depth < JSON_DEPTH_LIMIT
                   ? (first == '{' ? read_map : read_list)(scan, path_length, depth + 1)
                   : fail(scan, "is nested too deeply");
    }
    size_t index = decoder_find(scan->decoder, key, scan->guess);
    if (index == RECORD_UNUSED)
        return read_scalar(scan, NULL);
    unsigned char match = 1 + scan->decoder->fields.at[index].exact;
    if (scan->seen[index] == match)
        return fail(scan, "has one field twice");
    size_t column = scan->decoder->fields.at[index].column;
    scan->seen[index] = match;
    scan->found += column || !scan->decoder->stamped;
    scan->guess = index + 1;
    return read_scalar(scan, &scan->row[column]);
}

static bool read_values(struct scan *scan)
{
    const struct record_fields *fields = &scan->decoder->fields;
    for (size_t i = 0; i < fields->count; i++) {
        size_t column = fields->at[i].column;
        if (i > 0 && !skip(scan, ','))
            return fail(scan, "has fewer values than there are fields");
        if (!read_scalar(scan, column == RECORD_UNUSED ? NULL : &scan->row[column]))
            return false;
    }
    return skip(scan, ']') || fail(scan, "has more values than there are fields");
}

static bool read_record(struct scan *scan)
{
    scan->row = decoder_row(scan->decoder);
    if (skip(scan, '['))
        return read_values(scan);
    if (scan->decoder->fields.count == 1 && peek(scan) != '{')
        return read_scalar(scan, scan->row);
    scan->found = scan->guess = 0;
    memset(scan->seen, 0, scan->decoder->fields.count);
    return skip(scan, '{') && read_map(scan, 0, 0) &&
           (scan->found || fail(scan, "has none of the session's fields; see the setting names"));
}

static bool read_document(struct scan *scan)
{
    const char *start = scan->json.at;
    bool batch = skip(scan, '[') && (peek(scan) == '{' || peek(scan) == '[');
    if (!batch)
        scan->json.at = start;
    for (bool more = true; more;) {
        if (!read_record(scan))
            return false;
        more = batch && skip(scan, ',');
        if (!more && ((batch && !skip(scan, ']')) || (peek(scan) && peek(scan) != '{')))
            return false;
        decoder_keep(scan->decoder);
    }
    return true;
}

static void take_text(struct decoder *decoder, struct span text)
{
    struct scan *scan = decoder->state;
    scan->json = (struct json_scan){text.text, span_end(text)};
    msgpack_zone_clear(scan->zone);
    scan->problem = "is not a JSON map or list";
    do {
        if (!read_document(scan)) {
            decoder_bad_text(decoder, 1, text, scan->problem);
            return;
        }
    } while (peek(scan));
}

static void message(struct decoder *decoder, const char *bytes, size_t size)
{
    // Indented text is one document. Otherwise each line stands or falls by itself.
    if (memmem(bytes, size, "\n ", 2) || memmem(bytes, size, "\n\t", 2))
        take_text(decoder, (struct span){bytes, size});
    else
        decoder_message_lines(decoder, bytes, size);
}

static bool start(struct decoder *decoder, struct error *error)
{
    struct scan *scan = decoder->state;
    scan->decoder = decoder;
    scan->seen = calloc(decoder->fields.count, sizeof *scan->seen);
    scan->zone = msgpack_zone_new(PATH_SIZE);
    return (scan->seen && scan->zone) || error_no_memory(error);
}

static void stop(struct decoder *decoder)
{
    struct scan *scan = decoder->state;
    free(scan->seen);
    msgpack_zone_free(scan->zone);
}

const struct format json_format = {sizeof(struct scan), start, stop, take_text, NULL, message};
