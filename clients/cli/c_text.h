// The fixed parts of an exported C file. An @ stands for the prefix of its names.
#pragma once

#include <stdbool.h>

extern const char c_text_opening[], c_text_interface[], c_text_scaled[], c_text_unscaled[],
    c_text_closing[];

// Defines features(), which turns x into the values that the outputs weigh, for one family.
// `listed` says whether a polynomial has a table of terms.
const char *c_text_features(const char *family, bool listed);
