#include "daemon/core/monitor/alarm.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const char *const fault_names[FAULT_COUNT] = {"none",        "bias", "stuck_sensor", "no_signal",
                                              "no_response", "gain", "noise",        "load",
                                              "changed",     "limit"};

struct quantity {
    char text[CHANNEL_UNIT_SIZE + 32];
};

static struct quantity quantity(double value, int digits, const char *unit)
{
    struct quantity made;
    snprintf(made.text, sizeof made.text, "%.*g%s%s", digits, value, *unit ? " " : "", unit);
    return made;
}

void alarm_describe(const struct alarm *alarm, const struct channel_names *channels,
                    char (*units)[CHANNEL_UNIT_SIZE], char text[ALARM_TEXT_SIZE])
{
    const char *name = channels->names[alarm->channel], *unit = units[alarm->channel];
    const char *witness = channels->names[alarm->witness];
    struct quantity size = quantity(fabs(alarm->size), 3, unit),
                    reading = quantity(alarm->size, 7, unit);
    bool more = alarm->size > 0;
#define SAY(...) snprintf(text, ALARM_TEXT_SIZE, __VA_ARGS__)
    if (alarm->fault == FAULT_BIAS)
        SAY("%s has a bias: it reads %s too %s", name, size.text, more ? "high" : "low");
    else if (alarm->fault == FAULT_STUCK_SENSOR)
        SAY("the sensor of %s is stuck at %s", name, reading.text);
    else if (alarm->fault == FAULT_NO_SIGNAL)
        SAY("%s has no believable values", name);
    else if (alarm->fault == FAULT_NO_RESPONSE)
        SAY("%s does not respond to %s", witness, name);
    else if (alarm->fault == FAULT_GAIN)
        SAY("the gain from %s to %s is about %.0f%% %s", name, witness, 100 * fabs(alarm->size),
            more ? "higher" : "lower");
    else if (alarm->fault == FAULT_LOAD)
        SAY("%s moves as if %s were %s %s, as under a load or a weaker or stronger actuator",
            witness, name, size.text, more ? "higher" : "lower");
    else if (alarm->fault == FAULT_LIMIT)
        SAY("%s has reached %s, %s its limit of %s", name, reading.text,
            alarm->size > alarm->usual ? "over" : "under", quantity(alarm->usual, 7, unit).text);
    else
        SAY("%s %s: its errors are %s RMS, where healthy ones were %s", name,
            alarm->fault == FAULT_NOISE ? "is noisier" : "has left its healthy model", size.text,
            quantity(alarm->usual, 3, unit).text);
#undef SAY
    size_t used = strlen(text);
    snprintf(text + used, ALARM_TEXT_SIZE - used, ", since sample %llu",
             (unsigned long long)alarm->since);
}

void alarm_archive(struct alarm *alarm, const char *key, size_t channels,
                   const struct archive *archive)
{
    if (!archive_has(archive, key, alarm->fault))
        return;
    struct archive nested = archive_enter(archive, key);
    ARCHIVE_ENUM(&nested, alarm, fault, FAULT_COUNT);
    archive_bounded(&nested, "channel", &alarm->channel, channels - 1);
    archive_bounded(&nested, "witness", &alarm->witness, channels - 1);
    ARCHIVE(&nested, alarm, since);
    ARCHIVE(&nested, alarm, raised);
    ARCHIVE(&nested, alarm, size);
    ARCHIVE(&nested, alarm, announced_size);
    ARCHIVE(&nested, alarm, usual);
    archive_leave(&nested);
}
