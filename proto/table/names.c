#include "proto/table/names.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>
#include <wctype.h>

#include "proto/rpc/result.h"

enum { NO_BREAK_SPACE = 0xa0, NOT_UTF8 = 0xfffd };

// The program's own locale may be any, and names are UTF-8 whatever it is.
static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

struct character {
    uint32_t code, small;
};

// Decodes a character beyond ASCII, and returns its size.
static size_t decode(struct span text, struct character *character)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8);
    locale_t before = uselocale(utf8);
    wchar_t code = 0;
    size_t size = mbrtowc(&code, text.text, text.length, &(mbstate_t){0});
    bool printable = size <= text.length && iswprint((wint_t)code);
    *character = printable ? (struct character){(uint32_t)code, towlower((wint_t)code)}
                           : (struct character){NOT_UTF8, NOT_UTF8};
    uselocale(before);
    return printable ? size : 1;
}

// Takes one character off the front. Any run of blanks counts as one, as does a doubled quote.
static struct character take_character(struct span *text)
{
    const unsigned char *at = (const unsigned char *)text->text;
    struct character character = {*at, (uint32_t)tolower(*at)};
    size_t size = 1;
    if (*at >= 0x80)
        size = decode(*text, &character);
    else if (*at == '"')
        size += text->length > 1 && at[1] == '"';
    bool blank = *at <= ' ' || *at == 0x7f || character.code == NO_BREAK_SPACE;
    while (blank && size < text->length && at[size] <= ' ')
        size++;
    *text = span_between(text->text + size, span_end(*text));
    return blank ? (struct character){' ', ' '} : character;
}

const char *name_clean(struct span text, char *copy, size_t size)
{
    char *at = copy;
    for (text = span_trim(text); text.length > 0;) {
        const char *start = text.text;
        uint32_t code = take_character(&text).code;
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

void name_list_add(struct name_list *list, struct span name)
{
    char clean[CHANNEL_NAME_SIZE];
    if (list->used >= sizeof list->text / 2)
        list->left_out++;
    else if (name.length)
        list->used +=
            (size_t)snprintf(list->text + list->used, sizeof list->text - list->used, "%s\"%s\"",
                             list->used ? ", " : "", name_clean(name, clean, sizeof clean));
}

const char *name_list_text(struct name_list *list)
{
    if (list->left_out)
        snprintf(list->text + list->used, sizeof list->text - list->used, " and %zu more",
                 list->left_out);
    return list->text;
}

// What follows a name before its unit: "T (K)", "T [K]", "T, K" or "T/K".
static bool starts_unit(struct span rest)
{
    rest = span_trim(rest);
    return rest.length > 1 && *rest.text && strchr("([{,/", *rest.text);
}

enum name_match name_match(struct span typed, struct span name)
{
    enum name_match best = MATCH_EXACT;
    while (typed.length > 0 && name.length > 0) {
        struct character ours = take_character(&typed), theirs = take_character(&name);
        if (ours.code == theirs.code)
            continue;
        if (ours.small != theirs.small && (theirs.code != NOT_UTF8 || ours.code < 0x80))
            return MATCH_NONE;
        best = MATCH_ANY_CASE;
    }
    if (typed.length > 0)
        return MATCH_NONE;
    return name.length == 0 ? best : starts_unit(name) ? MATCH_WITHOUT_UNIT : MATCH_NONE;
}

size_t name_find(const char *typed, const struct span *names, size_t count, size_t found[2])
{
    struct span wanted = span_trim(span_of(typed));
    enum name_match best = MATCH_WITHOUT_UNIT;
    size_t matches = 0;
    for (size_t i = 0; i < count && wanted.length > 0; i++) {
        enum name_match quality = name_match(wanted, names[i]);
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

static bool is_index(struct span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!strchr("0123456789, ", text.text[i]))
            return false;
    return true;
}

static bool is_remark(struct span text)
{
    return memchr(text.text, ':', text.length) || memchr(text.text, '=', text.length) ||
           (text.length > 1 && *text.text == '#');
}

struct span name_unit(struct span name)
{
    const struct span none = {span_end(name), 0};
    bool remarked = false;
    while (name.length >= 2 && (span_end(name)[-1] == ')' || span_end(name)[-1] == ']')) {
        const char *open = memrchr(name.text, span_end(name)[-1] == ')' ? '(' : '[', name.length);
        if (!open)
            return none;
        struct span inside = span_trim(span_between(open + 1, span_end(name) - 1));
        if (!is_index(inside) && !is_remark(inside))
            return inside;
        remarked |= is_remark(inside);
        name = span_trim(span_between(name.text, open));
    }
    // In "Flow, inlet" and "Line 1/Flow" the end is part of the name.
    const char *comma = memrchr(name.text, ',', name.length);
    const char *mark = comma ? comma : memchr(name.text, '/', name.length);
    struct span last = mark ? span_trim(span_between(mark + 1, span_end(name))) : none;
    return (comma && remarked) || name_looks_like_unit(last) ? last : none;
}

bool name_looks_like_unit(struct span text)
{
    static const char *const units[] = {
        "s",     "ms", "us",   "sec",  "second", "seconds", "min", "v",   "mv",  "volt",
        "volts", "ma", "degc", "degf", "bar",    "kpa",     "pa",  "psi", "rpm", "hz",
        "mm",    "nm", "kw",   "kg",   "%",      "-",       "m/s", "w",   NULL};
    if (text.length > 0 && (*text.text == '(' || *text.text == '['))
        return true;
    bool has_degree_sign = text.length <= 3 && memchr(text.text, '\xb0', text.length);
    return has_degree_sign || span_is_among(text, units);
}

bool name_is_among(struct span name, const char *const *words)
{
    char letters[NAME_QUOTE_SIZE], *at = letters;
    for (size_t i = 0; i < name.length && at + 1 < letters + sizeof letters; i++) {
        if (at > letters && starts_unit(span_between(name.text + i, span_end(name))))
            break;
        if (isalnum((unsigned char)name.text[i]) || (unsigned char)name.text[i] >= 0x80)
            *at++ = (char)tolower((unsigned char)name.text[i]);
    }
    *at = '\0';
    while (*words && (**words != *letters || strcmp(*words, letters) != 0))
        words++;
    return *words;
}

bool name_is_counter(const char *name)
{
    static const char *const words[] = {
        "no",       "nr",     "num",          "number",       "index",   "idx",   "id",
        "row",      "record", "recordno",     "recordnumber", "recno",   "scan",  "seq",
        "sequence", "sample", "samplenumber", "sampleno",     "entryid", "lfdnr", NULL};
    return strcmp(name, "#") == 0 || name_is_among(span_of(name), words);
}

size_t name_position(const char *typed)
{
    typed += strncasecmp(typed, "column", strlen("column")) == 0 ? strlen("column") : 0;
    size_t digits = strspn(typed, "0123456789");
    return *typed != '0' && digits < 8 && !typed[digits] ? strtoul(typed, NULL, 10) : 0;
}
