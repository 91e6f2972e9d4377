#include "daemon/net/http/samples.h"

#include <math.h>
#include <string.h>

#include "proto/json.h"
#include "proto/number.h"

// A lifted value takes 24 bytes of memory, and any other up to ten times that.
enum { MOST_VALUES = 1 << 21, MOST_OTHER_VALUES = 1 << 18 };

struct cursor {
    const char *at, *end;
    msgpack_object *spare; // for the next number
};

static bool skip(struct cursor *cursor, char mark)
{
    while (cursor->at < cursor->end && (*cursor->at == ' ' || *cursor->at == '\n' ||
                                        *cursor->at == '\t' || *cursor->at == '\r'))
        cursor->at++;
    bool found = cursor->at < cursor->end && *cursor->at == mark;
    cursor->at += found;
    return found;
}

static bool read_number(struct cursor *cursor, msgpack_object *value)
{
    skip(cursor, ' ');
    const char *start = cursor->at, *at = start;
    while (at<cursor->end && * at> ' ' && *at != ',' && *at != ']')
        at++;
    cursor->at = at;
    bool is_null = at - start == 4 && memcmp(start, "null", 4) == 0;
    value->type = is_null ? MSGPACK_OBJECT_NIL : MSGPACK_OBJECT_FLOAT64;
    return is_null ||
           (number_parse(start, at - start, '.', &value->via.f64) && isfinite(value->via.f64));
}

static bool read_row(struct cursor *cursor, msgpack_object *row)
{
    *row = (msgpack_object){MSGPACK_OBJECT_ARRAY, .via.array = {0, cursor->spare}};
    if (!skip(cursor, '['))
        return false;
    do {
        row->via.array.size++;
        if (!read_number(cursor, cursor->spare++))
            return false;
    } while (skip(cursor, ','));
    return skip(cursor, ']');
}

// On failure, `rows` counts the good ones.
static bool read_rows(struct cursor *cursor, msgpack_object_array *rows)
{
    do {
        if (!read_row(cursor, &rows->ptr[rows->size]))
            return false;
        rows->size++;
    } while (skip(cursor, ','));
    return skip(cursor, ']');
}

// Moves to just inside the top level's list of samples. False if there is none.
static bool find_samples(struct cursor *cursor)
{
    static const char key[] = "\"samples\"";
    for (int depth = 0; cursor->at < cursor->end;) {
        const char *start = cursor->at++;
        depth += (*start == '{' || *start == '[') - (*start == '}' || *start == ']');
        if (*start != '"')
            continue;
        for (bool escaped = false; cursor->at < cursor->end && (*cursor->at++ != '"' || escaped);)
            escaped = !escaped && cursor->at[-1] == '\\';
        if (depth == 1 && cursor->at - start == sizeof key - 1 &&
            memcmp(start, key, sizeof key - 1) == 0 && skip(cursor, ':'))
            return skip(cursor, '[');
    }
    return false;
}

// At least as many as there are.
static size_t count_values(const char *text, size_t length)
{
    size_t count = 1;
    for (size_t i = 0; i < length; i++)
        count += (text[i] == ',') | ((text[i] | ' ') == '{'); // which takes in '['
    return count;
}

static const msgpack_object *read_rest(const char *text, size_t length, msgpack_zone *zone,
                                       struct error *error)
{
    if (count_values(text, length) <= MOST_OTHER_VALUES)
        return json_to_value(text, length, zone, error);
    error_record(error, ERROR_INVALID, NULL, "a body may hold %d values besides rows of samples",
                 MOST_OTHER_VALUES);
    return NULL;
}

// Reads the text with nothing from `first` to `last`, then puts `rows` there.
static const msgpack_object *read_around(const char *text, const char *first, const char *last,
                                         const char *end, msgpack_object_array rows,
                                         msgpack_zone *zone, struct error *error)
{
    size_t length = (first - text) + (end - last);
    char *rest = msgpack_zone_malloc(zone, length);
    if (!rest) {
        (void)error_no_memory(error);
        return NULL;
    }
    memcpy(mempcpy(rest, text, first - text), last, end - last);
    const msgpack_object *map = read_rest(rest, length, zone, error);
    msgpack_object *samples = (msgpack_object *)value_get(map, "samples");
    if (samples)
        samples->via.array = rows;
    if (!map)
        error_prepend(error, "with the samples left out");
    return map;
}

const msgpack_object *samples_read_json(const char *text, size_t length, msgpack_zone *zone,
                                        struct error *error)
{
    struct cursor cursor = {text, text + length};
    if (!find_samples(&cursor))
        return read_rest(text, length, zone, error);
    size_t count = count_values(text, length);
    if (count > MOST_VALUES) {
        error_record(error, ERROR_INVALID, NULL,
                     "a JSON body may hold %d numbers and rows; send fewer at a time", MOST_VALUES);
        return NULL;
    }
    // Each row has a bracket and a number to itself, both of which were counted.
    const char *first = cursor.at;
    size_t most_rows = count / 2 + 1;
    msgpack_object_array rows = {0,
                                 msgpack_zone_malloc(zone, (most_rows + count) * sizeof *rows.ptr)};
    if (!rows.ptr) {
        (void)error_no_memory(error);
        return NULL;
    }
    cursor.spare = rows.ptr + most_rows;
    if (read_rows(&cursor, &rows))
        return read_around(text, first, cursor.at - 1, cursor.end, rows, zone, error);
    if (count <= MOST_OTHER_VALUES)
        return json_to_value(text, length, zone, error);
    error_record(error, ERROR_INVALID, NULL, "samples[%u] must be a list of numbers or nulls",
                 rows.size);
    return NULL;
}
