#include "proto/table/formats.h"

#include <stdio.h>
#include <string.h>

#include "proto/table/names.h"
#include "proto/table/times.h"

enum { MOST_GROUPED_FOR_EACH_SURE = 4 };

// What the first cells of one column show.
struct evidence {
    size_t points, commas; // numbers that can have only that decimal mark
    size_t numbers, times, texts;
    size_t unsure_points, unsure_commas; // like 1.234, and like 1,234
    struct line comma, point, text;      // the first of those, and of text
    struct span unit;
    size_t unit_lead; // of `unit` over the others, in a majority vote
};

static void weigh_number(struct evidence *evidence, struct line example, const struct cell *cell)
{
    evidence->numbers++;
    evidence->points += cell->mark == '.' && !cell->ambiguous;
    evidence->commas += cell->mark == ',' && !cell->ambiguous;
    evidence->unsure_points += cell->mark == '.' && cell->ambiguous;
    evidence->unsure_commas += cell->mark == ',' && cell->ambiguous;
    struct line *first = cell->mark == ',' ? &evidence->comma : &evidence->point;
    if (cell->ambiguous && !first->number)
        *first = example;
    struct span unit = cell->unit.length ? cell->unit : (struct span){"", 0};
    evidence->unit = evidence->unit_lead ? evidence->unit : unit;
    bool same = span_equals(unit, evidence->unit);
    evidence->unit_lead = same ? evidence->unit_lead + 1 : evidence->unit_lead - 1;
}

static void weigh(struct evidence *evidence, struct line example)
{
    struct cell cell = cell_read(example.text, '.');
    if (cell.kind == CELL_NUMBER || cell.kind == CELL_SWITCH)
        weigh_number(evidence, example, &cell);
    else if (cell.kind == CELL_TIME)
        evidence->times++;
    else if (cell.kind == CELL_TEXT && evidence->texts++ == 0)
        evidence->text = example;
}

// Weighs the columns in use and the time each by itself, and all cells together in `all`.
static void gather(const struct window *window, const struct layout *layout,
                   struct evidence *evidence, struct evidence *all)
{
    const struct shape *shape = &layout->shape;
    for (size_t i = shape->first; i < shape->body_end; i++) {
        const struct line *line = &window->lines[i];
        size_t count = layout_split_row(layout, line->text, window->cells);
        if (!layout->pairs && !shape_fit(shape, window->cells, count).sized)
            continue;
        for (size_t c = 0; c < count; c++)
            weigh(all, (struct line){window->cells[c], line->number});
        for (size_t c = 0; c <= layout->count; c++) {
            size_t at = layout_place(layout, c) - 1;
            if (at < count)
                weigh(&evidence[c], (struct line){window->cells[at], line->number});
        }
    }
}

bool formats_refuse(struct line cell, const char *column, const char *problem, const char *prefix,
                    const char *cure, struct error *error)
{
    char quoted[NAME_QUOTE_SIZE];
    return error_set(error, ERROR_INVALID, "line %llu: \"%s\" in column %s %s%s%s",
                     (unsigned long long)cell.number, name_clean(cell.text, quoted, sizeof quoted),
                     column, problem, prefix ? prefix : "", cure);
}

// Returns a cell that may or may not group thousands, or NULL if there is none.
static const struct line *choose_mark(const struct window *window, const struct layout *layout,
                                      const struct evidence *own, const struct evidence *all,
                                      struct column_format *format)
{
    enum table_decimal given = window->options->decimal;
    const struct evidence *sure = own->points || own->commas ? own : all;
    char separator = layout->shape.separator;
    bool shown = sure->points || sure->commas;
    bool comma = shown ? sure->commas > sure->points
                       : separator == ';' && all->unsure_commas && !all->unsure_points;
    format->mark = (given ? given == TABLE_DECIMAL_COMMA : comma) ? ',' : '.';
    format->mark_known = given || shown || comma;
    // A stray cell, or another column, is too little to make these a thousand times larger.
    size_t grouped = comma ? own->unsure_points : own->unsure_commas;
    size_t support = comma ? own->commas : separator == ',' ? all->points : own->points;
    if (given || grouped <= MOST_GROUPED_FOR_EACH_SURE * support)
        return NULL;
    return comma ? &own->point : &own->comma;
}

static bool choose(const struct window *window, struct layout *layout, size_t index,
                   const struct evidence *own, const struct evidence *all, struct error *error)
{
    const struct table_options *options = window->options;
    struct table_column *column = &layout->columns[index];
    struct column_format *format = &layout->formats[index];
    bool named = index < options->count && index < layout->count && !layout->long_form;
    *format = (struct column_format){named ? options->names[index] : column->name,
                                     .optional = index == layout->count &&
                                                 !(layout->long_form && options->count)};
    column->time =
        own->times > own->numbers ||
        (index == layout->time && times_is_numbered_half(window, layout, column->position));
    // In long form, the first tags may hold text and later ones numbers.
    bool text = own->texts && !own->numbers && !own->times && !layout->long_form;
    if (text && named)
        return formats_refuse(own->text, format->label,
                              "is not a number, and nor is any value below it", "", "", error);
    column->text = text || (options->count == 0 && column->time && index < layout->count);
    const struct line *unsure = choose_mark(window, layout, own, all, format);
    if (unsure && !format->optional)
        return formats_refuse(*unsure, format->label,
                              "may have a decimal mark or a thousands mark; set ",
                              options->option_prefix, "decimal to comma or point", error);
    if (unsure)
        column->position = 0;
    if (own->unit.length) {
        snprintf(format->unit, sizeof format->unit, "%.*s", (int)own->unit.length, own->unit.text);
        name_clean(own->unit, column->unit, sizeof column->unit);
    }
    return !column->time || column->text || times_choose(window, layout, index, error);
}

bool formats_choose(const struct window *window, struct layout *layout, struct error *error)
{
    struct evidence *evidence = calloc(layout->count + 1, sizeof *evidence), all = {0};
    if (!evidence)
        return error_no_memory(error);
    gather(window, layout, evidence, &all);
    bool chosen = true;
    for (size_t i = 0; chosen && i <= layout->count; i++)
        chosen = choose(window, layout, i, &evidence[i], &all, error);
    free(evidence);
    return chosen;
}
