// SPEC: a session's settings, from --spec, then the columns and --lags, then each --set.
#pragma once

#include "clients/cli/base/arguments.h"
#include "proto/table/table.h"
#include "proto/value/value.h"

extern const struct command_option spec_options[];

struct spec_document;

// Zeroed, it is empty. Call spec_free in any case.
struct spec {
    msgpack_object settings; // a map
    // The columns of a sample, as the user named them: the stamp if any, inputs, outputs.
    const char *names[2 * CHANNEL_LIMIT + 1];
    size_t count, inputs;
    enum table_stamp stamp;

    const struct yaml *file; // from --spec
    msgpack_zone *zone;
    struct spec_document *documents;
};

bool spec_from_arguments(const struct arguments *arguments, struct spec *spec, struct error *error);
void spec_free(struct spec *spec);

// Merges one KEY=YAML into the settings. A dotted key reaches into maps.
bool spec_assign(struct spec *spec, const char *assignment, struct error *error);

// If the daemon's refusal names a setting that came from the --spec file, adds its line. Returns
// false.
bool spec_locate(const struct spec *spec, struct error *error);

// Replaces a whole top-level setting, or with NULL removes it. The value must outlive the spec.
void spec_put(struct spec *spec, const char *key, const msgpack_object *value);

// Takes what a file tells of the columns in `names`: a name for each that was given by position,
// units that the settings do not give, and the period unless that is 0.
void spec_take_columns(struct spec *spec, const struct table_column *columns, double period_s);
