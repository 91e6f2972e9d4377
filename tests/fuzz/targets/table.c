// Text records. The first byte picks the options. However the rest is cut, the rows are the same.
#include <sys/param.h>

#include "proto/table/table.h"
#include "tests/fuzz/fuzz.h"

enum { COLUMNS = 2 };

static bool note_columns(void *log, const struct table_column *columns, struct error *error)
{
    (void)error;
    for (size_t i = 0; i < COLUMNS; i++) {
        REQUIRE(columns[i].position >= 1 && columns[i].position <= TABLE_COLUMN_LIMIT);
        writer_text(log, NULL, columns[i].name);
        writer_text(log, NULL, columns[i].unit);
    }
    return true;
}

static bool note_row(void *log, const double *values, struct error *error)
{
    (void)error;
    writer_numbers(log, NULL, values, COLUMNS);
    return true;
}

static bool note_gap(void *log, struct error *error)
{
    (void)error;
    writer_nil(log, NULL);
    return true;
}

static void note_notice(void *log, const struct table_notice *notice)
{
    REQUIRE(notice->line >= 1);
    writer_integer(log, NULL, (int64_t)notice->line);
    writer_text(log, NULL, notice->text);
}

static struct table_options choose_options(unsigned choice)
{
    static const char *const names[][COLUMNS] = {{"u", "y"}, {"1", "2"}, {"time", "y"}};
    return (struct table_options){.names = names[choice % 3],
                                  .count = COLUMNS,
                                  .order = choice / 3 % 3,
                                  .decimal = choice / 9 % 3,
                                  .dates = choice / 27 % 3,
                                  .missing = choice % 2 ? "-9999" : NULL,
                                  .cut_start = choice >= 162};
}

static void read_all(const uint8_t *data, size_t size, size_t piece, bool live, struct writer *log)
{
    struct table_options options = choose_options(data[0]);
    struct table_handler handler = {note_columns, note_row, note_gap, note_notice, log};
    struct table *table = table_new(&options, &handler);
    struct error error = {0};
    bool sound = true;
    for (size_t done = 1; sound && done < size; done += piece)
        sound = table_push(table, (const char *)data + done, MIN(piece, size - done), &error) &&
                (!live || table_idle(table, &error));
    if (!sound || !table_finish(table, &error))
        require_explained(&error);
    table_free(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct writer whole = {0}, split = {0};
    read_all(data, size, size, false, &whole);
    read_all(data, size, 1 + size % 7, false, &split);
    require_same_bytes(&whole, &split);
    // A live source decides from fewer lines, so its rows may differ.
    read_all(data, size, 1 + size / 3, true, &split);
    writer_free(&whole);
    writer_free(&split);
    return 0;
}
