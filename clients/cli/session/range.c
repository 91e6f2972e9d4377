#include "clients/cli/session/range.h"

#include <math.h>
#include <string.h>

#include "proto/base/now.h"
#include "proto/base/number.h"
#include "proto/table/datetime.h"

static const size_t ENDLESS = (size_t)1e15;

const struct command_option range_options[] = {
    {"from", "SEQ", "start at this result"},
    {"to", "SEQ", "stop before this result"},
    {"since", "TIME", "start at a date and time, Unix seconds, or -60 for a minute ago"},
    {"until", "TIME", "stop before this time"},
    {0},
};

static bool read_time(const struct arguments *arguments, const char *name, bool is_unix_time,
                      double *seconds, struct error *error)
{
    const char *text = argument_text(arguments, name);
    if (!text)
        return true;
    if (number_parse(text, strlen(text), '.', seconds) && isfinite(*seconds)) {
        *seconds += is_unix_time && *seconds < 0 ? now_unix_s() : 0;
        return true;
    }
    // A bare time of day would be taken for one in 1970.
    return (strpbrk(text, "-/") &&
            moment_read(&(struct moment_reader){0}, (struct span){text, strlen(text)}, seconds)) ||
           usage_error(error,
                       "--%s must be seconds or a time such as 2025-03-01T14:30:00+01:00, not "
                       "\"%s\"",
                       name, text);
}

bool range_read(const struct arguments *arguments, bool is_unix_time, struct range *range,
                struct error *error)
{
    *range = (struct range){0, ENDLESS, NAN, NAN};
    for (const struct command_option *option = range_options; option->name; option++)
        range->is_given = range->is_given || argument_text(arguments, option->name);
    return argument_count(arguments, "from", 0, ENDLESS, &range->from, error) &&
           argument_count(arguments, "to", 0, ENDLESS, &range->to, error) &&
           read_time(arguments, "since", is_unix_time, &range->since, error) &&
           read_time(arguments, "until", is_unix_time, &range->until, error);
}

void range_write(const struct range *range, struct writer *request)
{
    writer_integer(request, "from", (int64_t)range->from);
    writer_integer(request, "to", (int64_t)range->to);
    writer_number(request, "since", range->since);
    writer_number(request, "until", range->until);
}

bool range_next_page(const msgpack_object *reply, struct range *range)
{
    const msgpack_object *next = value_get(reply, "next");
    if (value_is_number(next))
        range->from = (size_t)value_number(next);
    return value_is_number(next);
}
