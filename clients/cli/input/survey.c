#include "clients/cli/input/survey.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "clients/cli/input/row_buffer.h"
#include "clients/cli/input/row_reader.h"

// There may be thousands of tags.
enum { TAG_BLOCK_ROWS = 256 };

struct pass {
    struct survey *survey;
    struct row_reader reader;
};

static void extend(struct extent *extent, double value)
{
    if (isnan(value))
        return;
    extent->low = extent->count ? MIN(extent->low, value) : value;
    extent->high = extent->count++ ? MAX(extent->high, value) : value;
}

static void space_stamps(struct timing *timing)
{
    if (!timing->directed)
        timing->newest_first = spacing_is_newest_first(timing->stamps, timing->held, 1);
    timing->directed = true;
    for (size_t i = 0; timing->newest_first && i < timing->held; i++)
        timing->stamps[i] = -timing->stamps[i];
    if (timing->of_rows)
        spacing_explain_jumps(&timing->spacing, timing->stamps, timing->held, 1);
    spacing_take(&timing->spacing, timing->stamps, timing->held, 1);
    timing->held = 0;
}

static bool add_stamp(struct timing *timing, double stamp, size_t block, struct error *error)
{
    if (!timing->stamps && !(timing->stamps = malloc(block * sizeof stamp)))
        return error_no_memory(error);
    extend(&timing->extent, stamp);
    timing->stamps[timing->held++] = stamp;
    if (timing->held == block)
        space_stamps(timing);
    return true;
}

static bool make_room(struct survey *survey, size_t count, struct error *error)
{
    if (count > survey->room) {
        struct column_survey *columns = reallocarray(survey->columns, 2 * count, sizeof *columns);
        if (!columns)
            return error_no_memory(error);
        survey->columns = columns;
        survey->room = 2 * count;
    }
    while (survey->count < count)
        survey->columns[survey->count++] = (struct column_survey){0};
    return true;
}

static bool take_columns(void *context, const struct table_column *columns, struct error *error)
{
    struct pass *pass = context;
    struct survey *survey = pass->survey;
    survey->outline = pass->reader.outline;
    survey->timing.of_rows = !survey->outline.long_form;
    if (!make_room(survey, survey->outline.count, error))
        return false;
    for (size_t i = 0; i < survey->count; i++)
        survey->columns[i].column = columns[i];
    return true;
}

static bool take_row(void *context, const double *values, struct error *error)
{
    struct survey *survey = ((struct pass *)context)->survey;
    survey->rows++;
    for (size_t i = 0; i < survey->count; i++) {
        survey->columns[i].rows++;
        extend(&survey->columns[i].values, values[i]);
    }
    return add_stamp(&survey->timing, values[survey->count], BUFFER_BLOCK_ROWS, error);
}

static bool take_entry(void *context, const struct table_entry *entry, struct error *error)
{
    struct survey *survey = ((struct pass *)context)->survey;
    if (!make_room(survey, entry->column + 1, error))
        return false;
    struct column_survey *tag = &survey->columns[entry->column];
    survey->rows++;
    tag->rows++;
    extend(&tag->values, entry->value);
    extend(&survey->timing.extent, entry->time);
    return add_stamp(&tag->timing, entry->time, TAG_BLOCK_ROWS, error);
}

static bool is_void(const struct column_survey *surveyed)
{
    return !*surveyed->column.name && !surveyed->column.text && surveyed->values.count == 0;
}

bool survey_take(struct survey *survey, const char *path, const char *sheet,
                 const struct arguments *arguments, struct error *error)
{
    struct pass pass = {
        survey, {path, sheet, .handler = {take_columns, take_row, .context = &pass, take_entry}}};
    if (!row_reader_run(&pass.reader, arguments, error))
        return false;
    // A separator at the end of each line makes no column.
    while (!survey->outline.long_form && survey->count > 1 &&
           is_void(&survey->columns[survey->count - 1]))
        survey->count--;
    space_stamps(&survey->timing);
    for (size_t i = 0; i < survey->count; i++)
        space_stamps(&survey->columns[i].timing);
    survey->scale = timescale_find(&survey->outline.time, argument_text(arguments, "time-unit"),
                                   survey->timing.extent.low);
    return true;
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        free(survey->columns[i].timing.stamps);
    free(survey->columns);
    free(survey->timing.stamps);
}
