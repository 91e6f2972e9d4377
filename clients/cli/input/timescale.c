#include "clients/cli/input/timescale.h"

#include <math.h>
#include <time.h>

#include "proto/table/times.h"

const char *const timescale_names[] = {"s", "ms", "us", "ns", "min", "h", "d", NULL};

struct timescale timescale_find(const struct table_column *column, const char *given, double stamp)
{
    double unit_s = given && !column->time ? times_unit_s(given) : times_column_unit_s(column);
    if (unit_s > 0)
        return (struct timescale){unit_s, true};
    const char *unit = times_unix_unit(stamp);
    return unit ? (struct timescale){times_unit_s(unit), true, unit} : (struct timescale){1};
}

double timescale_seconds(const struct timescale *scale, double stamp)
{
    // A thousand is exact, and a thousandth is not.
    return scale->unit_s < 1 ? stamp / round(1 / scale->unit_s) : stamp * scale->unit_s;
}

bool timescale_is_like_days(double stamp, double step)
{
    return step <= 1 && ((stamp > 36525 && stamp < 73051) || (stamp > 730485 && stamp < 767011));
}

struct phrase timescale_phrase(const struct timescale *scale, const struct table_column *column,
                               double stamp)
{
    double seconds = timescale_seconds(scale, stamp);
    struct phrase phrase = phrase_format("%.10g%s", seconds, scale->known ? " s" : "");
    struct tm parts;
    if ((column->time || scale->unix_unit) && fabs(seconds) < 1e12 &&
        gmtime_r(&(time_t){(time_t)seconds}, &parts))
        strftime(phrase.text, sizeof phrase.text, column->time_of_day ? "%T" : "%F %T", &parts);
    return phrase;
}
