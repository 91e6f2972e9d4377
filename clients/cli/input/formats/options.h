// How a file is to be read.
#pragma once

#include "proto/table/table.h"

// Zero gives each default. The strings must outlive the reading.
struct format_options {
    const char *encoding; // of text
    size_t baud;
    const char *sheet;          // by default the only one, or the only one with all of `names`
    const char *const *names;   // the wanted columns
    size_t count;               // if any, a sheet may leave out others that cannot be its time
    enum table_decimal decimal; // of numbers that a sheet stores as text
};
