#include "proto/table/times.h"

#include <math.h>
#include <strings.h>
#include <sys/param.h>

#include "proto/table/column.h"
#include "proto/table/names.h"

// From 2001 to 2049.
static const double FIRST_UNIX_S = 1e9, LAST_UNIX_S = 2.5e9;

double times_unit_s(const char *unit)
{
    static const struct {
        double seconds;
        const char *words[8];
    } units[] = {
        {1, {"s", "sec", "secs", "second", "seconds"}},
        {1e-3, {"ms", "msec", "millis", "millisecond", "milliseconds"}},
        {1e-6, {"us", "µs", "μs", "usec", "micros", "microsecond", "microseconds"}},
        {1e-9, {"ns", "nsec", "nanos", "nanosecond", "nanoseconds"}},
        {60, {"min", "mins", "minute", "minutes"}},
        {HOUR_S, {"h", "hr", "hrs", "hour", "hours"}},
        {DAY_S, {"d", "day", "days"}},
    };
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        for (const char *const *word = units[i].words; *word; word++)
            if (strcasecmp(unit, *word) == 0)
                return units[i].seconds;
    return 0;
}

const char *times_unix_unit(double stamp)
{
    static const char *const units[] = {"s", "ms", "us", "ns", NULL};
    const char *const *unit = units;
    while (*unit && !(stamp * times_unit_s(*unit) >= FIRST_UNIX_S &&
                      stamp * times_unit_s(*unit) < LAST_UNIX_S))
        unit++;
    return *unit;
}

// As in "time_ms", "Time in s" and "millis". `stem` gets what stands before the unit.
static double trailing_unit_s(struct span name, struct span *stem)
{
    const char *word = span_end(name);
    while (word > name.text && !strchr("_ /,", word[-1]))
        word--;
    char unit[CHANNEL_UNIT_SIZE];
    name_clean(span_between(word, span_end(name)), unit, sizeof unit);
    // Alone, a letter is a channel's name, and "hour" is part of a date.
    double unit_s = times_unit_s(unit);
    unit_s = word > name.text || (strlen(unit) > 1 && unit_s <= 1) ? unit_s : 0;
    *stem = unit_s > 0 ? span_between(name.text, word) : name;
    return unit_s;
}

double times_column_unit_s(const struct table_column *column)
{
    struct span stem;
    if (column->time)
        return 1;
    return *column->unit ? times_unit_s(column->unit)
                         : trailing_unit_s(span_of(column->name), &stem);
}

bool times_is_name(struct span name)
{
    static const char *const words[] = {
        "time",        "timein",   "timestamp", "datetime",     "date",   "elapsed",
        "elapsedtime", "testtime", "reltime",   "relativetime", "epoch",  "unixtime",
        "ts",          "zeit",     "temps",     "tiempo",       "xvalue", NULL};
    struct span stem;
    bool has_unit = trailing_unit_s(name, &stem) > 0;
    // A capital T is a temperature.
    return name_is_among(stem, words) || (has_unit && stem.length == 0) ||
           (name_is_among(stem, (const char *[]){"t", NULL}) && *name.text == 't');
}

static bool is_date_name(const char *name)
{
    return strcasestr(name, "date") ||
           name_is_among(span_of(name), (const char *[]){"datum", "day", "month", "fecha", NULL});
}

// Whether 09.01.00 is a time of day. Read as dates, such times would leap by months or years.
static bool is_dotted_clock(const struct preview *preview, const struct table_layout *layout,
                            size_t position)
{
    struct column_stats clock =
        column_stats(preview, layout, position, &(struct moment_reader){.dotted_clock = true});
    struct column_stats date = column_stats(preview, layout, position, &(struct moment_reader){0});
    if (clock.read < date.read || date.dated < date.read)
        return clock.read >= date.read;
    struct table_column column = column_heading(preview, layout, position);
    if (is_date_name(column.name))
        return false;
    struct span last = clock.first.text;
    size_t days = 0, others = 0;
    for (size_t i = layout->grid.first; i < layout->grid.body_end; i++) {
        struct span cell;
        if (!column_cell(preview, layout, i, position, &cell) || span_equals(cell, last))
            continue;
        bool same_day = cell.length > 2 && last.length > 2 && memcmp(cell.text, last.text, 2) == 0;
        others += same_day;
        days += !same_day;
        last = cell;
    }
    return others > days || (days == 0 && times_is_name(span_of(column.name)));
}

// How surely a column is the time. Of two that are rated alike, a name or a unit of time decides.
enum rating {
    NO_TIME = 0,
    STILL = 2,
    EVEN = 4,
    DATES_ALONE = 5,
    UNIX = 7,
    NUMBERS = 8,
    CLOCK = 10
};

static int rate_trend(const struct table_layout *layout, struct column_stats stats,
                      enum rating moving)
{
    if (stats.rises + stats.falls == 0)
        return STILL;
    enum table_direction direction = column_direction(stats);
    bool fits = direction && (!layout->direction || direction == layout->direction);
    return layout->long_form || fits ? (int)moving : NO_TIME;
}

