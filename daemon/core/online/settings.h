// A session's settings as read from their map. sink.h exports the table, `session_settings`.
#pragma once

#include "daemon/core/fit/settings.h"
#include "daemon/core/learn/settings.h"
#include "daemon/core/model/shape.h"
#include "daemon/core/monitor/settings.h"
#include "proto/rpc/result.h"

enum { LEAST_HISTORY = 2048 };

enum preset { PRESET_DEFAULT, PRESET_TEXTBOOK };

struct validation_settings {
    size_t window, horizon;
};

// The values are borrowed from the map.
struct settings {
    const msgpack_object *inputs, *outputs, *units, *lags, *from;
    enum preset preset;
    char counter[CHANNEL_NAME_SIZE], time[CHANNEL_NAME_SIZE];
    size_t reorder;
    double wrap, period;
    size_t decimate, ahead, history, seed;
    struct model_settings model;
    struct learner_settings learner;
    struct validation_settings validation;
    struct alarm_settings alarms;
    struct fit_settings fit;
};

bool settings_read(struct settings *settings, const msgpack_object *map, struct error *error);
// Applies a map that may hold only live settings. On failure they are partly changed.
bool settings_change(struct settings *settings, const msgpack_object *map, struct error *error);
// How many rows the history holds, which may be more than the `history` setting.
size_t settings_kept_rows(const struct settings *settings);
