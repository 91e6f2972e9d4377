#include "clients/cli/input/formats/sheet.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "clients/cli/base/scratch.h"
#include "clients/cli/input/formats/gzip.h"
#include "proto/base/number.h"
#include "proto/table/names.h"

static const double year_1_s = -62135596800, year_10000_s = 253402300800;
static const int64_t day_us = 86400000000;

static void move_to(struct sheet *sheet, size_t column)
{
    for (; sheet->column < column; sheet->column++, sheet->written++)
        putc_unlocked(',', sheet->text);
}

void sheet_put_plain(struct sheet *sheet, size_t column, struct span spelling)
{
    sheet->filled = true;
    if (sheet_is_preview(sheet))
        return;
    move_to(sheet, column);
    sheet->width = MAX(sheet->width, column + 1);
    sheet->written += fwrite_unlocked(spelling.text, 1, spelling.length, sheet->text);
}

bool sheet_name_matches(const char *typed, struct span name)
{
    return name_find(typed, &name, 1, (size_t[2]){0}) > 0;
}

bool sheet_has_columns(const struct sheet *sheet)
{
    for (size_t i = 0; i < MIN(sheet->options->count, SHEET_PREVIEW_NAMES); i++)
        if (!sheet->seen[i] && !name_position(sheet->options->names[i]))
            return false;
    return true;
}

// The sheet's decimal mark is a point, so a number that was stored as text must have one too.
static void settle_comma(struct sheet *sheet, char *text)
{
    static const char digits[] = "0123456789";
    char *whole = text + (*text == '-'), *mark = whole + strspn(whole, digits);
    size_t places = *mark == ',' ? strspn(mark + 1, digits) : 0;
    if (mark == whole || !places || mark[1 + places] ||
        sheet->options->decimal == TABLE_DECIMAL_POINT)
        return;
    if (places != 3 || mark - whole > 3 || *whole == '0' || sheet->options->decimal)
        sheet->decimal_comma = true;
    else if (!*sheet->ambiguous)
        memcpy(sheet->ambiguous, text, strlen(text) + 1);
    *mark = '.';
}

void sheet_put_text(struct sheet *sheet, size_t column, struct span text)
{
    text = span_trim((struct span){text.text, MIN(text.length, SHEET_TEXT_LIMIT)});
    if (!text.length)
        return;
    if (sheet_is_preview(sheet))
        for (size_t i = 0; i < MIN(sheet->options->count, SHEET_PREVIEW_NAMES); i++)
            sheet->seen[i] |= sheet_name_matches(sheet->options->names[i], text);
    char quoted[2 * SHEET_TEXT_LIMIT + 3] = "\"", *end = quoted + 1;
    for (size_t i = 0; i < text.length; i++) {
        *end++ = (char)((unsigned char)text.text[i] < ' ' ? ' ' : text.text[i]);
        if (text.text[i] == '"')
            *end++ = '"';
    }
    settle_comma(sheet, quoted + 1);
    *end++ = '"';
    sheet_put_plain(sheet, column, span_between(quoted, end));
}

void sheet_put_number(struct sheet *sheet, size_t column, double number)
{
    char text[NUMBER_TEXT_SIZE];
    char *end = isfinite(number) ? number_format(text, number) : stpcpy(text, "NaN");
    sheet_put_plain(sheet, column, span_between(text, end));
}

static char *put_digits(char *at, int64_t number, int count, char after)
{
    for (int i = count - 1; i >= 0; i--, number /= 10)
        at[i] = (char)('0' + number % 10);
    at[count] = after;
    return at + count + 1;
}

void sheet_put_moment(struct sheet *sheet, size_t column, double unix_s, enum moment_parts parts)
{
    if (!(unix_s >= year_1_s && unix_s < year_10000_s)) {
        sheet_put_number(sheet, column, NAN);
        return;
    }
    double whole_s = floor(unix_s);
    int64_t us = (int64_t)whole_s * 1000000 + llround((unix_s - whole_s) * 1e6);
    int64_t clock_us = (us % day_us + day_us) % day_us, day = (us - clock_us) / day_us;
    if (day != sheet->day || !*sheet->date) {
        sheet->day = day;
        strftime(sheet->date, sizeof sheet->date, "%4Y-%m-%d ",
                 gmtime_r(&(time_t){day * 86400}, &(struct tm){0}));
    }
    char text[48], *end = parts & MOMENT_DATE ? stpcpy(text, sheet->date) : text;
    if (parts & MOMENT_CLOCK || clock_us) {
        int64_t hours = (parts & MOMENT_DATE ? clock_us : us) / 3600000000;
        end = hours < 100 ? put_digits(end, hours, 2, ':') : end + sprintf(end, "%d:", (int)hours);
        end = put_digits(end, clock_us / 60000000 % 60, 2, ':');
        end = put_digits(end, clock_us / 1000000 % 60, 2, '.');
        if (clock_us % 1000000)
            end = put_digits(end, clock_us % 1000000, 6, ' ');
    }
    sheet_put_plain(sheet, column, span_between(text, end - 1));
}

bool sheet_end_row(struct sheet *sheet, struct error *error)
{
    sheet->rows++;
    if (sheet_is_preview(sheet))
        return true;
    move_to(sheet, MAX(sheet->width, 1) - 1);
    sheet->column = 0;
    putc_unlocked('\n', sheet->text);
    return (!ferror_unlocked(sheet->text) || scratch_fail(error)) && scratch_may_go_on(error) &&
           check_expansion(sheet->file_size, ++sheet->written, error);
}

bool sheet_finish(const struct sheet *sheet, struct error *error)
{
    return !*sheet->ambiguous || sheet->decimal_comma ||
           error_set(error, ERROR_INVALID,
                     "the text \"%s\" may have a decimal mark or a thousands mark; set --decimal "
                     "to comma or point",
                     sheet->ambiguous);
}
