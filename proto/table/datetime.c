#include "proto/table/datetime.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <time.h>

#include "proto/base/number.h"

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

// Reads digits that follow `mark`, if that is not 0, and returns how many there were.
static size_t read_part(const char **at, char mark, double *value)
{
    if (mark && (**at != mark || !is_digit((*at)[1])))
        return 0;
    const char *start = *at += mark != '\0';
    for (*value = 0; is_digit(**at); ++*at)
        *value = *value * 10 + (**at - '0');
    return (size_t)(*at - start);
}

// H:M, H:M:S.f, or a spreadsheet's M:S.f, then AM or PM. The `mark` is a colon or a point.
static const char *read_clock(const char *at, char mark, double *seconds)
{
    double hour = 0, minute = 0, second = 0, fraction = 0;
    if (!read_part(&at, '\0', &hour) || !read_part(&at, mark, &minute) || minute >= 60)
        return NULL;
    bool has_seconds = read_part(&at, mark, &second);
    size_t places = *at == '.' || *at == ',' || *at == ':' ? read_part(&at, *at, &fraction) : 0;
    for (size_t i = 0; i < places; i++)
        fraction /= 10;
    while (*at == ' ')
        at++;
    char half = (char)(*at && (at[1] | ' ') == 'm' ? *at | ' ' : 0);
    if (half == 'a' || half == 'p') {
        hour += (half == 'p' ? 12 : 0) - (hour == 12 ? 12 : 0);
        at += 2;
    }
    *seconds = hour * 60 + minute;
    *seconds = (places && !has_seconds ? *seconds : *seconds * 60 + second) + fraction;
    return second <= 60 ? at : NULL;
}

// Only H.MM.SS within a day, since numbers and dates have points too.
static const char *read_dotted_clock(const char *at, double *seconds)
{
    size_t hour = strspn(at, "0123456789");
    bool shaped = hour <= 2 && at[hour] == '.' && strspn(at + hour + 1, "0123456789") == 2 &&
                  at[hour + 3] == '.' && strspn(at + hour + 4, "0123456789") == 2;
    const char *rest = shaped ? read_clock(at, '.', seconds) : NULL;
    return rest && *seconds < DAY_S ? rest : NULL;
}

// +2, +02, +0200 or +02:00. Returns `at` if there is none.
static const char *read_offset(const char *at, double *zone_s)
{
    const char *rest = at;
    double hours = 0, minutes = 0;
    size_t digits = *at == '+' || *at == '-' ? read_part(&rest, *at, &hours) : 0;
    if (digits == 4) {
        minutes = (int)hours % 100;
        hours = (hours - minutes) / 100;
    }
    read_part(&rest, ':', &minutes);
    if (digits == 0 || hours > 14 || minutes >= 60)
        return at;
    *zone_s = (*at == '-' ? -60 : 60) * (hours * 60 + minutes);
    return rest;
}

static bool names_greenwich(const char *at)
{
    return strncasecmp(at, "UTC", 3) == 0 || strncasecmp(at, "GMT", 3) == 0;
}

static const char *read_zone(const char *at, double *zone_s)
{
    static const struct {
        const char *name;
        int hours;
    } zones[] = {{"WET", 0},  {"WEST", 1}, {"BST", 1},  {"CET", 1},  {"CEST", 2}, {"MEZ", 1},
                 {"MESZ", 2}, {"EET", 2},  {"EEST", 3}, {"EST", -5}, {"EDT", -4}, {"CST", -6},
                 {"CDT", -5}, {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}};
    for (size_t i = 0; isupper((unsigned char)*at) && at[1] && i < sizeof zones / sizeof *zones;
         i++)
        if (strcmp(at, zones[i].name) == 0) {
            *zone_s = zones[i].hours * HOUR_S;
            return at + strlen(at);
        }
    if (*at == 'Z' || names_greenwich(at)) {
        *zone_s = 0;
        at += *at == 'Z' ? 1 : strlen("UTC");
        at += *at == ' ';
    }
    return read_offset(at, zone_s);
}

static bool terminate(struct span text, char copy[DATETIME_TEXT_SIZE])
{
    if (text.length >= DATETIME_TEXT_SIZE || memchr(text.text, '\0', text.length))
        return false;
    *(char *)mempcpy(copy, text.text, text.length) = '\0';
    return true;
}

static const char *read_clock_after_date(const char *at, double *seconds)
{
    for (at++; *at == ' ';)
        at++;
    const char *rest = read_clock(at, ':', seconds);
    return rest ? rest : read_clock(at, '.', seconds);
}

