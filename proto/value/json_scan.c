#include "proto/value/json_scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/number.h"

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATES = 0x400, ESCAPE_LENGTH = 6 };

// The number in \uXXXX, or 0.
static uint32_t take_code_unit(const char **at, const char *end)
{
    char digits[5] = "";
    if (end - *at < ESCAPE_LENGTH || memcmp(*at, "\\u", 2) != 0)
        return 0;
    memcpy(digits, *at + 2, 4);
    *at += ESCAPE_LENGTH;
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtoul(digits, NULL, 16) : 0;
}

// Returns 0 for half of a pair.
static uint32_t take_code_point(const char **at, const char *end)
{
    uint32_t code = take_code_unit(at, end);
    if (code - HIGH_SURROGATE >= SURROGATES)
        return code - LOW_SURROGATE < SURROGATES ? 0 : code;
    uint32_t low = take_code_unit(at, end) - LOW_SURROGATE;
    return low < SURROGATES ? 0x10000 + (code - HIGH_SURROGATE) * SURROGATES + low : 0;
}

static char *put_utf8(char *out, uint32_t code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

static bool unescape(struct span *text, msgpack_zone *zone)
{
    static const char written[] = "\"\\/bfnrt", meant[] = "\"\\/\b\f\n\r\t";
    char *plain = msgpack_zone_malloc_no_align(zone, text->length), *out = plain;
    if (!plain)
        return false;
    for (const char *at = text->text, *end = span_end(*text); at < end;) {
        const char *escape = *at == '\\' ? memchr(written, at[1], sizeof written - 1) : NULL;
        if (*at != '\\') {
            *out++ = *at++;
        } else if (escape) {
            *out++ = meant[escape - written];
            at += 2;
        } else {
            uint32_t code = take_code_point(&at, end);
            if (!code)
                return false;
            out = put_utf8(out, code);
        }
    }
    *text = span_between(plain, out);
    return true;
}

bool json_take_string(struct json_scan *scan, msgpack_zone *zone, struct span *text)
{
    if (json_peek(scan) != '"')
        return false;
    const char *at = scan->at + 1;
    bool escaped = false;
    for (; at < scan->end && *at != '"'; at++)
        if (*at == '\\' && at + 1 < scan->end) {
            escaped = true;
            at++;
        }
    *text = span_between(scan->at + 1, at);
    if (at == scan->end || (escaped && !unescape(text, zone)))
        return false;
    scan->at = at + 1;
    return true;
}

// A whole number stays exact if 64 bits hold it. -0 would lose its sign.
static void keep_integer(struct span digits, bool negative, msgpack_object *value)
{
    uint64_t size = 0;
    for (size_t i = 0; i < digits.length; i++)
        if (!is_digit(digits.text[i]) || __builtin_mul_overflow(size, 10, &size) ||
            __builtin_add_overflow(size, digits.text[i] - '0', &size))
            return;
    if (!negative)
        *value = (msgpack_object){MSGPACK_OBJECT_POSITIVE_INTEGER, .via.u64 = size};
    else if (size - 1 <= INT64_MAX)
        *value = (msgpack_object){MSGPACK_OBJECT_NEGATIVE_INTEGER, .via.u64 = -size};
}

static bool take_number(struct json_scan *scan, msgpack_object *value)
{
    bool negative = *scan->at == '-';
    const char *digits = scan->at + negative;
    if (digits == scan->end || !is_digit(*digits))
        return false;
    value->type = MSGPACK_OBJECT_FLOAT64;
    struct json_scan rest = {number_scan(scan->at, scan->end, &value->via.f64), scan->end};
    if (!rest.at || !is_digit(rest.at[-1]) || json_take_word(&rest).length)
        return false;
    bool has_more_digits = digits + 1 < rest.at && is_digit(digits[1]);
    if (*digits == '0' && has_more_digits)
        return false;
    if (has_more_digits || digits + 1 == rest.at)
        keep_integer(span_between(digits, rest.at), negative, value);
    scan->at = rest.at;
    return true;
}

bool json_take_scalar(struct json_scan *scan, msgpack_object *value)
{
    static const struct {
        const char *word;
        msgpack_object value;
    } words[] = {
        {"null", {MSGPACK_OBJECT_NIL}},
        {"true", {MSGPACK_OBJECT_BOOLEAN, .via.boolean = true}},
        {"false", {MSGPACK_OBJECT_BOOLEAN}},
        {"NaN", {MSGPACK_OBJECT_FLOAT64, .via.f64 = NAN}},
        {"Infinity", {MSGPACK_OBJECT_FLOAT64, .via.f64 = NAN}},
        {"-Infinity", {MSGPACK_OBJECT_FLOAT64, .via.f64 = NAN}},
    };
    if (json_peek(scan) && take_number(scan, value))
        return true;
    struct span word = json_take_word(scan);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (span_equals(word, span_of(words[i].word))) {
            *value = words[i].value;
            return true;
        }
    scan->at = word.text;
    return false;
}
