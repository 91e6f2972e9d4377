#include "clients/cli/input/overview.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "clients/cli/input/first_command.h"
#include "clients/cli/input/survey.h"
#include "clients/cli/input/text_stream.h"
#include "clients/cli/output/print.h"
#include "proto/value/writer.h"

enum { NUMBER_WIDTH = 12 };

struct overview {
    const struct arguments *arguments;
    FILE *file; // for text, or NULL for JSON
    struct writer json;
    size_t sheets, readable;
};

static double seconds(const struct survey *survey, double time)
{
    return timescale_seconds(&survey->scale, time);
}

static double period_of(const struct survey *survey, const struct timing *timing)
{
    return timing->spacing.step > 0 ? seconds(survey, timing->spacing.step) : NAN;
}

static double or_nan(const struct extent *extent, double value)
{
    return extent->count ? value : NAN;
}

static const char *kind_of(const struct table_column *column)
{
    return column->time ? "times" : column->text ? "text" : "numbers";
}

static void write_timing(struct writer *json, const struct survey *survey,
                         const struct timing *timing)
{
    writer_number(json, "first", or_nan(&timing->extent, seconds(survey, timing->extent.low)));
    writer_number(json, "last", or_nan(&timing->extent, seconds(survey, timing->extent.high)));
    writer_number(json, "period", period_of(survey, timing));
    writer_integer(json, "gaps", (int64_t)timing->spacing.gaps);
    writer_integer(json, "setbacks", (int64_t)timing->spacing.setbacks);
    writer_flag(json, "newest_first", timing->newest_first);
}

static void write_column(struct writer *json, const struct survey *survey,
                         const struct column_survey *surveyed)
{
    const struct table_column *column = &surveyed->column;
    writer_map(json, NULL);
    writer_text(json, "name", column->name);
    writer_text(json, "unit", column->unit);
    writer_text(json, "holds", kind_of(column));
    if (survey->outline.long_form)
        write_timing(json, survey, &surveyed->timing);
    else
        writer_integer(json, "position", (int64_t)column->position);
    if (!column->text) {
        writer_integer(json, "values", (int64_t)surveyed->values.count);
        writer_integer(json, "missing", (int64_t)(surveyed->rows - surveyed->values.count));
        writer_number(json, "low", or_nan(&surveyed->values, surveyed->values.low));
        writer_number(json, "high", or_nan(&surveyed->values, surveyed->values.high));
    }
    writer_end(json);
}

static void write_survey(struct writer *json, const struct survey *survey, const char *command)
{
    writer_integer(json, "rows", (int64_t)survey->rows);
    writer_flag(json, "long_form", survey->outline.long_form);
    if (survey->outline.time.position) {
        writer_map(json, "time");
        writer_text(json, "name", survey->outline.time.name);
        writer_integer(json, "position", (int64_t)survey->outline.time.position);
        writer_flag(json, "unit_known", survey->scale.known);
        if (!survey->outline.long_form)
            write_timing(json, survey, &survey->timing);
        writer_end(json);
    }
    writer_list(json, "columns");
    for (size_t i = 0; i < survey->count; i++)
        write_column(json, survey, &survey->columns[i]);
    writer_end(json);
    if (*command)
        writer_text(json, "command", command);
}

static void print_column(FILE *file, const struct survey *survey,
                         const struct column_survey *surveyed, int name_width, int unit_width)
{
    const struct table_column *column = &surveyed->column;
    const struct extent *values = &surveyed->values;
    fprintf(file, "%4s  %s  %s",
            survey->outline.long_form ? "" : phrase_count((double)column->position).text,
            phrase_pad(column->name, name_width).text, phrase_pad(column->unit, unit_width).text);
    if (column->text)
        fprintf(file, " %*s", NUMBER_WIDTH, kind_of(column));
    else
        fprintf(file, " %*s %*s %9s", NUMBER_WIDTH,
                phrase_number(or_nan(values, values->low), 6).text, NUMBER_WIDTH,
                phrase_number(or_nan(values, values->high), 6).text,
                phrase_count((double)(surveyed->rows - values->count)).text);
    if (survey->outline.long_form)
        fprintf(file, " %9s %9s %6s", phrase_count((double)values->count).text,
                phrase_number(period_of(survey, &surveyed->timing), 6).text,
                phrase_count((double)surveyed->timing.spacing.gaps).text);
    fputc('\n', file);
}

static void print_columns(FILE *file, const struct survey *survey)
{
    bool long_form = survey->outline.long_form;
    int name_width = (int)strlen("Column"), unit_width = (int)strlen("Unit");
    for (size_t i = 0; i < survey->count; i++) {
        name_width = MAX(name_width, phrase_width(survey->columns[i].column.name));
        unit_width = MAX(unit_width, phrase_width(survey->columns[i].column.unit));
    }
    fprintf(file, "\n      %-*s  %-*s %*s %*s   Missing%s\n", name_width,
            long_form ? "Tag" : "Column", unit_width, "Unit", NUMBER_WIDTH, "Lowest", NUMBER_WIDTH,
            "Highest", long_form ? "    Values    Period   Gaps" : "");
    for (size_t i = 0; i < survey->count; i++)
        print_column(file, survey, &survey->columns[i], name_width, unit_width);
    fputc('\n', file);
}

