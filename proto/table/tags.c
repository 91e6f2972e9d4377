#include "proto/table/tags.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#include "proto/table/names.h"

enum { KEY_SIZE = 1024 };
static const char part_end = '\n';

struct tag {
    size_t column;
    struct tag *first_namesake; // the first tag that had this one's first part
    uint64_t varying;           // there, a bit for each part in which any namesake differs
    char unit[CHANNEL_UNIT_SIZE];
    char key[]; // each part, followed by part_end
};

// The tags that match one wanted name best.
struct claim {
    enum name_match quality;
    struct tag *holder, *rival;
};

struct tag_set {
    const struct table_options *options;
    struct table_column values;
    void *keys, *first_parts; // trees of the keys of all tags, and of the first of each name
    size_t count;
    struct tag *all[TAG_LIMIT + 1]; // ending in NULL
    struct claim claims[];
};

struct tag_set *tags_new(const struct table_options *options, const struct table_column *values)
{
    struct tag_set *set = calloc(1, sizeof *set + options->count * sizeof *set->claims);
    if (!set)
        return NULL;
    set->options = options;
    set->values = *values;
    return set;
}

static void keep_key(void *key)
{
    (void)key;
}

void tags_free(struct tag_set *set)
{
    if (!set)
        return;
    tdestroy(set->first_parts, keep_key);
    tdestroy(set->keys, keep_key);
    for (size_t i = 0; i < set->count; i++)
        free(set->all[i]);
    free(set);
}

// Takes the next part off a key. InfluxDB 1 writes several in one cell, as "host=a,sensor=b".
static bool next_part(const char **key, struct span *part)
{
    if (!**key)
        return false;
    const char *start = *key, *end = strchr(start, part_end);
    const char *equals = memchr(start, '=', (size_t)(end - start));
    if (equals && !memchr(start, ';', (size_t)(end - start))) { // as in OPC UA's "ns=2;s=Flow"
        start = equals + 1;
        const char *comma = memchr(start, ',', (size_t)(end - start));
        end = comma ? comma : end;
    }
    *part = span_between(start, end);
    *key = end + 1;
    return true;
}

static struct tag *tag_of(char *key)
{
    return (struct tag *)(key - offsetof(struct tag, key));
}

static int compare_keys(const void *one, const void *other)
{
    return strcmp(one, other);
}

static int compare_first_parts(const void *one, const void *other)
{
    struct span first = span_of(""), second = first;
    next_part(&(const char *){one}, &first);
    next_part(&(const char *){other}, &second);
    return first.length == second.length  ? memcmp(first.text, second.text, first.length)
           : first.length < second.length ? -1
                                          : 1;
}

static void join_namesakes(struct tag *tag, struct tag *first_namesake)
{
    const char *key = tag->key, *other_key = first_namesake->key;
    struct span own, other;
    tag->first_namesake = first_namesake;
    for (uint64_t bit = 1; bit && (*key || *other_key); bit <<= 1)
        if (next_part(&key, &own) + next_part(&other_key, &other) < 2 || !span_equals(own, other))
            first_namesake->varying |= bit;
}

static enum name_match match_tag(struct span typed, const struct tag *tag)
{
    for (enum name_match so_far = MATCH_EXACT;;) {
        enum name_match whole = MATCH_NONE, lead = MATCH_NONE;
        size_t taken = 0;
        struct span part;
        for (const char *key = tag->key; next_part(&key, &part);) {
            enum name_match quality = name_match(typed, part);
            whole = MAX(whole, quality);
            if (part.length >= taken && part.length + 1 < typed.length &&
                typed.text[part.length] == '.' &&
                (quality = name_match((struct span){typed.text, part.length}, part))) {
                lead = quality;
                taken = part.length + 1;
            }
        }
        if (whole || !lead)
            return MIN(so_far, whole);
        so_far = MIN(so_far, lead);
        typed = span_between(typed.text + taken, span_end(typed));
    }
}

// The name of the column of values means any tag, and so will do if there is only one.
static enum name_match match_name(const struct tag_set *set, const char *name,
                                  const struct tag *tag)
{
    struct span typed = span_trim(span_of(name));
    enum name_match quality = match_tag(typed, tag);
    bool any =
        name_match(typed, span_of(set->values.name)) || name_position(name) == set->values.position;
    return quality || !any ? quality : MATCH_WITHOUT_UNIT;
}

static void enter_claims(struct tag_set *set, struct tag *tag)
{
    for (size_t i = set->options->stamp != TABLE_UNSTAMPED; i < set->options->count; i++) {
        struct claim *claim = &set->claims[i];
        enum name_match quality = match_name(set, set->options->names[i], tag);
        if (quality && quality == claim->quality && !claim->rival)
            claim->rival = tag;
        if (quality <= claim->quality)
            continue;
        if (claim->holder && claim->holder->column == i)
            claim->holder->column = TAG_UNWANTED;
        *claim = (struct claim){quality, tag};
        if (tag->column == TAG_UNWANTED || quality > set->claims[tag->column].quality)
            tag->column = i;
    }
}

