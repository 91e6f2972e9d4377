#include "clients/cli/session/channel_values.h"

#include <math.h>
#include <string.h>

#include "proto/base/number.h"
#include "proto/base/suggest.h"
#include "proto/rpc/result.h"
#include "proto/table/names.h"

bool channel_find(const char *typed, const char *const *channels, size_t count, size_t *channel,
                  struct error *error)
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

bool channel_values_next(const struct arguments *arguments, const char *option,
                         struct channel_value *entry)
{
    while (!entry->rest || !*entry->rest)
        if (!(entry->rest = argument_next(arguments, option, &entry->cursor)))
            return false;
    const char *text = entry->rest, *equals = strchrnul(text, '='), *end = strchrnul(equals, ',');
    entry->name = phrase_format("%.*s", (int)(equals - text), text);
    entry->value = span_trim(span_between(equals + (*equals == '='), end));
    entry->whole = span_between(text, end);
    entry->rest = end + (*end == ',');
    return true;
}

bool channel_values_read(const struct arguments *arguments, const char *option,
                         const char *const *channels, size_t count, double *values,
                         struct error *error)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    for (struct channel_value entry = {0}; channel_values_next(arguments, option, &entry);) {
        size_t channel = 0;
        double value = NAN;
        if (!number_parse(entry.value.text, entry.value.length, '.', &value))
            return usage_error(error, "--%s needs NAME=VALUE, as in rack=4.5, not \"%.*s\"", option,
                               (int)entry.whole.length, entry.whole.text);
        if (!channel_find(entry.name.text, channels, count, &channel, error))
            return false;
        values[channel] = value;
    }
    return true;
}

void channel_values_write(struct writer *writer, const char *key, const char *const *channels,
                          size_t count, const double *values)
{
    size_t written = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        if (!written++)
            writer_map(writer, key);
        writer_number(writer, channels[i], values[i]);
    }
    if (written)
        writer_end(writer);
}
