// The cells of one of a workbook's sheets, as Excel would save them in CSV, but at full precision.
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/input/formats/workbook.h"
#include "proto/base/number.h"

enum { DAY_S = 86400, SERIAL_1970 = 25569, SERIAL_1970_FROM_1904 = 24107 };
// Smaller serial numbers, in a style with a clock, are times with no date.
enum { EARLIEST_DATE = 1000 };
// A sheet's stated width also counts cells that only have a style.
enum { TRUSTED_WIDTH = 256, ROW_LIMIT = 1 << 24 };

enum cell_type { CELL_NUMBER, CELL_SHARED, CELL_TEXT };

struct cursor {
    const struct workbook *workbook;
    struct sheet *sheet;
    size_t row, column; // from 1
    uint64_t first_filled_row;
    bool in_cells;
    enum cell_type type;
    uint8_t style;
    bool formula, phonetic;
};

// Of a reference such as AB12, from 1, or 0.
static size_t column_of(const char *reference)
{
    size_t column = 0;
    for (; *reference >= 'A' && *reference <= 'Z' && column <= TABLE_COLUMN_LIMIT; reference++)
        column = 26 * column + (size_t)(*reference - 'A' + 1);
    return column;
}

static bool start_row(struct cursor *cursor, const char **attributes, struct error *error)
{
    const char *reference = part_attribute(attributes, "r");
    size_t row = *reference ? workbook_index(reference) : cursor->row + 1;
    if (row <= cursor->row || row > ROW_LIMIT)
        return workbook_damaged("its rows are out of order", error);
    cursor->row = row;
    cursor->column = 0;
    return true;
}

static bool start_cell(struct cursor *cursor, const char **attributes, struct error *error)
{
    const char *reference = part_attribute(attributes, "r"),
               *type = part_attribute(attributes, "t");
    size_t column = *reference ? column_of(reference) : cursor->column + 1;
    size_t style = workbook_index(part_attribute(attributes, "s"));
    if (!cursor->row || (column <= cursor->column && column <= TABLE_COLUMN_LIMIT))
        return workbook_damaged("its cells are out of order", error);
    cursor->column = column;
    cursor->style = cursor->workbook->styles[style < WORKBOOK_STYLE_LIMIT ? style : 0];
    cursor->type = !*type || *type == 'n'   ? CELL_NUMBER
                   : strcmp(type, "s") == 0 ? CELL_SHARED
                                            : CELL_TEXT;
    if (*type == 'b') {
        cursor->type = CELL_NUMBER;
        cursor->style = 0;
    }
    cursor->formula = cursor->phonetic = false;
    return true;
}

static bool start_element(struct part *part, const char *name, const char **attributes)
{
    struct cursor *cursor = part->context;
    if (!cursor->in_cells) {
        const char *last = strchr(part_attribute(attributes, "ref"), ':');
        if (last && strcmp(name, "dimension") == 0)
            cursor->sheet->width = MIN(column_of(last + 1), TRUSTED_WIDTH);
        cursor->in_cells = strcmp(name, "sheetData") == 0;
    } else if (strcmp(name, "c") == 0) {
        part->length = 0;
        return start_cell(cursor, attributes, part->error);
    } else if (strcmp(name, "v") == 0) {
        part->keeping = true;
    } else if (strcmp(name, "row") == 0) {
        return start_row(cursor, attributes, part->error);
    } else {
        cursor->formula |= strcmp(name, "f") == 0;
        workbook_follow_text(part, name, &cursor->phonetic);
    }
    return true;
}

