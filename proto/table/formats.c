#include "proto/table/formats.h"

#include <stdio.h>
#include <string.h>

#include "proto/table/names.h"
#include "proto/table/times.h"

enum { MOST_GROUPED_FOR_EACH_SURE = 4 };

// What the first cells of one column show.
struct cell_votes {
    size_t points, commas; // numbers that can have only that decimal mark
    size_t numbers, times, texts;
    size_t unsure_points, unsure_commas; // like 1.234, and like 1,234
    struct line comma, point, text;      // the first of those, and of text
    struct span unit;
    size_t unit_lead; // of `unit` over the others, in a majority vote
};

static void vote_number(struct cell_votes *votes, struct line example, const struct cell *cell)
{
    votes->numbers++;
    votes->points += cell->mark == '.' && !cell->ambiguous;
    votes->commas += cell->mark == ',' && !cell->ambiguous;
    votes->unsure_points += cell->mark == '.' && cell->ambiguous;
    votes->unsure_commas += cell->mark == ',' && cell->ambiguous;
    struct line *first = cell->mark == ',' ? &votes->comma : &votes->point;
    if (cell->ambiguous && !first->number)
        *first = example;
    struct span unit = cell->unit.length ? cell->unit : (struct span){"", 0};
    votes->unit = votes->unit_lead ? votes->unit : unit;
    bool same = span_equals(unit, votes->unit);
    votes->unit_lead = same ? votes->unit_lead + 1 : votes->unit_lead - 1;
}

static void vote(struct cell_votes *votes, struct line example)
{
    struct cell cell = cell_read(example.text, '.');
    if (cell.kind == CELL_NUMBER || cell.kind == CELL_SWITCH)
        vote_number(votes, example, &cell);
    else if (cell.kind == CELL_TIME)
        votes->times++;
    else if (cell.kind == CELL_TEXT && votes->texts++ == 0)
        votes->text = example;
}

// Counts for each column in use and for the time, and for all cells together in `all`.
static void count_votes(const struct preview *preview, const struct table_layout *layout,
                        struct cell_votes *votes, struct cell_votes *all)
{
    const struct grid *grid = &layout->grid;
    for (size_t i = grid->first; i < grid->body_end; i++) {
        const struct line *line = &preview->lines[i];
        size_t count = layout_split_row(layout, line->text, preview->cells);
        if (!layout->pairs && !grid_match(grid, preview->cells, count).right_width)
            continue;
        for (size_t c = 0; c < count; c++)
            vote(all, (struct line){preview->cells[c], line->number});
        for (size_t c = 0; c <= layout->count; c++) {
            size_t at = layout_place(layout, c) - 1;
            if (at < count)
                vote(&votes[c], (struct line){preview->cells[at], line->number});
        }
    }
}

// Returns a cell that may or may not group thousands, or NULL if there is none.
static const struct line *choose_mark(const struct preview *preview,
                                      const struct table_layout *layout,
                                      const struct cell_votes *own, const struct cell_votes *all,
                                      struct column_format *format)
{
    enum table_decimal given = preview->options->decimal;
    const struct cell_votes *sure = own->points || own->commas ? own : all;
    char separator = layout->grid.separator;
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

static bool choose(const struct preview *preview, struct table_layout *layout, size_t index,
                   const struct cell_votes *own, const struct cell_votes *all, struct error *error)
{
    const struct table_options *options = preview->options;
    struct table_column *column = &layout->columns[index];
    struct column_format *format = &layout->formats[index];
    bool named = index < options->count && index < layout->count && !layout->long_form;
    *format = (struct column_format){named ? options->names[index] : column->name,
                                     .optional = index == layout->count &&
                                                 !(layout->long_form && options->count)};
    column->time =
        own->times > own->numbers ||
        (index == layout->time && times_is_numbered_half(preview, layout, column->position));
    // In long form, the first tags may hold text and later ones numbers.
    bool text = own->texts && !own->numbers && !own->times && !layout->long_form;
    if (text && named)
        return layout_refuse_cell(own->text, format->label,
                                  "is not a number, and nor is any value below it", "", "", error);
    column->text = text || (options->count == 0 && column->time && index < layout->count);
    const struct line *unsure = choose_mark(preview, layout, own, all, format);
    if (unsure && !format->optional)
        return layout_refuse_cell(*unsure, format->label,
                                  "may have a decimal mark or a thousands mark; set ",
                                  options->option_prefix, "decimal to comma or point", error);
    if (unsure)
        column->position = 0;
    if (own->unit.length) {
        snprintf(format->unit, sizeof format->unit, "%.*s", (int)own->unit.length, own->unit.text);
        name_clean(own->unit, column->unit, sizeof column->unit);
    }
    return !column->time || column->text || times_choose(preview, layout, index, error);
}

bool formats_choose(const struct preview *preview, struct table_layout *layout, struct error *error)
{
    struct cell_votes *votes = calloc(layout->count + 1, sizeof *votes), all = {0};
    if (!votes)
        return error_no_memory(error);
    count_votes(preview, layout, votes, &all);
    bool chosen = true;
    for (size_t i = 0; chosen && i <= layout->count; i++)
        chosen = choose(preview, layout, i, &votes[i], &all, error);
    free(votes);
    return chosen;
}
