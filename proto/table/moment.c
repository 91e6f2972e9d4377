#include "proto/table/moment.h"

#include <string.h>
#include <strings.h>
#include <time.h>

#include "proto/number.h"

enum { HOUR_S = 3600, HALF_DAY_S = 12 * HOUR_S, DAY_S = 24 * HOUR_S };

static const struct {
    const char *format;
    enum table_dates order;
} formats[] = {
    {"%Y-%m-%d"},
    {"%Y/%m/%d"},
    {"%Y.%m.%d"},
    {"%d.%m.%Y"},
    {"%d.%m.%y"},
    {"%d %b %Y"},
    {"%d-%b-%Y"},
    {"%d-%b-%y"},
    {"%b %d, %Y"},
    {"%b %d %Y"},
    {"%d/%m/%Y", TABLE_DAY_FIRST},
    {"%d/%m/%y", TABLE_DAY_FIRST},
    {"%d-%m-%Y", TABLE_DAY_FIRST},
    {"%m/%d/%Y", TABLE_MONTH_FIRST},
    {"%m/%d/%y", TABLE_MONTH_FIRST},
    {"%m-%d-%Y", TABLE_MONTH_FIRST},
};

static bool ends_date(char letter)
{
    return letter == '\0' || letter == ' ' || letter == 'T' || letter == '_';
}

// Spares most text the trial of each format. The shortest date is like 1/2/24.
static bool may_be_date(const char *text)
{
    size_t first = strcspn(text, "-/. ");
    return first <= strlen("September") && text[first] && strpbrk(text + first + 1, "-/. ");
}

// Returns what follows the date, or NULL if the text starts with none.
static const char *read_date(struct moment_reader *reader, const char *text)
{
    size_t known = strlen(reader->date);
    if (known && strncmp(text, reader->date, known) == 0 && ends_date(text[known]))
        return text + known;
    for (size_t i = 0, count = may_be_date(text) ? sizeof formats / sizeof *formats : 0; i < count;
         i++) {
        if (formats[i].order && reader->dates && formats[i].order != reader->dates)
            continue;
        struct tm date = {0};
        const char *rest = strptime(text, formats[i].format, &date);
        if (!rest || !ends_date(*rest) || date.tm_year < 0)
            continue;
        reader->date_s = (double)timegm(&date);
        *(char *)mempcpy(reader->date, text, (size_t)(rest - text)) = '\0';
        return rest;
    }
    return NULL;
}

// Reads digits that follow one of `marks`, and returns how many there were.
static size_t read_part(const char **at, const char *marks, double *value)
{
    if (*marks && (!**at || !strchr(marks, **at)))
        return 0;
    const char *start = *at + (*marks != '\0');
    size_t length = strspn(start, "0123456789");
    if (!number_parse(start, length, '.', value))
        return 0;
    *at = start + length;
    return length;
}

// H:M, H:M:S.f, or a spreadsheet's M:S.f, then AM or PM.
static const char *read_clock(const char *at, double *seconds)
{
    double hour = 0, minute = 0, second = 0, fraction = 0;
    if (!read_part(&at, "", &hour) || !read_part(&at, ":", &minute) || minute >= 60)
        return NULL;
    bool has_seconds = read_part(&at, ":", &second);
    size_t places = read_part(&at, ".,:", &fraction);
    for (size_t i = 0; i < places; i++)
        fraction /= 10;
    at += strspn(at, " ");
    bool morning = strncasecmp(at, "AM", 2) == 0, afternoon = strncasecmp(at, "PM", 2) == 0;
    if (morning || afternoon) {
        hour += (afternoon ? 12 : 0) - (hour == 12 ? 12 : 0);
        at += 2;
    }
    *seconds = hour * 60 + minute;
    *seconds = (places && !has_seconds ? *seconds : *seconds * 60 + second) + fraction;
    return second <= 60 ? at : NULL;
}

bool moment_read(struct moment_reader *reader, struct span text, double *seconds)
{
    char copy[MOMENT_TEXT_SIZE];
    if (text.length >= sizeof copy || memchr(text.text, '\0', text.length))
        return false;
    *(char *)mempcpy(copy, text.text, text.length) = '\0';
    double clock_s = 0;
    const char *rest = read_clock(copy, &clock_s);
    if (rest) {
        reader->date_s += clock_s < reader->clock_s - HALF_DAY_S && !*rest ? DAY_S : 0;
    } else {
        rest = read_date(reader, copy);
        if (rest && *rest)
            rest = read_clock(rest + 1 + strspn(rest + 1, " "), &clock_s);
    }
    struct tm zone = {0};
    if (rest && *rest && strcmp(rest, "UTC") != 0 &&
        (!(rest = strptime(rest, "%z", &zone)) || *rest))
        return false;
    if (!rest)
        return false;
    reader->clock_s = clock_s;
    *seconds = reader->date_s + clock_s - (double)zone.tm_gmtoff;
    return true;
}