// Gives 20240131T130509, and C's "Wed Jan 31 13:05:09 2024", as 2024-01-31 13:05:09.
static void respell(char text[DATETIME_TEXT_SIZE])
{
    struct tm parts = {0};
    const char *rest = NULL;
    if (isupper((unsigned char)*text))
        rest = strptime(text, "%a %b %d %T %Y", &parts);
    else if (strspn(text, "0123456789") == strlen("20240131"))
        rest = strptime(text, "%Y%m%dT%H%M%S", &parts);
    char usual[DATETIME_TEXT_SIZE];
    size_t length = rest ? strftime(usual, sizeof usual, "%F %T", &parts) : 0;
    if (length && length + strlen(rest) < sizeof usual) {
        memcpy(usual + length, rest, strlen(rest) + 1);
        memcpy(text, usual, length + strlen(rest) + 1);
    }
}

static bool read_day_fraction(const struct moment_reader *reader, struct span text, double *seconds)
{
    double share = 0;
    char mark = memchr(text.text, ',', text.length) ? ',' : '.';
    if (!number_parse(text.text, text.length, mark, &share))
        return false;
    *seconds = reader->date_s + round(share * DAY_S * 1000) / 1000 - reader->zone_s;
    return true;
}

bool moment_read(struct moment_reader *reader, struct span text, double *seconds)
{
    char copy[DATETIME_TEXT_SIZE];
    if (reader->day_fractions)
        return read_day_fraction(reader, text, seconds);
    if (!terminate(text, copy))
        return false;
    respell(copy);
    double clock_s = 0, zone_s = reader->zone_s;
    const char *rest = read_clock(copy, ':', &clock_s);
    const char *after_date = rest || reader->dotted_clock ? NULL : read_date(reader, copy);
    if (after_date)
        rest = *after_date ? read_clock_after_date(after_date, &clock_s) : after_date;
    else if (!rest)
        rest = read_dotted_clock(copy, &clock_s);
    if (!rest || (*rest && *read_zone(rest, &zone_s)))
        return false;
    // What was read as hours and minutes.
    if (reader->minutes_first && !after_date && strchr(copy, ':') == strrchr(copy, ':') &&
        !strpbrk(copy, ".,"))
        clock_s /= 60;
    reader->dated = after_date;
    if (!reader->dated && clock_s < reader->clock_s - HALF_DAY_S)
        reader->date_s += DAY_S;
    reader->clock_s = clock_s;
    *seconds = reader->date_s + clock_s - zone_s;
    return true;
}

static bool read_numbered_date(struct moment_reader *reader, const char *text)
{
    enum { DAY_OF_1970 = 25569, DAY_OF_2100 = 73051 }; // as spreadsheets count
    const char *rest = text;
    double day = 0, fraction = 0;
    size_t digits = read_part(&rest, '\0', &day);
    if (*rest == '.' || *rest == ',')
        read_part(&rest, *rest, &fraction);
    struct tm date = {0};
    if (*rest || fraction > 0)
        return false;
    if (day >= DAY_OF_1970 && day < DAY_OF_2100)
        reader->date_s = (day - DAY_OF_1970) * DAY_S;
    else if (digits == strlen("20240131") && strptime(text, "%Y%m%d", &date))
        reader->date_s = (double)timegm(&date);
    else
        return false;
    *reader->date = '\0';
    return true;
}

bool datetime_set_date(struct moment_reader *reader, struct span text)
{
    char copy[DATETIME_TEXT_SIZE];
    bool set = text.length && terminate(text, copy) &&
               (read_date(reader, copy) || read_numbered_date(reader, copy));
    reader->clock_s = set ? 0 : reader->clock_s;
    return set;
}

bool datetime_find_zone(struct span text, double *zone_s)
{
    for (const char *at = text.text, *end = span_end(text); end - at >= 3; at++) {
        char copy[DATETIME_TEXT_SIZE];
        if (!names_greenwich(at) || (at > text.text && isalpha((unsigned char)at[-1])))
            continue;
        struct span before = span_trim(span_between(text.text, at));
        if ((before.length == 0 || !is_digit(span_end(before)[-1])) &&
            terminate((struct span){at, MIN((size_t)(end - at), sizeof copy - 1)}, copy) &&
            !isalpha((unsigned char)copy[3]))
            return read_zone(copy, zone_s);
    }
    return false;
}
