#include "proto/table/names.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum match { MATCH_NONE, MATCH_WITHOUT_UNIT, MATCH_ANY_CASE, MATCH_EXACT };
enum { NOT_UTF8 = 0xfffd };

// Takes one character off the front. Any run of blanks counts as one, as does a doubled quote.
static uint32_t take_character(struct span *text)
{
    const unsigned char *at = (const unsigned char *)text->text;
    uint32_t code = at[0];
    size_t size = 1;
    if (code <= ' ' || code == 0x7f) {
        for (code = ' '; size < text->length && at[size] <= ' ';)
            size++;
    } else if (code == '"') {
        size += text->length > 1 && at[1] == '"';
    } else if (code >= 0x80) {
        static const uint32_t least[] = {0, UINT32_MAX, 0xa0, 0x800, 0x10000};
        size_t wanted = code >= 0xf8 || code < 0xc0 ? 1 : code >= 0xf0 ? 4 : code >= 0xe0 ? 3 : 2;
        for (code &= 0x7fU >> wanted; size < wanted && size < text->length && at[size] >> 6 == 2;)
            code = code << 6 | (at[size++] & 0x3fU);
        if (size < wanted || code < least[wanted] || code > 0x10ffff ||
            code >> 11 == 0xd800 >> 11) {
            code = NOT_UTF8;
            size = 1;
        }
    }
    *text = span_between(text->text + size, span_end(*text));
    return code == 0xa0 ? ' ' : code;
}

const char *name_clean(struct span text, char *copy, size_t size)
{
    char *at = copy;
    for (text = span_trim(text); text.length > 0;) {
        const char *start = text.text;
        uint32_t code = take_character(&text);
        if ((size_t)(at - copy) + 4 + sizeof "…" > size && text.length > 0) {
            at = stpcpy(at, "…");
            break;
        }
        if (code < 0x80)
            *at++ = (char)code;
        else if (code == NOT_UTF8)
            at = stpcpy(at, "\ufffd");
        else
            at = mempcpy(at, start, (size_t)(text.text - start));
    }
    *at = '\0';
    return copy;
}

// Latin, Greek and Cyrillic capitals lie 32 below their small letters.
static uint32_t fold_case(uint32_t code)
{
    bool capital = (code >= 'A' && code <= 'Z') || (code >= 0xc0 && code <= 0xde) ||
                   (code >= 0x391 && code <= 0x3a9) || (code >= 0x410 && code <= 0x42f);
    return capital ? code + 32 : code;
}

// What follows a name before its unit: "T (K)", "T [K]", "T, K" or "T/K".
static bool starts_unit(struct span rest)
{
    rest = span_trim(rest);
    return rest.length > 1 && *rest.text && strchr("([{,/", *rest.text);
}

static enum match match(struct span typed, struct span name)
{
    enum match best = MATCH_EXACT;
    while (typed.length > 0 && name.length > 0) {
        uint32_t ours = take_character(&typed), theirs = take_character(&name);
        if (ours == theirs)
            continue;
        if (fold_case(ours) != fold_case(theirs) && (theirs != NOT_UTF8 || ours < 0x80))
            return MATCH_NONE;
        best = MATCH_ANY_CASE;
    }
    if (typed.length > 0)
        return MATCH_NONE;
    return name.length == 0 ? best : starts_unit(name) ? MATCH_WITHOUT_UNIT : MATCH_NONE;
}

size_t name_find(const char *typed, const struct span *names, size_t count, size_t found[2])
{
    struct span wanted = span_trim((struct span){typed, strlen(typed)});
    enum match best = MATCH_WITHOUT_UNIT;
    size_t matches = 0;
    for (size_t i = 0; i < count && wanted.length > 0; i++) {
        enum match quality = match(wanted, names[i]);
        if (quality < best)
            continue;
        matches = quality > best ? 0 : matches;
        best = quality;
        if (matches < 2)
            found[matches] = i;
        matches++;
    }
    return matches;
}

struct span name_unit(struct span name)
{
    const char *end = span_end(name);
    if (name.length < 2 || (end[-1] != ')' && end[-1] != ']'))
        return (struct span){end, 0};
    const char *open = memrchr(name.text, end[-1] == ')' ? '(' : '[', name.length);
    return open ? span_trim(span_between(open + 1, end - 1)) : (struct span){end, 0};
}

bool name_looks_like_unit(struct span text)
{
    static const char *const units[] = {"s",   "ms",  "us",   "sec",   "second", "seconds", "min",
                                        "v",   "mv",  "volt", "volts", "ma",     "degc",    "degf",
                                        "bar", "kpa", "pa",   "psi",   "rpm",    "hz",      "mm",
                                        "nm",  "kw",  "kg",   "%",     "-",      "m/s",     NULL};
    if (text.length > 0 && (*text.text == '(' || *text.text == '['))
        return true;
    for (size_t i = 0; units[i]; i++)
        if (strlen(units[i]) == text.length && strncasecmp(units[i], text.text, text.length) == 0)
            return true;
    return text.length <= 3 && memchr(text.text, '\xb0', text.length); // a degree sign
}

size_t name_position(const char *typed)
{
    size_t digits = strspn(typed, "0123456789");
    return digits > 0 && digits < 8 && !typed[digits] ? strtoul(typed, NULL, 10) : 0;
}
