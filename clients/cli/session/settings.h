// A session's settings, from --spec, then the columns and --lags, then each --set.
#pragma once

#include "clients/cli/base/arguments.h"
#include "proto/table/table.h"
#include "proto/value/value.h"

extern const struct command_option settings_options[];

struct settings_document;

// Zeroed, it is empty. Call settings_free in any case.
struct settings {
    msgpack_object map;
    // The columns of a sample, as the user named them: the stamp if any, inputs, outputs.
    const char *names[2 * CHANNEL_LIMIT + 1];
    size_t count, inputs;
    enum table_stamp stamp;

    const struct yaml *file; // from --spec
    msgpack_zone *zone;
    struct settings_document *documents;
};

bool settings_from_arguments(const struct arguments *arguments, struct settings *settings,
                             struct error *error);
void settings_free(struct settings *settings);

// Merges one KEY=YAML into the settings. A dotted key reaches into maps.
bool settings_assign(struct settings *settings, const char *assignment, struct error *error);

// The same for each of a list that ends in NULL.
bool settings_assign_all(struct settings *settings, const char *const *assignments,
                         struct error *error);
// If the daemon's refusal names a setting that came from the --spec file, adds its line. Returns
// false.
bool settings_locate(const struct settings *settings, struct error *error);

// Replaces a whole top-level setting, or with NULL removes it. The value must outlive the settings.
void settings_put(struct settings *settings, const char *key, const msgpack_object *value);

// Takes what a file tells of the columns in `names`: a name for each that was given by position,
// units that the settings do not give, and the period unless that is 0.
void settings_take_columns(struct settings *settings, const struct table_column *columns,
                           double period_s);
