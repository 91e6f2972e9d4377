// YAML as a value, remembering where each part stood so that errors can point at it.
//
// Plain scalars follow YAML 1.2's core schema, so JSON is read too, and `<<` merges as in 1.1.
// Repeated keys, an alias inside its own anchor, deep nesting and oversized documents are refused.
#pragma once

#include "proto/base/error.h"
#include "proto/value/value.h"

struct yaml;

// Both return NULL on failure, with NAME:LINE:COLUMN in the error. `name` stands for the text in
// messages.
struct yaml *yaml_from_file(const char *path, struct error *error);
struct yaml *yaml_from_text(const char *text, const char *name, struct error *error);
void yaml_free(struct yaml *yaml);

// Nil for an empty document. It lives as long as `yaml`.
const msgpack_object *yaml_root(const struct yaml *yaml);
// Memory that lives as long, for adding to the tree.
msgpack_zone *yaml_zone(struct yaml *yaml);

// Puts NAME:LINE:COLUMN of `error->where` before the error's text, or NAME alone if that value is
// not part of this document. Returns false.
bool yaml_locate(const struct yaml *yaml, struct error *error);
