#include "proto/rig/json_lines.h"

#include <stdlib.h>
#include <string.h>

#include "proto/base/number.h"
#include "proto/table/cell.h"
#include "proto/table/datetime.h"
#include "proto/value/json_scan.h"

enum { PATH_SIZE = 256 };

struct json_state {
    struct decoder *decoder;
    struct json_scan json;
    const char *problem;
    double *row;
    size_t found, guess;
    unsigned char *seen;  // by field: 0 if not yet, 1 in another letter case, 2 exactly
    char path[PATH_SIZE]; // the keys that lead here, joined by dots
    msgpack_zone *zone;
};

static bool fail(struct json_state *state, const char *problem)
{
    state->problem = problem;
    return false;
}

static inline char peek(struct json_state *state)
{
    return json_peek(&state->json);
}

static inline bool skip(struct json_state *state, char letter)
{
    return json_skip(&state->json, letter);
}

// Rigs also send numbers and times as strings, or spell them as in a table.
static bool read_word(struct json_state *state, struct span word, double *number)
{
    struct cell cell = cell_read(word, '.');
    *number = cell.value;
    if (cell.kind == CELL_TIME && moment_read(&(struct moment_reader){0}, word, number))
        return true;
    return (cell.kind <= CELL_NUMBER && !cell.unit.length && cell.mark != ',') ||
           fail(state, "has a field that is not a number");
}

// A NULL `number` skips the value.
static inline bool read_scalar(struct json_state *state, double *number)
{
    struct span word;
    msgpack_object value;
    if (peek(state) == '"')
        return json_take_string(&state->json, state->zone, &word) &&
               (!number || read_word(state, word, number));
    if (number && json_take_scalar(&state->json, &value)) {
        *number = value.type == MSGPACK_OBJECT_BOOLEAN ? value.via.boolean : value_number(&value);
        return true;
    }
    word = json_take_word(&state->json);
    return word.length && (!number || read_word(state, word, number));
}

static bool read_member(struct json_state *state, struct span key, size_t path_length,
                        size_t depth);

static bool read_map(struct json_state *state, size_t path_length, size_t depth)
{
    if (skip(state, '}'))
        return true;
    do {
        struct span key;
        if (!json_take_string(&state->json, state->zone, &key) || !skip(state, ':') ||
            !read_member(state, key, path_length, depth))
            return false;
    } while (skip(state, ','));
    return skip(state, '}');
}

// The items of an inner list are named by their position, from 0.
static bool read_list(struct json_state *state, size_t path_length, size_t depth)
{
    if (skip(state, ']'))
        return true;
    double index = 0;
    do {
        char key[NUMBER_TEXT_SIZE];
        if (!read_member(state, span_between(key, number_format(key, index++)), path_length, depth))
            return false;
    } while (skip(state, ','));
    return skip(state, ']');
}

static bool read_member(struct json_state *state, struct span key, size_t path_length, size_t depth)
{
    char first = peek(state);
    bool nested = first == '{' || first == '[';
    if (path_length || nested) {
        // A path that is too long stays so, and matches no field.
        size_t start = path_length;
        path_length = start + key.length < PATH_SIZE ? start + key.length : PATH_SIZE - 1;
        memcpy(state->path + start, key.text, path_length - start);
        key = (struct span){state->path, path_length};
    }
    if (nested) {
        state->json.at++;
        state->path[path_length] = '.';
        path_length += path_length < PATH_SIZE - 1;
        return depth < JSON_DEPTH_LIMIT
                   ? (first == '{' ? read_map : read_list)(state, path_length, depth + 1)
                   : fail(state, "is nested too deeply");
    }
    size_t index = parser_find_field(state->decoder, key, state->guess);
    if (index == RIG_UNUSED)
        return read_scalar(state, NULL);
    unsigned char match = 1 + state->decoder->fields.at[index].exact;
    if (state->seen[index] == match)
        return fail(state, "has one field twice");
    size_t column = state->decoder->fields.at[index].column;
    state->seen[index] = match;
    state->found += column || !state->decoder->stamped;
    state->guess = index + 1;
    return read_scalar(state, &state->row[column]);
}

static bool read_values(struct json_state *state)
{
    const struct rig_fields *fields = &state->decoder->fields;
    for (size_t i = 0; i < fields->count; i++) {
        size_t column = fields->at[i].column;
        if (i > 0 && !skip(state, ','))
            return fail(state, "has fewer values than there are fields");
        if (!read_scalar(state, column == RIG_UNUSED ? NULL : &state->row[column]))
            return false;
    }
    return skip(state, ']') || fail(state, "has more values than there are fields");
}

static bool read_record(struct json_state *state)
{
    state->row = parser_row(state->decoder);
    if (skip(state, '['))
        return read_values(state);
    if (state->decoder->fields.count == 1 && peek(state) != '{')
        return read_scalar(state, state->row);
    state->found = state->guess = 0;
    memset(state->seen, 0, state->decoder->fields.count);
    return skip(state, '{') && read_map(state, 0, 0) &&
           (state->found || fail(state, "has none of the session's fields; see the setting names"));
}

static bool read_document(struct json_state *state)
{
    const char *start = state->json.at;
    bool batch = skip(state, '[') && (peek(state) == '{' || peek(state) == '[');
    if (!batch)
        state->json.at = start;
    for (bool more = true; more;) {
        if (!read_record(state))
            return false;
        more = batch && skip(state, ',');
        if (!more && ((batch && !skip(state, ']')) || (peek(state) && peek(state) != '{')))
            return false;
        parser_keep(state->decoder);
    }
    return true;
}

static void take_text(struct decoder *decoder, struct span text)
{
    struct json_state *state = decoder->state;
    state->json = (struct json_scan){text.text, span_end(text)};
    msgpack_zone_clear(state->zone);
    state->problem = "is not a JSON map or list";
    do {
        if (!read_document(state)) {
            parser_bad_text(decoder, 1, text, state->problem);
            return;
        }
    } while (peek(state));
}

static void message(struct decoder *decoder, const char *bytes, size_t size)
{
    // Indented text is one document. Otherwise each line stands or falls by itself.
    if (memmem(bytes, size, "\n ", 2) || memmem(bytes, size, "\n\t", 2))
        take_text(decoder, (struct span){bytes, size});
    else
        parser_message_lines(decoder, bytes, size);
}

static bool start(struct decoder *decoder, struct error *error)
{
    struct json_state *state = decoder->state;
    state->decoder = decoder;
    state->seen = calloc(decoder->fields.count, sizeof *state->seen);
    state->zone = msgpack_zone_new(PATH_SIZE);
    return (state->seen && state->zone) || error_no_memory(error);
}

static void stop(struct decoder *decoder)
{
    struct json_state *state = decoder->state;
    free(state->seen);
    msgpack_zone_free(state->zone);
}

const struct rig_parser json_parser = {
    sizeof(struct json_state), start, stop, take_text, NULL, message};