static void print_time(FILE *file, const struct survey *survey)
{
    const struct table_column *time = &survey->outline.time;
    const struct timing *timing = &survey->timing;
    if (!time->position || !timing->extent.count) {
        fputs("  Time    none was found; give --time COLUMN or --set period=SECONDS\n", file);
        return;
    }
    fprintf(file, "  Time    column %zu, from %s to %s%s\n", time->position,
            timescale_phrase(&survey->scale, time, timing->extent.low).text,
            timescale_phrase(&survey->scale, time, timing->extent.high).text,
            timing->newest_first ? ", newest first" : "");
    if (timing->spacing.step > 0)
        fprintf(file, "  Period  %s%s, with %s%s\n",
                phrase_number(period_of(survey, timing), 6).text, survey->scale.known ? " s" : "",
                phrase_counted((double)timing->spacing.gaps, "gap").text,
                timing->spacing.setbacks
                    ? phrase_format(" and %s back",
                                    phrase_counted((double)timing->spacing.setbacks, "jump").text)
                          .text
                    : "");
    if (!survey->scale.known)
        fputs("          The time has no unit; give --time-unit\n", file);
    if (time->unsure)
        fputs("          Its dates may start with the day or with the month; give --dates\n", file);
}

static void print_survey(FILE *file, const struct survey *survey, const char *command)
{
    fprintf(file, "%s%s\n", phrase_counted((double)survey->rows, "row").text,
            survey->outline.long_form ? " in long form" : "");
    print_columns(file, survey);
    print_time(file, survey);
    if (*command)
        fprintf(file, "\nStart from this, with your plant's own inputs and outputs:\n  %s\n",
                command);
}

// `failure` is NULL for a sheet that could be read.
static void show_sheet(struct overview *overview, const char *sheet, const struct survey *survey,
                       const char *command, const char *failure)
{
    FILE *file = overview->file;
    struct writer *json = &overview->json;
    if (file) {
        fprintf(file, "%s%s%s: ", overview->sheets > 1 ? "\n" : "", sheet ? "Sheet " : "",
                phrase_clean(sheet ? sheet : file_label(*overview->arguments->operands)).text);
        if (failure)
            fprintf(file, "%s\n", failure);
        else
            print_survey(file, survey, command);
        return;
    }
    writer_map(json, NULL);
    if (sheet)
        writer_text(json, "sheet", phrase_clean(sheet).text);
    if (failure)
        writer_text(json, "error", phrase_clean(failure).text);
    else
        write_survey(json, survey, command);
    writer_end(json);
}

// One sheet of several may hold only notes or a chart, which is no failure.
static bool take_sheet(void *context, const char *sheet, struct error *error)
{
    struct overview *overview = context;
    const char *path = *overview->arguments->operands;
    struct survey survey = {0};
    char *command = NULL;
    size_t length = 0;
    FILE *text = open_memstream(&command, &length);
    if (!text)
        return error_no_memory(error);
    bool read = survey_take(&survey, path, sheet, overview->arguments, error);
    if (read)
        first_command_write(text, &survey, path, sheet, overview->arguments);
    bool shown = (fclose(text) == 0 || error_no_memory(error)) &&
                 (read || (sheet && error->code == ERROR_INVALID));
    overview->sheets++;
    overview->readable += read;
    if (shown)
        show_sheet(overview, sheet, &survey, command, read ? NULL : error->text);
    survey_free(&survey);
    free(command);
    return shown;
}

static bool take_sheets(struct overview *overview, struct error *error)
{
    const char *path = *overview->arguments->operands;
    if (!argument_text(overview->arguments, "sheet") &&
        !text_stream_list_sheets(path, take_sheet, overview, error))
        return overview->sheets == 0 && error_within(error, "%s", file_label(path));
    return (overview->sheets || take_sheet(overview, NULL, error)) &&
           (overview->readable ||
            error_set(error, ERROR_INVALID, "%s: no sheet holds a table", path));
}

bool overview_show(const struct arguments *arguments, struct error *error)
{
    struct overview overview = {arguments, argument_text(arguments, "json") ? NULL : stdout};
    writer_map(&overview.json, NULL);
    writer_list(&overview.json, "tables");
    bool shown = take_sheets(&overview, error);
    writer_end(&overview.json);
    writer_end(&overview.json);
    if (shown && !overview.file) {
        msgpack_unpacked tree = {0};
        const msgpack_object *whole = writer_decode(&overview.json, &tree);
        shown = whole ? print_json(whole, error) : error_no_memory(error);
        msgpack_unpacked_destroy(&tree);
    }
    writer_free(&overview.json);
    return shown;
}

bool overview_offer(const struct arguments *arguments)
{
    struct stat file;
    struct error error;
    // A pipe or a device may never end.
    if (argument_text(arguments, "outputs") || argument_text(arguments, "spec") ||
        argument_text(arguments, "from") || stat(*arguments->operands, &file) != 0 ||
        !S_ISREG(file.st_mode))
        return false;
    if (!take_sheets(&(struct overview){arguments, stderr}, &error))
        print_note("%s", error.text);
    fputc('\n', stderr);
    return false;
}
