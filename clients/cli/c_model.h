// A model document as one C file that needs only the standard library.
#pragma once

#include <stdio.h>

#include "proto/value.h"

enum { C_PREFIX_SIZE = 40 };

// Takes a document as narxd writes it. Every public name starts with `prefix`, a C identifier.
void c_model_write(const msgpack_object *document, const char *prefix, FILE *file);
