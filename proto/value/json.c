#include "proto/value/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "proto/base/number.h"
#include "proto/base/utf8.h"
#include "proto/value/json_scan.h"

enum { FIRST_BYTES = 512, FIRST_VALUES = 64 };

struct builder {
    struct json_scan scan;
    const char *start;
    msgpack_zone *zone;
    msgpack_object *pending; // the items of the lists and maps that are open
    size_t count, capacity, values;
    struct error *error;
};

static bool refuse(struct builder *builder, const char *problem)
{
    size_t line = 1, column = 1;
    for (const char *at = builder->start; at < builder->scan.at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
    }
    return error_set(builder->error, ERROR_MALFORMED, "not JSON at line %zu, column %zu: %s%s",
                     line, column, problem,
                     builder->scan.at == builder->scan.end ? ", but the text ends" : "");
}

static inline bool make_room(struct builder *builder)
{
    if (builder->count == builder->capacity) {
        builder->capacity = 2 * builder->capacity + FIRST_VALUES;
        msgpack_object *larger = reallocarray(builder->pending, builder->capacity, sizeof *larger);
        if (!larger)
            return false;
        builder->pending = larger;
    }
    return true;
}

static bool build_text(struct builder *builder)
{
    struct span text;
    if (!json_take_string(&builder->scan, builder->zone, &text))
        return refuse(builder, "expected text in double quotes, with valid escapes");
    if (!is_utf8(text.text, text.length) || memchr(text.text, '\0', text.length))
        return refuse(builder, "the text before this is not UTF-8");
    char *copy = msgpack_zone_malloc_no_align(builder->zone, text.length);
    if (!copy || !make_room(builder))
        return error_no_memory(builder->error);
    memcpy(copy, text.text, text.length);
    builder->pending[builder->count++] =
        (msgpack_object){MSGPACK_OBJECT_STR, .via.str = {text.length, copy}};
    return true;
}

// It reorders the entries.
static bool check_keys(struct builder *builder, msgpack_object *entries, size_t count)
{
    if (count > 2)
        qsort(entries, count / 2, 2 * sizeof *entries, value_compare_texts);
    for (size_t i = 2; i < count; i += 2)
        if (value_compare_texts(&entries[i - 2], &entries[i]) == 0) {
            char key[VALUE_DESCRIPTION_SIZE], problem[2 * VALUE_DESCRIPTION_SIZE];
            snprintf(problem, sizeof problem, "%s is a duplicate key in the object before this",
                     value_describe(&entries[i], key));
            return refuse(builder, problem);
        }
    return true;
}

// Its items leave `pending`, and it takes the place of the first.
static bool close_collection(struct builder *builder, size_t first, bool is_map)
{
    size_t count = builder->count - first;
    msgpack_object *items = msgpack_zone_malloc(builder->zone, count * sizeof *items);
    if (!items)
        return error_no_memory(builder->error);
    msgpack_object *value = &builder->pending[first];
    memcpy(items, value, count * sizeof *items);
    if (is_map && !check_keys(builder, value, count))
        return false;
    if (is_map)
        *value = (msgpack_object){MSGPACK_OBJECT_MAP, .via.map = {count / 2, (void *)items}};
    else
        *value = (msgpack_object){MSGPACK_OBJECT_ARRAY, .via.array = {count, items}};
    builder->count = first + 1;
    return true;
}

static inline bool build(struct builder *builder, size_t depth);

static bool build_collection(struct builder *builder, size_t depth)
{
    struct json_scan *scan = &builder->scan;
    bool is_map = *scan->at++ == '{';
    char closing = is_map ? '}' : ']';
    size_t first = builder->count;
    for (bool more = json_peek(scan) != closing; more; more = json_skip(scan, ',')) {
        if (is_map &&
            !(build_text(builder) && (json_skip(scan, ':') || refuse(builder, "expected a colon"))))
            return false;
        if (!build(builder, depth + 1))
            return false;
    }
    if (!json_skip(scan, closing))
        return refuse(builder, is_map ? "expected a comma or }" : "expected a comma or ]");
    return close_collection(builder, first, is_map);
}

// Adds one value to `pending`.
static inline bool build(struct builder *builder, size_t depth)
{
    char first = json_peek(&builder->scan);
    if (depth > JSON_DEPTH_LIMIT)
        return error_set(builder->error, ERROR_LIMIT, "JSON nested more than %d deep",
                         JSON_DEPTH_LIMIT);
    if (builder->values++ > JSON_VALUE_LIMIT)
        return error_set(builder->error, ERROR_LIMIT,
                         "JSON may hold %d values; send fewer at a time, or packed samples",
                         JSON_VALUE_LIMIT);
    if (!make_room(builder))
        return error_no_memory(builder->error);
    if (first == '[' || first == '{')
        return build_collection(builder, depth);
    if (first == '"')
        return build_text(builder);
    return json_take_scalar(&builder->scan, &builder->pending[builder->count++]) ||
           refuse(builder,
                  "expected a value, such as text in double quotes or a number below 1e308");
}

