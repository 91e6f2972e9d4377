#include "clients/cli/output/results_csv.h"

const char *state_name(double state)
{
    return state >= 0 && state < RESULT_STATE_COUNT ? result_state_names[(int)state] : "";
}

void results_csv_header(struct csv *out, const struct row_layout *layout,
                        const char *const *columns)
{
    csv_word(out, "seq");
    for (size_t i = layout_output_column(layout, 0); i < layout_ahead_column(layout, 0); i++)
        csv_text(out, columns[i]);
    csv_word(out, "state");
    for (size_t i = layout_ahead_column(layout, 0); i < layout_result_width(layout); i++)
        csv_text(out, columns[i]);
    if (layout->stamped)
        csv_text(out, columns[RESULT_STAMP]);
}

void results_csv_row(struct csv *out, const struct row_layout *layout, const double *row)
{
    size_t ahead = layout_ahead_column(layout, 0), width = layout_result_width(layout);
    csv_number(out, row[RESULT_SEQ]);
    for (size_t i = layout_output_column(layout, 0); i < ahead; i++)
        csv_number(out, row[i]);
    csv_word(out, state_name(row[RESULT_STATE]));
    for (size_t i = ahead; i < width; i++)
        csv_number(out, row[i]);
    if (layout->stamped)
        csv_number(out, row[RESULT_STAMP]);
}
