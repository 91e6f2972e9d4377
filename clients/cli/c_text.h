// The fixed parts of an exported C file. An @ stands for the prefix of its names.
#pragma once

#include <stdbool.h>

extern const char c_text_opening[], c_text_interface[];
// These are for each part of the model. It gets one scale() and one advance() of the two.
extern const char c_text_part_state[], c_text_scaled[], c_text_unscaled[], c_text_believing[],
    c_text_observing[], c_text_stepping[];

// Defines features(), which turns x into the values that the outputs weigh, for one family.
// `listed` says whether a polynomial has a table of terms.
const char *c_text_features(const char *family, bool listed);