const msgpack_object *json_to_value(const char *text, size_t length, msgpack_zone *zone,
                                    struct error *error)
{
    struct builder builder = {{text, text + length}, text, zone, .error = error};
    msgpack_object *value = msgpack_zone_malloc(zone, sizeof *value);
    bool built = value ? build(&builder, 0) : error_no_memory(error);
    json_peek(&builder.scan);
    built = built && (builder.scan.at == builder.scan.end || refuse(&builder, "expected the end"));
    if (built)
        *value = *builder.pending;
    free(builder.pending);
    return built ? value : NULL;
}

struct printer {
    msgpack_sbuffer text;
    bool indents, failed;
    size_t depth;
};

static void put(struct printer *printer, const char *bytes, size_t size)
{
    printer->failed |= msgpack_sbuffer_write(&printer->text, bytes, size) != 0;
}

static void put_text(struct printer *printer, const char *text)
{
    put(printer, text, strlen(text));
}

static void put_number(struct printer *printer, double number)
{
    char text[NUMBER_TEXT_SIZE];
    if (!isfinite(number))
        put_text(printer, "null");
    else if (number == 0 && signbit(number))
        put_text(printer, "-0.0"); // as an integer it would lose its sign
    else
        put(printer, text, number_format(text, number) - text);
}

static void put_integer(struct printer *printer, const msgpack_object *value)
{
    char text[NUMBER_TEXT_SIZE];
    if (fabs(value_number(value)) < 0x1p53)
        put_number(printer, value_number(value));
    else if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        put(printer, text, snprintf(text, sizeof text, "%" PRId64, value->via.i64));
    else
        put(printer, text, snprintf(text, sizeof text, "%" PRIu64, value->via.u64));
}

static void put_string(struct printer *printer, const msgpack_object_str *string)
{
    size_t size = string->size;
    // A file's name, for one, may be in any encoding.
    bool is_text = !size || is_utf8(string->ptr, size);
    put_text(printer, "\"");
    for (size_t i = 0; i < size; i++) {
        unsigned char letter = string->ptr[i];
        char escape[8];
        if (letter == '"' || letter == '\\')
            put_text(printer, "\\");
        if (letter < ' ' || (letter > '~' && !is_text))
            put(printer, escape, snprintf(escape, sizeof escape, "\\u%04x", letter));
        else
            put(printer, &string->ptr[i], 1);
    }
    put_text(printer, "\"");
}

static void break_line(struct printer *printer)
{
    for (size_t i = 0; printer->indents && i <= printer->depth; i++)
        put_text(printer, i ? "  " : "\n");
}

static void put_value(struct printer *printer, const msgpack_object *value);

static void put_entry(struct printer *printer, const msgpack_object *owner, size_t index)
{
    if (owner->type == MSGPACK_OBJECT_ARRAY) {
        put_value(printer, &owner->via.array.ptr[index]);
    } else if (owner->type == MSGPACK_OBJECT_BIN) {
        double number;
        memcpy(&number, owner->via.bin.ptr + index * sizeof number, sizeof number);
        put_number(printer, number);
    } else {
        put_string(printer, &owner->via.map.ptr[index].key.via.str);
        put_text(printer, printer->indents ? ": " : ":");
        put_value(printer, &owner->via.map.ptr[index].val);
    }
}

static void put_entries(struct printer *printer, const msgpack_object *owner)
{
    bool is_map = owner->type == MSGPACK_OBJECT_MAP, has_any = false;
    size_t count = is_map ? owner->via.map.size : value_doubles_count(owner);
    put(printer, is_map ? "{" : "[", 1);
    printer->depth++;
    for (size_t i = 0; i < count; i++) {
        if (is_map && owner->via.map.ptr[i].key.type != MSGPACK_OBJECT_STR)
            continue;
        if (has_any)
            put_text(printer, ",");
        has_any = true;
        break_line(printer);
        put_entry(printer, owner, i);
    }
    printer->depth--;
    if (has_any)
        break_line(printer);
    put(printer, is_map ? "}" : "]", 1);
}

static void put_value(struct printer *printer, const msgpack_object *value)
{
    switch (value ? value->type : MSGPACK_OBJECT_NIL) {
    case MSGPACK_OBJECT_MAP:
    case MSGPACK_OBJECT_ARRAY:
    case MSGPACK_OBJECT_BIN:
        put_entries(printer, value);
        break;
    case MSGPACK_OBJECT_STR:
        put_string(printer, &value->via.str);
        break;
    case MSGPACK_OBJECT_BOOLEAN:
        put_text(printer, value->via.boolean ? "true" : "false");
        break;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        put_integer(printer, value);
        break;
    default:
        put_number(printer, value_number(value));
    }
}

char *json_from_value(const msgpack_object *value, enum json_style style)
{
    struct printer printer = {{.data = malloc(FIRST_BYTES), .alloc = FIRST_BYTES},
                              .indents = style == JSON_INDENTED};
    if (!printer.text.data)
        return NULL;
    put_value(&printer, value);
    put(&printer, "", 1);
    if (!printer.failed)
        return printer.text.data;
    msgpack_sbuffer_destroy(&printer.text);
    return NULL;
}
