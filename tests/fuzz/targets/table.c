// Text records. The first byte picks the options. However the rest is cut, the rows are the same.
#include <sys/param.h>

#include "proto/table/table.h"
#include "tests/fuzz/fuzz.h"

enum { COLUMNS = 2 };

struct reading {
    struct table *table;
    struct writer *log;
};

static bool note_columns(void *context, const struct table_column *columns, struct error *error)
{
    (void)error;
    const struct reading *reading = context;
    for (size_t i = 0; i < table_outline(reading->table).count; i++) {
        REQUIRE(columns[i].position >= 1 && columns[i].position <= TABLE_COLUMN_LIMIT + 1);
        writer_text(reading->log, NULL, columns[i].name);
        writer_text(reading->log, NULL, columns[i].unit);
    }
    return true;
}

static bool note_row(void *context, const double *values, struct error *error)
{
    (void)error;
    const struct reading *reading = context;
    writer_numbers(reading->log, NULL, values, table_outline(reading->table).count + 1);
    return true;
}

static bool note_entry(void *context, const struct table_entry *entry, struct error *error)
{
    (void)error;
    const struct reading *reading = context;
    REQUIRE(entry->column < table_outline(reading->table).count);
    writer_numbers(reading->log, NULL, (double[]){(double)entry->column, entry->time, entry->value},
                   3);
    return true;
}

static bool note_gap(void *context, struct error *error)
{
    (void)error;
    writer_nil(((struct reading *)context)->log, NULL);
    return true;
}

static void note_notice(void *context, const struct table_notice *notice)
{
    struct writer *log = ((struct reading *)context)->log;
    REQUIRE(notice->line >= 1);
    writer_integer(log, NULL, (int64_t)notice->line);
    writer_text(log, NULL, notice->text);
}

static struct table_options choose_options(unsigned choice)
{
    static const char *const names[][COLUMNS] = {{"u", "y"}, {"1", "2"}, {"time", "y"}};
    return (struct table_options){.names = names[choice % 3],
                                  .count = choice % 8 == 7 ? 0 : COLUMNS,
                                  .order = choice / 3 % 3,
                                  .decimal = choice / 9 % 3,
                                  .dates = choice / 27 % 3,
                                  .missing = choice % 2 ? "-9999" : NULL,
                                  .cut_start = choice >= 162,
                                  .stamp = choice % 6 == 2 ? TABLE_TIME : TABLE_UNSTAMPED,
                                  .find_time = choice < 162};
}

static void read_all(const uint8_t *data, size_t size, size_t piece, bool live, struct writer *log)
{
    struct table_options options = choose_options(data[0]);
    struct reading reading = {.log = log};
    struct table_handler handler = {note_columns, note_row, note_gap,
                                    note_notice,  &reading, options.find_time ? note_entry : NULL};
    struct table *table = reading.table = table_new(&options, &handler);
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
