#include "proto/table/formats.h"

#include <stdio.h>
#include <string.h>

#include "proto/table/names.h"
#include "proto/table/split.h"

enum { MOST_GROUPED_FOR_EACH_SURE = 4 };

struct example {
    struct span text;
    uint64_t line;
};

// What the first cells of one column show.
struct evidence {
    size_t points, commas;         // numbers that can have only that decimal mark
    size_t day_first, month_first; // dates that can have only that order
    size_t numbers, times, texts;
    size_t unsure_points, unsure_commas;     // like 1.234, and like 1,234
    struct example comma, point, date, text; // the first of those, of ambiguous dates, and of text
    struct span unit;
    size_t unit_lead; // of `unit` over the others, in a majority vote
};

static void weigh_date(struct evidence *evidence, struct example cell)
{
    double day_s = 0, month_s = 0;
    bool day = moment_read(&(struct moment_reader){TABLE_DAY_FIRST}, cell.text, &day_s);
    bool month = moment_read(&(struct moment_reader){TABLE_MONTH_FIRST}, cell.text, &month_s);
    evidence->times++;
    evidence->day_first += day && !month;
    evidence->month_first += month && !day;
    if (day && month && !evidence->date.line &&
        (day_s != month_s || (memchr(cell.text.text, '/', 3) && cell.text.length > 3)))
        evidence->date = cell;
}

static void weigh_number(struct evidence *evidence, struct example example, const struct cell *cell)
{
    evidence->numbers++;
    evidence->points += cell->mark == '.' && !cell->ambiguous;
    evidence->commas += cell->mark == ',' && !cell->ambiguous;
    evidence->unsure_points += cell->mark == '.' && cell->ambiguous;
    evidence->unsure_commas += cell->mark == ',' && cell->ambiguous;
    struct example *first = cell->mark == ',' ? &evidence->comma : &evidence->point;
    if (cell->ambiguous && !first->line)
        *first = example;
    struct span unit = cell->unit.length ? cell->unit : (struct span){"", 0};
    evidence->unit = evidence->unit_lead ? evidence->unit : unit;
    bool same = unit.length == evidence->unit.length &&
                memcmp(unit.text, evidence->unit.text, unit.length) == 0;
    evidence->unit_lead = same ? evidence->unit_lead + 1 : evidence->unit_lead - 1;
}

static void weigh(struct evidence *evidence, struct example example)
{
    struct cell cell = cell_read(example.text, '.');
    if (cell.kind == CELL_NUMBER || cell.kind == CELL_SWITCH)
        weigh_number(evidence, example, &cell);
    else if (cell.kind == CELL_TIME)
        weigh_date(evidence, example);
    else if (cell.kind == CELL_TEXT && evidence->texts++ == 0)
        evidence->text = example;
}

// Weighs the wanted columns each by itself, and all columns together in the entry after them.
static void gather(const struct window *window, const struct layout *layout,
                   struct evidence *evidence)
{
    const struct shape *shape = &layout->shape;
    size_t wanted = window->options->count;
    for (size_t i = shape->first; i < shape->body_end; i++) {
        const struct line *line = &window->lines[i];
        size_t count = wanted;
        if (layout->pairs)
            layout_pick_pairs(layout, wanted, line->text, window->cells);
        else
            count = split_cells(line->text, shape->separator, window->cells);
        if (!layout->pairs && !shape_fit(shape, window->cells, count).sized)
            continue;
        for (size_t c = 0; c < count; c++)
            weigh(&evidence[wanted], (struct example){window->cells[c], line->number});
        for (size_t c = 0; c < wanted; c++) {
            size_t at = layout->pairs ? c : layout->columns[c].position - 1;
            if (at < count)
                weigh(&evidence[c], (struct example){window->cells[at], line->number});
        }
    }
}

static bool refuse(struct example example, const char *name, const char *problem,
                   const char *prefix, const char *cure, struct error *error)
{
    char quoted[NAME_QUOTE_SIZE];
    return error_set(error, ERROR_INVALID, "line %llu: \"%s\" in column %s %s%s%s",
                     (unsigned long long)example.line,
                     name_clean(example.text, quoted, sizeof quoted), name, problem,
                     prefix ? prefix : "", cure);
}

// Returns a cell that may or may not group thousands, or NULL if there is none.
static const struct example *choose_mark(const struct window *window, const struct layout *layout,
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
                   const struct evidence *evidence, struct error *error)
{
    const struct table_options *options = window->options;
    const struct evidence *own = &evidence[index];
    const char *name = options->names[index], *prefix = options->option_prefix;
    struct table_column *column = &layout->columns[index];
    struct column_format *format = &layout->formats[index];
    if (own->texts && !own->numbers && !own->times)
        return refuse(own->text, name, "is not a number, and nor is any value below it", "", "",
                      error);
    const struct example *unsure =
        choose_mark(window, layout, own, &evidence[options->count], format);
    if (unsure)
        return refuse(*unsure, name, "may have a decimal mark or a thousands mark; set ", prefix,
                      "decimal to comma or point", error);
    if (own->unit.length) {
        snprintf(format->unit, sizeof format->unit, "%.*s", (int)own->unit.length, own->unit.text);
        name_clean(own->unit, column->unit, sizeof column->unit);
    }
    column->time = own->times > own->numbers;
    format->moments.dates = options->dates;
    if (!column->time || options->dates)
        return true;
    format->moments.dates = own->month_first > own->day_first ? TABLE_MONTH_FIRST : TABLE_DAY_FIRST;
    if (own->date.line && !own->day_first && !own->month_first)
        return refuse(own->date, name, "may start with the day or with the month; set ", prefix,
                      "dates to day-first or month-first", error);
    return true;
}

bool formats_choose(const struct window *window, struct layout *layout, struct error *error)
{
    struct evidence *evidence = calloc(window->options->count + 1, sizeof *evidence);
    if (!evidence)
        return error_no_memory(error);
    gather(window, layout, evidence);
    bool chosen = true;
    for (size_t i = 0; chosen && i < window->options->count; i++)
        chosen = choose(window, layout, i, evidence, error);
    free(evidence);
    return chosen;
}
