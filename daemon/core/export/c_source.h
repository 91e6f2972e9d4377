// Writing C whose names all start with one prefix.
#pragma once

#include "daemon/core/export/export.h"

struct c_source {
    struct text *text;
    char prefix[EXPORT_NAME_SIZE + 32];
};

// An @ stands for the prefix.
void c_source_put(const struct c_source *source, const char *template);
// Declares an array, as in "static const double @_gain". A number that is not finite becomes NAN.
void c_source_array(const struct c_source *source, const char *declaration, const double *numbers,
                    size_t count);
// The same for one number.
void c_source_number(const struct c_source *source, const char *declaration, double number);

// Writes the whole model, and returns the means to write more with its prefix.
struct c_source c_source_of_model(const struct exported *exported, struct text *text);
