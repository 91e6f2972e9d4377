// Saving a model in one of the formats that the daemon makes.
#pragma once

#include "clients/cli/session/connection.h"

enum model_format {
    MODEL_UNNAMED,
    MODEL_JSON,
    MODEL_C,
    MODEL_FMU,
    MODEL_MAT,
    MODEL_M,
    MODEL_STATE_SPACE
};

// In that order, with "session" for the first, and ending in NULL.
extern const char *const model_format_names[];

// The format that a path's ending names.
enum model_format model_file_format(const char *path);

// Sends the `model` request that connection_begin began, and writes its answer to the file.
bool model_file_fetch(struct connection *connection, const char *path, enum model_format format,
                      struct error *error);
// For a model that no session holds yet: `settings` has it as `from`. JSON is the default format.
bool model_file_save_fitted(struct connection *connection, const msgpack_object *settings,
                            const char *path, struct error *error);
