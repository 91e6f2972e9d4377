// Telling a file's format by its first bytes.
#pragma once

#include "clients/cli/input/formats/binary.h"

extern const struct book_format workbook_format, matlab_format, tdms_format;

// Gives NULL for text. Fails, with the format's name, for one that is known and not read.
bool kind_recognise(struct span start, const struct book_format **format, struct error *error);
