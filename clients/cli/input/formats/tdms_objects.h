// A TDMS segment's metadata.
#pragma once

#include "clients/cli/input/formats/tdms_file.h"

double tdms_unix_s(const uint8_t *stamp, bool big_endian);

// Reads from `at`, up to `metadata_end`.
bool tdms_read_objects(struct tdms_file *file, struct error *error);
struct tdms_object *tdms_find(const struct tdms_file *file, struct span path);
void tdms_free_objects(struct tdms_file *file);
