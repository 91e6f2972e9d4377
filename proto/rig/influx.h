// The influx format: InfluxDB's line protocol, with the fields of one timestamp joined.
//
// The functions are for InfluxDB's write requests. Unlike a stream, each has a precision of its
// own, is answered, and may be sent again.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/base/error.h"

struct decoder;

extern const struct rig_parser influx_parser;

struct influx_tally {
    size_t lines;          // that are not comments
    size_t used;           // that have a field of the session's
    size_t stale;          // that are no later than a sample already handed over
    int64_t latest;        // time of a line, in ns, or INT64_MIN
    uint64_t first_digest; // of the first used line that has a time, or 0
};

// Starts a request whose timestamps count `unit_ns`. From the first on, a line that repeats what
// was handed over lately is dropped with no complaint.
bool influx_begin_write(struct decoder *decoder, int64_t unit_ns, struct error *error);
// Of the latest request.
struct influx_tally influx_tally(const struct decoder *decoder);

// What the rig is to call the session's last output.
const char *influx_last_field(const struct decoder *decoder);

// The memory that holds waiting samples, and those that are remembered.
size_t influx_bytes(const struct decoder *decoder);

// Ends the wait of the samples that are whole.
void influx_release_whole(struct decoder *decoder);
// Whether a whole sample of this time or before is still waiting.
bool influx_holds_whole(const struct decoder *decoder, int64_t time_ns);
