#include "clients/cli/point.h"

#include <math.h>
#include <string.h>

#include "clients/cli/print.h"
#include "proto/number.h"
#include "proto/result.h"
#include "proto/suggest.h"
#include "proto/table/names.h"

static bool find_channel(const char *typed, const char *const *channels, size_t count,
                         size_t *channel, struct error *error)
{
    struct span names[2 * CHANNEL_LIMIT];
    struct suggestion suggestion = {typed, strlen(typed)};
    size_t found[2], listed = 0;
    for (; listed < count && listed < sizeof names / sizeof *names; listed++) {
        names[listed] = (struct span){channels[listed], strlen(channels[listed])};
        suggest_offer(&suggestion, channels[listed]);
    }
    if (name_find(typed, names, listed, found) != 1)
        return usage_error(error, "\"%s\" names no channel that fits here; %s", typed,
                           suggest_advice(&suggestion));
    *channel = found[0];
    return true;
}

bool point_from_arguments(const struct arguments *arguments, const char *option,
                          const char *const *channels, size_t count, double *values,
                          struct error *error)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    size_t cursor = 0, channel = 0;
    for (const char *text; (text = argument_next(arguments, option, &cursor));) {
        for (const char *end = NULL; *text; text = end + (*end == ',')) {
            const char *equals = strchrnul(text, '=');
            end = strchrnul(equals, ',');
            struct span number = span_trim(span_between(equals + (*equals == '='), end));
            double value = NAN;
            if (!number_parse(number.text, number.length, '.', &value))
                return usage_error(error, "--%s needs NAME=VALUE, as in rack=4.5, not \"%.*s\"",
                                   option, (int)(end - text), text);
            if (!find_channel(phrase_format("%.*s", (int)(equals - text), text).text, channels,
                              count, &channel, error))
                return false;
            values[channel] = value;
        }
    }
    return true;
}
