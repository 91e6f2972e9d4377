#include "proto/table/footer.h"

#include <ctype.h>

#include "proto/table/names.h"

static const char *const sure_words[] = {
    "total", "totals", "grandtotal", "subtotal", "sum",   "mean",   "average",    "avg", "median",
    "std",   "stdev",  "stddev",     "summary",  "summe", "gesamt", "mittelwert", NULL};
// These may also be a rig's modes.
static const char *const unsure_words[] = {"min",   "max", "minimum", "maximum",
                                           "count", "rms", NULL};

struct span footer_label(const struct span *cells, size_t count)
{
    while (count > 1 && cells->length == 0) {
        cells++;
        count--;
    }
    return cells->length && isalpha((unsigned char)*cells->text) ? *cells : span_of("");
}

static bool lacks_number(const struct grid *grid, const struct span *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (grid->kinds[i] == CELL_NUMBER && cells[i].length == 0)
            return true;
    return false;
}

bool footer_matches(const struct table_layout *layout, const struct span *cells, size_t count,
                    struct span usual, bool follows_row)
{
    struct span label = footer_label(cells, count);
    if (label.length == 0 || span_equals(label, usual))
        return false;
    size_t time = layout_time(layout)->position;
    if (time && time <= count && !span_has_digit(cells[time - 1]))
        return cell_read(label, '.').kind == CELL_TEXT;
    if (name_is_among(usual, sure_words) || name_is_among(usual, unsure_words))
        return false;
    return name_is_among(label, sure_words) ||
           (name_is_among(label, unsure_words) &&
            (!follows_row || lacks_number(&layout->grid, cells, count)));
}