// Of numbers whose heading says nothing. Steps of 1 count the rows, and a meter may rise unevenly.
static int rate_unnamed(const struct table_layout *layout, const struct table_column *column,
                        struct column_stats stats)
{
    bool even = column_is_even(stats), falls = column_direction(stats) == TABLE_NEWEST_FIRST;
    if (name_is_counter(column->name) || layout->long_form)
        return NO_TIME;
    if (times_unix_unit(stats.low) && (even || falls))
        return rate_trend(layout, stats, UNIX);
    bool counts = stats.high - stats.low + 1 == (double)stats.read;
    return even && !counts && (!falls || layout->direction) ? rate_trend(layout, stats, EVEN)
                                                            : NO_TIME;
}

static int rate_time(const struct preview *preview, const struct table_layout *layout,
                     size_t position)
{
    enum cell_kind kind = layout->grid.kinds[position - 1];
    if (kind != CELL_TIME && kind != CELL_NUMBER)
        return NO_TIME;
    struct table_column column = column_heading(preview, layout, position);
    bool named = times_is_name(span_of(column.name));
    if (kind == CELL_TIME) {
        struct moment_reader reader = {.dotted_clock = is_dotted_clock(preview, layout, position)};
        struct column_stats stats = column_stats(preview, layout, position, &reader);
        int rating = rate_trend(layout, stats, stats.clocked ? CLOCK : DATES_ALONE);
        return rating ? rating + named : NO_TIME;
    }
    double unit_s = times_column_unit_s(&column);
    // A lone t, or a first column such as "Dwell time", may be a channel instead.
    bool sure = named && strcmp(column.name, "t") != 0;
    bool hinted = named || (position == 1 && (unit_s > 0 || strcasestr(column.name, "time")));
    if ((*column.unit && unit_s == 0) || (!sure && column_is_wanted(preview, layout, position)))
        return NO_TIME;
    struct column_stats stats = column_stats(preview, layout, position, NULL);
    if (!hinted)
        return rate_unnamed(layout, &column, stats);
    int rating = rate_trend(layout, stats, NUMBERS);
    return rating > (sure ? NO_TIME : STILL) ? rating + (unit_s > 0) : NO_TIME;
}

size_t times_find(const struct preview *preview, const struct table_layout *layout)
{
    size_t best = 0;
    int best_rating = 0;
    for (size_t position = 0; (position = column_next_position(layout, position));) {
        int rating = rate_time(preview, layout, position);
        best = rating > best_rating ? position : best;
        best_rating = rating > best_rating ? rating : best_rating;
    }
    return best;
}

enum time_content { HOLDS_NONE, HOLDS_BOTH, HOLDS_DATE, HOLDS_CLOCK };

// A reading of 46094 could be anything, so the heading must say that it is a date.
static bool holds_numbered_dates(const struct preview *preview, const struct table_layout *layout,
                                 size_t position)
{
    struct table_column column = column_heading(preview, layout, position);
    return layout->grid.kinds[position - 1] == CELL_NUMBER && is_date_name(column.name) &&
           datetime_set_date(&(struct moment_reader){0},
                             column_stats(preview, layout, position, NULL).first.text);
}

static bool holds_day_fractions(const struct preview *preview, const struct table_layout *layout,
                                size_t position)
{
    struct table_column column = column_heading(preview, layout, position);
    if (position == 1 || !times_is_name(span_of(column.name)) || times_column_unit_s(&column) > 0)
        return false;
    struct column_stats stats = column_stats(preview, layout, position, NULL);
    return stats.low >= 0 && stats.high < 1 && holds_numbered_dates(preview, layout, position - 1);
}

static enum time_content content_of(const struct preview *preview,
                                    const struct table_layout *layout, size_t position)
{
    enum cell_kind kind = layout->grid.kinds[position - 1];
    if (holds_numbered_dates(preview, layout, position))
        return HOLDS_DATE;
    if (kind == CELL_NUMBER && holds_day_fractions(preview, layout, position))
        return HOLDS_CLOCK;
    struct moment_reader reader = {.dotted_clock = is_dotted_clock(preview, layout, position)};
    struct column_stats stats = column_stats(preview, layout, position, &reader);
    if (kind != CELL_TIME && 2 * stats.read <= layout->grid.rows)
        return HOLDS_NONE;
    return 2 * stats.dated < stats.read ? HOLDS_CLOCK : stats.clocked ? HOLDS_BOTH : HOLDS_DATE;
}

// The column next to this one that holds the other half of its time, or 0.
static size_t find_other_half(const struct preview *preview, const struct table_layout *layout,
                              size_t position, enum time_content own)
{
    size_t after = position + 1, before = position - 1;
    const size_t sides[] = {own == HOLDS_DATE ? after : before, own == HOLDS_DATE ? before : after};
    for (size_t i = 0; i < 2 && own != HOLDS_BOTH && !layout->pairs; i++)
        if (sides[i] &&
            content_of(preview, layout, sides[i]) == (own == HOLDS_DATE ? HOLDS_CLOCK : HOLDS_DATE))
            return sides[i];
    return 0;
}

