#include "proto/table/roles.h"

#include <sys/param.h>

#include "proto/table/names.h"

static const char *const value_words[] = {"value", "val",      "varvalue", "tagvalue", "reading",
                                          "wert",  "messwert", "valeur",   "valor",    NULL};
// The likeliest first.
static const char *const tag_words[] = {
    "field",    "tag",    "tagname",   "tagpath", "varname",     "variable",  "signal", "channel",
    "sensor",   "point",  "pointname", "item",    "metric",      "parameter", "tagid",  "sensorid",
    "entityid", "series", "tags",      "name",    "measurement", NULL};
static const char *const quality_words[] = {"quality",    "dataquality", "status",
                                            "statuscode", "opcquality",  NULL};
static const char *const unit_words[] = {"unit", "units", "uom", "engunits", "einheit", NULL};
// InfluxDB's own columns, and those that may change within one series.
static const char *const ignored_words[] = {"result",  "table",      "start",       "stop",
                                            "comment", "note",       "description", "marker",
                                            "vvalue",  "annotation", NULL};

static bool is_chosen(const char *chosen, struct span name, size_t position)
{
    return name_position(chosen) ? name_position(chosen) == position
                                 : name_match(span_of(chosen), name) != MATCH_NONE;
}

bool roles_is_value_name(const struct table_options *options, struct span name)
{
    return options->value_column ? is_chosen(options->value_column, name, 0)
                                 : name_is_among(name, value_words);
}

// From 1 for the likeliest name of a tag, or SIZE_MAX for any other.
static size_t rank_tag(struct span name)
{
    for (size_t i = 0; tag_words[i]; i++)
        if (name_is_among(name, (const char *[]){tag_words[i], NULL}))
            return i + 1;
    return SIZE_MAX;
}

static void add_part(struct tag_roles *roles, size_t position, size_t rank, size_t *best_rank)
{
    if (roles->part_count == TAG_PART_LIMIT)
        return;
    size_t at = rank < *best_rank ? 0 : roles->part_count;
    memmove(roles->parts + at + 1, roles->parts + at, (roles->part_count++ - at) * sizeof position);
    roles->parts[at] = position;
    *best_rank = MIN(*best_rank, rank);
}

bool roles_find(const struct table_options *options, const struct span *names, size_t count,
                const struct grid *grid, size_t time, struct tag_roles *roles)
{
    *roles = (struct tag_roles){0};
    // In InfluxDB's annotated CSV each column of the user's is a tag, also one of digits.
    for (size_t i = 0; i < count; i++)
        grid = span_equals(names[i], span_of("_value")) ? NULL : grid;
    size_t best_rank = SIZE_MAX, numbers = 0, last_number = 0;
    for (size_t position = 1; position <= (grid ? grid->width : count); position++) {
        struct span name = position <= count ? names[position - 1] : span_of("");
        enum cell_kind kind = grid ? grid->kinds[position - 1] : name.length ? CELL_TEXT : 0;
        size_t rank = rank_tag(name);
        bool other = position == time || kind == CELL_TIME || name_is_among(name, ignored_words);
        if (options->value_column ? is_chosen(options->value_column, name, position)
                                  : !roles->value && name_is_among(name, value_words))
            roles->value = position;
        else if (options->tag_column && is_chosen(options->tag_column, name, position))
            add_part(roles, position, 0, &best_rank);
        else if (name_is_among(name, quality_words))
            roles->quality = position;
        else if (name_is_among(name, (const char *[]){"validity", NULL}))
            roles->validity = position;
        else if (name_is_among(name, unit_words))
            roles->unit = position;
        else if (!other && !options->tag_column && (kind == CELL_TEXT || rank != SIZE_MAX))
            add_part(roles, position, rank, &best_rank);
        else if (!other && kind == CELL_NUMBER && ++numbers)
            last_number = position;
    }
    roles->declared =
        options->tag_column || options->value_column || (roles->value && best_rank != SIZE_MAX);
    if (!roles->value && !options->value_column && numbers == 1)
        roles->value = last_number;
    return time && roles->value && roles->part_count;
}
