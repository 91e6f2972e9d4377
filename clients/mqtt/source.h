// One topic's messages on their way into one session.
#pragma once

#include "clients/c/narx_value.h"
#include "clients/mqtt/report.h"
#include "clients/mqtt/settings.h"
#include "proto/record/decoder.h"

// Zeroed but for `settings` and `narx`, it is ready to open.
struct source {
    const struct source_settings *settings;
    struct narx *narx;
    struct narx_session *session;
    struct decoder *decoder;
    bool refused; // so it opens the session again
    uint64_t retry_ms, bad_records, lost_samples;
    struct throttle log;
};

bool source_open(struct source *source, struct error *error);
void source_take(struct source *source, const char *topic, const char *payload, size_t size);
// Sends what is ready. Call it after each round of messages, and every DECODER_TICK_MS.
void source_flush(struct source *source);
// Waits until its samples are on disk. False if some may not be.
bool source_close(struct source *source);