bool times_is_numbered_half(const struct preview *preview, const struct table_layout *layout,
                            size_t position)
{
    if (!position || layout->grid.kinds[position - 1] != CELL_NUMBER)
        return false;
    enum time_content own = content_of(preview, layout, position);
    return own != HOLDS_NONE && find_other_half(preview, layout, position, own);
}

// The column's own heading comes before the others', and before a line such as "Time zone: UTC+2".
static double find_zone_s(const struct preview *preview, const struct table_layout *layout,
                          const struct table_column *column)
{
    double zone_s = 0;
    if (datetime_find_zone(span_of(column->name), &zone_s) ||
        datetime_find_zone(span_of(column->unit), &zone_s))
        return zone_s;
    for (size_t i = layout->grid.first; i-- > 0;)
        if (datetime_find_zone(preview->lines[i].text, &zone_s))
            break;
    return zone_s;
}

// Returns a date that leaves the order open, or a line numbered 0.
static struct line choose_order(const struct preview *preview, const struct table_layout *layout,
                                size_t position, enum table_dates *order)
{
    struct column_stats day =
        column_stats(preview, layout, position, &(struct moment_reader){TABLE_DAY_FIRST});
    struct column_stats month =
        column_stats(preview, layout, position, &(struct moment_reader){TABLE_MONTH_FIRST});
    *order = month.read > day.read ? TABLE_MONTH_FIRST : TABLE_DAY_FIRST;
    struct span text = day.first.text;
    size_t lead = 0;
    while (lead < text.length && is_digit(text.text[lead]))
        lead++;
    bool either = day.read == month.read && day.dated && lead <= 2 && lead + 1 < text.length &&
                  (text.text[lead] == '/' || text.text[lead] == '-') &&
                  is_digit(text.text[lead + 1]);
    return either ? day.first : (struct line){0};
}

static bool is_minutes_heading(const char *text)
{
    return strcasestr(text, "mm:ss") && !strcasestr(text, "h:mm");
}

bool times_choose(const struct preview *preview, struct table_layout *layout, size_t index,
                  struct error *error)
{
    struct table_column *column = &layout->columns[index];
    struct column_format *format = &layout->formats[index];
    size_t position = layout_place(layout, index);
    enum time_content own = content_of(preview, layout, position);
    size_t other = find_other_half(preview, layout, position, own);
    size_t dates = own == HOLDS_CLOCK ? other : position;
    enum table_dates order = preview->options->dates;
    struct line unsure =
        dates && !order ? choose_order(preview, layout, dates, &order) : (struct line){0};
    // A running rig cannot show its order of dates, and its times of day will do alone.
    if (unsure.number && own == HOLDS_CLOCK && !preview->is_file)
        dates = other = unsure.number = 0;
    if (other) {
        format->date_position = dates;
        column->position = position = own == HOLDS_CLOCK ? position : other;
    }
    column->time_of_day = dates == 0;
    column->unsure = unsure.number;
    format->datetimes = (struct moment_reader){
        order, is_dotted_clock(preview, layout, position), find_zone_s(preview, layout, column),
        is_minutes_heading(column->name) || is_minutes_heading(column->unit),
        layout->grid.kinds[position - 1] == CELL_NUMBER};
    return !column->unsure || format->optional ||
           layout_refuse_cell(
               unsure, format->label, "may start with the day or with the month; set ",
               preview->options->option_prefix, "dates to day-first or month-first", error);
}

// Whether a column changes from each row to the next of the same time, and then starts again.
static bool cycles(const struct preview *preview, const struct table_layout *layout,
                   size_t position)
{
    struct span first = {0}, last = {0}, last_time = {0}, cell, time;
    size_t changes = 0, returns = 0, others = 0;
    for (size_t i = layout->grid.first; i < layout->grid.body_end; i++) {
        if (!column_cell(preview, layout, i, layout_time(layout)->position, &time) ||
            !column_cell(preview, layout, i, position, &cell))
            continue;
        if (!first.text)
            first = cell;
        else if (span_equals(time, last_time))
            ++*(span_equals(cell, last) || span_equals(cell, first) ? &others : &changes);
        else
            ++*(span_equals(cell, first) ? &returns : &others);
        last = cell;
        last_time = time;
    }
    return MIN(changes, returns) > ONE_WAY_MAJORITY * others + 1;
}

bool times_check_single_series(const struct preview *preview, const struct table_layout *layout,
                               struct error *error)
{
    size_t reach = layout_time(layout)->position ? MIN(layout->grid.width, TIME_SEARCH_COLUMNS) : 0;
    for (size_t position = 1; position <= reach; position++)
        if (layout->grid.kinds[position - 1] == CELL_TEXT && cycles(preview, layout, position))
            return error_set(
                error, ERROR_INVALID,
                "rows of several series take turns, as column %zu (\"%s\") shows; keep "
                "those of one, or save it with a time, a tag and a value in each row",
                position, column_heading(preview, layout, position).name);
    return true;
}
