#include "clients/cli/input/first_command.h"

#include <ctype.h>
#include <string.h>

#include "clients/cli/input/samples.h"
#include "clients/cli/output/print.h"

enum { MOST_INPUTS = 3 };

static void write_word(FILE *file, const char *word)
{
    bool plain = *word, printable = strcmp(phrase_clean(word).text, word) == 0;
    for (const char *at = word; *at; at++)
        plain &= isalnum((unsigned char)*at) || strchr("_-+.,/:@%", *at);
    fputs(plain ? " " : printable ? " '" : " $'", file);
    for (const unsigned char *at = (const unsigned char *)word; *at; at++)
        if (!plain && !printable && (!isprint(*at) || strchr("'\\!", *at)))
            fprintf(file, "\\%03o", *at);
        else if (*at == '\'')
            fputs("'\\''", file);
        else
            fputc(*at, file);
    fputs(plain ? "" : "'", file);
}

static void write_option(FILE *file, const char *name, const char *value)
{
    fprintf(file, " --%s", name);
    write_word(file, value);
}

// As a list of columns takes it. A name that would not find its column gives way to the position.
static struct phrase name_column(const struct survey *survey, const struct table_column *column)
{
    size_t namesakes = 0;
    for (size_t i = 0; i < survey->count; i++)
        namesakes += strcmp(survey->columns[i].column.name, column->name) == 0;
    bool usable = *column->name && namesakes <= 1 && !strstr(column->name, "…") &&
                  !strstr(column->name, "\ufffd") && !strchr(column->name, '"');
    if (!usable && (!survey->outline.long_form || column == &survey->outline.time))
        return phrase_format("column%zu", column->position);
    return phrase_format(strchr(column->name, ',') ? "\"%s\"" : "%s", column->name);
}

static bool could_be_channel(const struct survey *survey, const struct column_survey *surveyed)
{
    const struct extent *values = &surveyed->values;
    bool counts_rows =
        values->count == survey->rows && values->high - values->low + 1 == (double)survey->rows;
    return values->high > values->low && !counts_rows &&
           (survey->outline.long_form ||
            surveyed->column.position != survey->outline.time.position);
}

// The options that were needed to read it, and its time.
static void write_reading_options(FILE *file, const struct survey *survey, const char *sheet,
                                  const struct arguments *arguments)
{
    if (sheet && !argument_text(arguments, "sheet"))
        write_option(file, "sheet", sheet);
    for (const struct command_option *option = reading_options; option->name; option++)
        if (argument_text(arguments, option->name))
            write_option(file, option->name, argument_text(arguments, option->name));
    // Neither the unit of a time nor the order of its dates is guessed.
    const struct table_column *time = &survey->outline.time;
    if (time->position && survey->scale.known && !time->unsure)
        write_option(file, "time", name_column(survey, time).text);
}

void first_command_write(FILE *file, const struct survey *survey, const char *path,
                         const char *sheet, const struct arguments *arguments)
{
    const struct table_column *channels[MOST_INPUTS + 1];
    size_t count = 0;
    for (size_t i = 0; i < survey->count && count <= MOST_INPUTS; i++)
        if (could_be_channel(survey, &survey->columns[i]))
            channels[count++] = &survey->columns[i].column;
    if (count == 0)
        return;
    char inputs[MOST_INPUTS * sizeof(struct phrase)], *end = inputs;
    for (size_t i = 0; i + 1 < count; i++)
        end = stpcpy(stpcpy(end, i ? "," : ""), name_column(survey, channels[i]).text);
    fprintf(file, "narxctl %s", strcmp(arguments->command->name, "fit") == 0 ? "fit" : "identify");
    write_word(file, *path == '-' && path[1] ? phrase_format("./%s", path).text : path);
    write_reading_options(file, survey, sheet, arguments);
    if (count > 1)
        write_option(file, "inputs", inputs);
    write_option(file, "outputs", name_column(survey, channels[count - 1]).text);
}
