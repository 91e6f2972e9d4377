// Telling a file's format by its first bytes.
#pragma once

#include "clients/cli/input/formats/binary.h"

extern const struct binary_format workbook_format, matlab_format, tdms_format;

// Gives NULL for text. Fails, with the format's name, for one that is known and not read.
bool signature_recognise(struct span start, const struct binary_format **format,
                         struct error *error);
