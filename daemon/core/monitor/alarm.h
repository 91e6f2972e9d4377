// One alarm: what was seen, where, since when and how large.
#pragma once

#include "daemon/core/base/archive.h"
#include "daemon/core/model/lags.h"

enum fault {
    FAULT_NONE,
    FAULT_BIAS,         // size: in the output's units
    FAULT_STUCK_SENSOR, // the reading
    FAULT_NO_SIGNAL,    // none
    FAULT_NO_RESPONSE,  // the gain's change, as a share of it
    FAULT_GAIN,         // the same
    FAULT_NOISE,        // the errors' root mean square
    FAULT_LOAD,         // in the input's units
    FAULT_CHANGED,      // as for noise
    FAULT_LIMIT,        // the furthest reading
    FAULT_COUNT
};

extern const char *const fault_names[FAULT_COUNT];

struct alarm {
    enum fault fault;
    size_t channel;
    size_t witness; // the channel in which it shows
    uint64_t since, raised;
    double size, announced_size;
    double usual; // the healthy size, or the limit
};

enum { ALARM_TEXT_SIZE = 2 * CHANNEL_NAME_SIZE + 256 };

void alarm_describe(const struct alarm *alarm, const struct channel_names *channels,
                    char (*units)[CHANNEL_UNIT_SIZE], char text[ALARM_TEXT_SIZE]);
void alarm_archive(struct alarm *alarm, const char *key, size_t channels,
                   const struct archive *archive);
