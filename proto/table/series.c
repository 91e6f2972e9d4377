#include "proto/table/series.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#include "proto/table/names.h"

enum { KEY_SIZE = 1024 };
static const char part_end = '\n';

struct series {
    size_t column;
    struct series *eldest; // of those with its first part
    uint64_t varying;      // in the eldest, a bit for each part in which any of them differs
    char unit[CHANNEL_UNIT_SIZE];
    char key[]; // each part, followed by part_end
};

// The series that match one wanted name best.
struct claim {
    enum name_match quality;
    struct series *holder, *rival;
};

struct series_set {
    const struct table_options *options;
    struct table_column values;
    void *keys, *first_parts; // trees of the keys of all series, and of the eldest
    size_t count;
    struct series *all[SERIES_LIMIT + 1]; // ending in NULL
    struct claim claims[];
};

struct series_set *series_new(const struct table_options *options,
                              const struct table_column *values)
{
    struct series_set *set = calloc(1, sizeof *set + options->count * sizeof *set->claims);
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

void series_free(struct series_set *set)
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

static struct series *series_of(char *key)
{
    return (struct series *)(key - offsetof(struct series, key));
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

static void join_namesakes(struct series *series, struct series *eldest)
{
    const char *key = series->key, *other_key = eldest->key;
    struct span own, other;
    series->eldest = eldest;
    for (uint64_t bit = 1; bit && (*key || *other_key); bit <<= 1)
        if (next_part(&key, &own) + next_part(&other_key, &other) < 2 || !span_equals(own, other))
            eldest->varying |= bit;
}

static enum name_match match_series(struct span typed, const struct series *series)
{
    for (enum name_match so_far = MATCH_EXACT;;) {
        enum name_match whole = MATCH_NONE, lead = MATCH_NONE;
        size_t taken = 0;
        struct span part;
        for (const char *key = series->key; next_part(&key, &part);) {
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

// The name of the column of values means any series, and so will do if there is only one.
static enum name_match match_name(const struct series_set *set, const char *name,
                                  const struct series *series)
{
    struct span typed = span_trim(span_of(name));
    enum name_match quality = match_series(typed, series);
    bool any =
        name_match(typed, span_of(set->values.name)) || name_position(name) == set->values.position;
    return quality || !any ? quality : MATCH_WITHOUT_UNIT;
}

static void enter_claims(struct series_set *set, struct series *series)
{
    for (size_t i = set->options->stamp != TABLE_UNSTAMPED; i < set->options->count; i++) {
        struct claim *claim = &set->claims[i];
        enum name_match quality = match_name(set, set->options->names[i], series);
        if (quality && quality == claim->quality && !claim->rival)
            claim->rival = series;
        if (quality <= claim->quality)
            continue;
        if (claim->holder && claim->holder->column == i)
            claim->holder->column = SERIES_UNWANTED;
        *claim = (struct claim){quality, series};
        if (series->column == SERIES_UNWANTED || quality > set->claims[series->column].quality)
            series->column = i;
    }
}

static bool add_series(struct series_set *set, const char *key, struct span unit,
                       struct error *error)
{
    if (set->count == SERIES_LIMIT)
        return error_set(error, ERROR_LIMIT, "it has more than %d tags", SERIES_LIMIT);
    size_t size = strlen(key) + 1;
    struct series *series = calloc(1, sizeof *series + size);
    if (!series)
        return error_no_memory(error);
    series->column = set->options->count ? SERIES_UNWANTED : set->count;
    name_clean(unit, series->unit, sizeof series->unit);
    memcpy(series->key, key, size);
    set->all[set->count++] = series;
    char **eldest = tsearch(series->key, &set->first_parts, compare_first_parts);
    if (!eldest || !tsearch(series->key, &set->keys, compare_keys))
        return error_no_memory(error);
    join_namesakes(series, series_of(*eldest));
    enter_claims(set, series);
    return true;
}

static bool check_unit(struct series *series, struct span unit, struct error *error)
{
    char now[CHANNEL_UNIT_SIZE], name[NAME_QUOTE_SIZE];
    if (unit.length == 0 || span_equals(unit, span_of(series->unit)))
        return true;
    if (!*series->unit)
        name_clean(unit, series->unit, sizeof series->unit);
    struct span tag = span_between(series->key, strchrnul(series->key, part_end));
    return strcasecmp(name_clean(unit, now, sizeof now), series->unit) == 0 ||
           error_set(error, ERROR_INVALID,
                     "the unit of \"%s\" changes from %s to %s; convert its values to one unit",
                     name_clean(tag, name, sizeof name), series->unit, now);
}

bool series_find(struct series_set *set, const struct span *parts, size_t count, struct span unit,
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
    if (!found && !add_series(set, key, unit, error))
        return false;
    struct series *series = found ? series_of(*found) : set->all[set->count - 1];
    entry->column = series->column;
    return !set->options->count || series->column == SERIES_UNWANTED ||
           check_unit(series, unit, error);
}

size_t series_column_count(const struct series_set *set)
{
    return set->options->count ? set->options->count : set->count;
}

// Its first part, then any that tell it from other series with that part.
static const char *name_series(const struct series *series, char name[CHANNEL_NAME_SIZE])
{
    char joined[KEY_SIZE], *end = joined;
    struct span part;
    const char *key = series->key;
    for (uint64_t shown = series->eldest->varying | 1; next_part(&key, &part); shown >>= 1)
        if (shown & 1)
            end = mempcpy(stpcpy(end, end > joined ? "." : ""), part.text, part.length);
    return name_clean(span_between(joined, end), name, CHANNEL_NAME_SIZE);
}

static bool refuse_name(const struct series_set *set, const char *typed, struct error *error)
{
    struct name_list list = {0};
    char name[CHANNEL_NAME_SIZE];
    for (struct series *const *series = set->all; *series; series++)
        name_list_add(&list, span_of(name_series(*series, name)));
    return error_set(error, ERROR_INVALID,
                     "no column or tag is named \"%s\"; the tags in its rows are %s", typed,
                     name_list_text(&list));
}

static void describe(const struct series_set *set, const struct series *series,
                     struct table_column *column)
{
    *column = (struct table_column){.position = set->values.position};
    struct span unit = name_unit(span_of(name_series(series, column->name)));
    unit = *series->unit ? span_of(series->unit) : unit.length ? unit : span_of(set->values.unit);
    name_clean(unit, column->unit, sizeof column->unit);
}

bool series_describe(const struct series_set *set, struct table_column *columns,
                     struct error *error)
{
    const struct table_options *options = set->options;
    for (size_t i = options->stamp != TABLE_UNSTAMPED; i < series_column_count(set); i++) {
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
                options->names[i], name_series(claim->holder, one),
                name_series(claim->rival, other),
                options->option_prefix ? options->option_prefix : "");
        if (claim->holder->column != i)
            return error_set(error, ERROR_INVALID, "\"%s\" is the tag \"%s\", which is named twice",
                             options->names[i], name_series(claim->holder, one));
        describe(set, claim->holder, &columns[i]);
    }
    return true;
}