static bool add_tag(struct tag_set *set, const char *key, struct span unit, struct error *error)
{
    if (set->count == TAG_LIMIT)
        return error_set(error, ERROR_LIMIT, "it has more than %d tags", TAG_LIMIT);
    size_t size = strlen(key) + 1;
    struct tag *tag = calloc(1, sizeof *tag + size);
    if (!tag)
        return error_no_memory(error);
    tag->column = set->options->count ? TAG_UNWANTED : set->count;
    name_clean(unit, tag->unit, sizeof tag->unit);
    memcpy(tag->key, key, size);
    set->all[set->count++] = tag;
    char **first_namesake = tsearch(tag->key, &set->first_parts, compare_first_parts);
    if (!first_namesake || !tsearch(tag->key, &set->keys, compare_keys))
        return error_no_memory(error);
    join_namesakes(tag, tag_of(*first_namesake));
    enter_claims(set, tag);
    return true;
}

static bool check_unit(struct tag *tag, struct span unit, struct error *error)
{
    char now[CHANNEL_UNIT_SIZE], name[NAME_QUOTE_SIZE];
    if (unit.length == 0 || span_equals(unit, span_of(tag->unit)))
        return true;
    if (!*tag->unit)
        name_clean(unit, tag->unit, sizeof tag->unit);
    struct span first_part = span_between(tag->key, strchrnul(tag->key, part_end));
    return strcasecmp(name_clean(unit, now, sizeof now), tag->unit) == 0 ||
           error_set(error, ERROR_INVALID,
                     "the unit of \"%s\" changes from %s to %s; convert its values to one unit",
                     name_clean(first_part, name, sizeof name), tag->unit, now);
}

bool tags_find(struct tag_set *set, const struct span *parts, size_t count, struct span unit,
               struct table_entry *entry, struct error *error)
{
    char key[KEY_SIZE], *end = key;
    for (const struct span *part = parts; part < parts + count; part++) {
        size_t length = strnlen(part->text, part->length);
        if (length + 2 > (size_t)(key + sizeof key - end))
            return error_set(error, ERROR_LIMIT, "a tag has more than %d bytes", KEY_SIZE - 2);
        end = mempcpy(end, part->text, length);
        *end = part_end;
        end += length > 0;
    }
    *end = '\0';
    char **found = tfind(key, &set->keys, compare_keys);
    entry->first = !found;
    if (!found && !add_tag(set, key, unit, error))
        return false;
    struct tag *tag = found ? tag_of(*found) : set->all[set->count - 1];
    entry->column = tag->column;
    return !set->options->count || tag->column == TAG_UNWANTED || check_unit(tag, unit, error);
}

size_t tags_column_count(const struct tag_set *set)
{
    return set->options->count ? set->options->count : set->count;
}

// Its first part, then any that tell it from other tags with that part.
static const char *name_tag(const struct tag *tag, char name[CHANNEL_NAME_SIZE])
{
    char joined[KEY_SIZE], *end = joined;
    struct span part;
    const char *key = tag->key;
    for (uint64_t shown = tag->first_namesake->varying | 1; next_part(&key, &part); shown >>= 1)
        if (shown & 1)
            end = mempcpy(stpcpy(end, end > joined ? "." : ""), part.text, part.length);
    return name_clean(span_between(joined, end), name, CHANNEL_NAME_SIZE);
}

static bool refuse_name(const struct tag_set *set, const char *typed, struct error *error)
{
    struct name_list list = {0};
    char name[CHANNEL_NAME_SIZE];
    for (struct tag *const *tag = set->all; *tag; tag++)
        name_list_add(&list, span_of(name_tag(*tag, name)));
    return error_set(error, ERROR_NOT_FOUND,
                     "no column or tag is named \"%s\"; the tags in its rows are %s", typed,
                     name_list_text(&list));
}

static void describe(const struct tag_set *set, const struct tag *tag, struct table_column *column)
{
    *column = (struct table_column){.position = set->values.position};
    struct span unit = name_unit(span_of(name_tag(tag, column->name)));
    unit = *tag->unit ? span_of(tag->unit) : unit.length ? unit : span_of(set->values.unit);
    name_clean(unit, column->unit, sizeof column->unit);
}

bool tags_describe(const struct tag_set *set, struct table_column *columns, struct error *error)
{
    const struct table_options *options = set->options;
    for (size_t i = options->stamp != TABLE_UNSTAMPED; i < tags_column_count(set); i++) {
        const struct claim *claim =
            options->count ? &set->claims[i] : &(struct claim){.holder = set->all[i]};
        char one[CHANNEL_NAME_SIZE], other[CHANNEL_NAME_SIZE];
        if (!claim->holder)
            return refuse_name(set, options->names[i], error);
        if (claim->rival)
            return error_set(
                error, ERROR_INVALID,
                "\"%s\" could be the tag \"%s\" or \"%s\"; give its full name, or with "
                "%stag-column the one column that tells the tags apart",
                options->names[i], name_tag(claim->holder, one), name_tag(claim->rival, other),
                options->option_prefix ? options->option_prefix : "");
        if (claim->holder->column != i)
            return error_set(error, ERROR_INVALID, "\"%s\" is the tag \"%s\", which is named twice",
                             options->names[i], name_tag(claim->holder, one));
        describe(set, claim->holder, &columns[i]);
    }
    return true;
}
