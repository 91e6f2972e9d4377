#include "proto/table/layout.h"

#include "proto/table/names.h"
#include "proto/table/split.h"

void layout_name_column(struct table_column *column, struct span name)
{
    name_clean(name, column->name, sizeof column->name);
    name_clean(name_unit(name), column->unit, sizeof column->unit);
}

size_t layout_pick_pairs(const struct table_layout *layout, struct span line, struct span *values)
{
    size_t count = layout->count;
    static const char absent[] = "";
    for (size_t i = 0; i < count; i++)
        values[i] = (struct span){absent, 0};
    size_t found[2], picked = 0;
    for (struct span label, value; split_pair(&line, &label, &value);)
        for (size_t i = 0; i < count; i++) {
            if (!name_find(layout->columns[i].name, &label, 1, found))
                continue;
            if (values[i].text != absent)
                return SIZE_MAX;
            values[i] = value;
            picked++;
        }
    return picked;
}

size_t layout_split_row(const struct table_layout *layout, struct span line, struct span *cells)
{
    if (!layout->pairs)
        return split_cells(line, layout->grid.separator, cells);
    layout_pick_pairs(layout, line, cells);
    return layout->count;
}

bool layout_refuse_cell(struct line cell, const char *column, const char *problem,
                        const char *prefix, const char *cure, struct error *error)
{
    char quoted[NAME_QUOTE_SIZE];
    return error_set(error, ERROR_INVALID, "line %llu: \"%s\" in column %s %s%s%s",
                     (unsigned long long)cell.number, name_clean(cell.text, quoted, sizeof quoted),
                     column, problem, prefix ? prefix : "", cure);
}
