#include "proto/table/entries.h"

#include <math.h>
#include <stdlib.h>

#include "proto/base/number.h"
#include "proto/table/names.h"
#include "proto/table/split.h"

enum { VALUES, TIMES }; // among the layout's columns

static struct span cell_at(const struct rows *rows, size_t count, size_t position)
{
    return position && position <= count ? rows->cells[position - 1] : span_of("");
}

// InfluxDB starts a new table, under a new header, where the series have other tags or types.
static bool take_header(struct rows *rows, size_t count)
{
    struct table_layout *layout = rows->layout;
    size_t found[2];
    struct tag_roles roles;
    if (!name_find(layout->columns[TIMES].name, rows->cells, count, found) ||
        !roles_find(rows->options, rows->cells, count, NULL, found[0] + 1, &roles))
        return false;
    rows->header = span_of("");
    layout->roles = roles;
    layout->grid.most_width = count;
    layout->columns[VALUES].position = roles.value;
    layout->columns[TIMES].position = found[0] + 1;
    return true;
}

static bool is_annotation(struct span cell)
{
    return cell.length && *cell.text == '#' &&
           name_is_among(cell, (const char *[]){"datatype", "group", "default", NULL});
}

// Whether the line is no entry, and has been dealt with.
static bool take_other(struct rows *rows, const struct line *line, size_t count)
{
    const struct table_layout *layout = rows->layout;
    size_t filled = split_filled(rows->cells, count);
    if (filled == 0 || is_annotation(*rows->cells) || span_equals(line->text, rows->header))
        return true;
    struct span time = cell_at(rows, count, layout->columns[TIMES].position);
    if (split_comment_mark(*rows->cells) && grid_is_comment(line->text, layout->grid.separator) &&
        !span_has_digit(time)) {
        rows_report(rows, TABLE_NOT_DATA, line, "is a comment");
    } else if (!span_has_digit(time)) {
        if (!take_header(rows, count))
            rows_report(rows, TABLE_NOT_DATA, line, "is not data");
    } else if (line->too_long || count < layout->roles.value ||
               (filled > layout->grid.most_width &&
                !grid_match(&layout->grid, rows->cells, count).right_width)) {
        rows_report(rows, TABLE_BAD_LINE, line, "does not line up with the header");
    } else {
        return false;
    }
    return true;
}

static bool has_word(struct span text, const char *const *words)
{
    char copy[NAME_QUOTE_SIZE];
    name_clean(text, copy, sizeof copy);
    while (*words && !strcasestr(copy, *words))
        words++;
    return *words;
}

// In other systems 0 is good, so a low code is classic OPC's only once its good one has come.
static bool is_bad(struct rows *rows, struct span quality)
{
    enum { OPC_UNCERTAIN = 64, OPC_GOOD = 192 };
    static const double OPC_UA_BAD = 0x80000000;
    static const char *const words[] = {"bad", "fail", "invalid", "timeout", "not connected", NULL};
    double code = 0;
    if (quality.length == 0 || span_equals(quality, span_of("Good")))
        return false;
    if (!number_parse(quality.text, quality.length, '.', &code))
        return has_word(quality, words);
    rows->opc_codes |= code == OPC_GOOD;
    return code >= OPC_UA_BAD || (rows->opc_codes && code < OPC_UNCERTAIN);
}

bool entries_take(struct rows *rows, struct tag_set *tags, const struct line *line,
                  struct error *error)
{
    const struct tag_roles *roles = &rows->layout->roles;
    size_t count = split_cells(line->text, rows->layout->grid.separator, rows->cells);
    if (take_other(rows, line, count))
        return true;
    struct span parts[TAG_PART_LIMIT];
    for (size_t i = 0; i < roles->part_count; i++)
        parts[i] = cell_at(rows, count, roles->parts[i]);
    if (split_filled(parts, roles->part_count) == 0) {
        rows_report(rows, TABLE_BAD_LINE, line, "has no tag");
        return true;
    }
    struct table_entry entry;
    if (!tags_find(tags, parts, roles->part_count, cell_at(rows, count, roles->unit), &entry,
                   error))
        return false;
    if (entry.column == TAG_UNWANTED)
        return true;
    bool bad = is_bad(rows, cell_at(rows, count, roles->quality)) ||
               span_equals(cell_at(rows, count, roles->validity), span_of("0"));
    entry.time = rows_convert(rows, TIMES, count, line->number);
    entry.value = bad ? NAN : rows_convert(rows, VALUES, count, line->number);
    return rows->handler->entry(rows->handler->context, &entry, error);
}

bool entries_finish(const struct rows *rows, const struct tag_set *tags, struct error *error)
{
    const struct table_handler *handler = rows->handler;
    struct table_column *columns = calloc(tags_column_count(tags) + 1, sizeof *columns);
    if (!columns)
        return error_no_memory(error);
    *columns = rows->layout->columns[TIMES];
    bool done = tags_describe(tags, columns, error) &&
                (!handler->begin || handler->begin(handler->context, columns, error));
    free(columns);
    return done;
}
