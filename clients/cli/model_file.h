// Saving a model document, as JSON or as C.
#pragma once

#include "clients/cli/arguments.h"
#include "proto/value.h"

enum model_format { MODEL_UNNAMED, MODEL_JSON, MODEL_C };

// The format that a path's ending names.
enum model_format model_file_format(const char *path);
// The names in a C file start with the file's own, or with "model" where that is no identifier.
bool model_file_save(const msgpack_object *document, const char *path, enum model_format format,
                     struct error *error);
