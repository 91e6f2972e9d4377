// An effect in one line, as in "gain 0.80 +/- 0.01 °C/%, 100 s and 20 s, dead time 15 s".
#pragma once

#include "daemon/core/response/effect.h"

enum { WORDING_SIZE = 400 };

struct wording {
    const char *input_unit, *output_unit; // "" if unknown
    double period;                        // s, or 0 for samples
    char text[WORDING_SIZE];
};

void wording_add(struct wording *wording, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// What follows +/- is the 95% interval. A time has one only if that is wide.
void wording_add_effect(struct wording *wording, const struct effect *effect);