// To a tenth of a millisecond, which is what the 15 digits of a serial number hold.
static void put_serial(const struct cursor *cursor, double serial)
{
    double seconds = round(serial * DAY_S * 1e4) / 1e4;
    double epoch = cursor->workbook->from_1904 ? SERIAL_1970_FROM_1904 : SERIAL_1970;
    if (cursor->style == MOMENT_CLOCK && serial < 0)
        sheet_put_number(cursor->sheet, cursor->column - 1, seconds);
    else if (cursor->style == MOMENT_CLOCK && serial < EARLIEST_DATE)
        sheet_put_moment(cursor->sheet, cursor->column - 1, seconds, MOMENT_CLOCK);
    else
        sheet_put_moment(cursor->sheet, cursor->column - 1, seconds - epoch * DAY_S,
                         MOMENT_DATE | cursor->style);
}

static bool put_shared(const struct cursor *cursor, size_t index, struct error *error)
{
    const struct workbook *workbook = cursor->workbook;
    const size_t *ends = workbook->string_ends.bytes;
    const char *strings = workbook->strings.bytes;
    if (index >= workbook->string_ends.size / sizeof *ends)
        return workbook_damaged("a cell's string is missing", error);
    sheet_put_text(cursor->sheet, cursor->column - 1,
                   span_between(strings + (index ? ends[index - 1] : 0), strings + ends[index]));
    return true;
}

static bool end_cell(struct cursor *cursor, struct part *part)
{
    static const char uncalculated[] = "=uncalculated formula";
    struct sheet *sheet = cursor->sheet;
    struct span text = span_trim((struct span){part->text, part->length});
    double number = NAN;
    part->text[part->length] = '\0';
    // Libraries that write formulas store nothing for their values, or 0.
    bool stale = cursor->formula && cursor->type == CELL_NUMBER &&
                 (!text.length || (cursor->workbook->uncalculated && !strcmp(part->text, "0")));
    if (!text.length && !stale)
        return true;
    if (cursor->column - 1 >= TABLE_COLUMN_LIMIT)
        return sheet_is_preview(sheet) ||
               error_set(part->error, ERROR_LIMIT, "it has over %d columns", TABLE_COLUMN_LIMIT);
    // Rows end only once a later one has a value, so that empty ones at the end are left out.
    if (!cursor->first_filled_row)
        cursor->first_filled_row = cursor->row;
    while (!sheet_is_preview(sheet) && sheet->rows + 1 < cursor->row)
        if (!sheet_end_row(sheet, part->error))
            return false;
    if (stale)
        sheet_put_text(sheet, cursor->column - 1,
                       (struct span){uncalculated, sizeof uncalculated - 1});
    else if (cursor->type == CELL_SHARED)
        return put_shared(cursor, workbook_index(part->text), part->error);
    else if (cursor->type == CELL_TEXT || !number_parse(text.text, text.length, '.', &number))
        sheet_put_text(sheet, cursor->column - 1, workbook_text(part));
    else if (cursor->style)
        put_serial(cursor, number);
    else
        sheet_put_plain(sheet, cursor->column - 1, text);
    return true;
}

static bool end_element(struct part *part, const char *name)
{
    struct cursor *cursor = part->context;
    if (!cursor->in_cells || strcmp(name, "v") == 0)
        return true;
    if (strcmp(name, "c") == 0) {
        bool ended = end_cell(cursor, part);
        part->length = 0;
        cursor->formula = false;
        return ended;
    }
    cursor->in_cells = strcmp(name, "sheetData") != 0;
    part->enough = sheet_is_preview(cursor->sheet) && cursor->first_filled_row &&
                   cursor->row >= cursor->first_filled_row + SHEET_PREVIEW_ROWS;
    return true;
}

static bool worksheet_write(struct binary_file *binary, size_t index, struct sheet *sheet,
                            struct error *error)
{
    struct workbook *workbook = binary->state;
    struct cursor cursor = {workbook, sheet};
    return package_read(&workbook->package, workbook->paths[index],
                        &(struct part){start_element, end_element, &cursor, error}) &&
           sheet_end_row(sheet, error);
}

const struct binary_format workbook_format = {
    "a workbook",  "sheet",         false,         sizeof(struct workbook),
    workbook_open, worksheet_write, workbook_close};
