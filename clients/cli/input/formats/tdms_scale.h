// The NI_Scale properties of a TDMS channel, which turn its raw values into engineering units.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { TDMS_SCALE_LIMIT = 8, TDMS_TERM_LIMIT = 16 };

// Zero it to start.
struct tdms_scaling {
    bool applied; // already, to the stored values
    bool beyond;  // a limit above
    size_t declared, described;
    struct tdms_scale {
        char type[24];                 // empty for the raw values
        size_t input_scale;            // the scale that feeds this one, from 1, or 0
        double terms[TDMS_TERM_LIMIT]; // of a polynomial, constant first
        unsigned given;                // a bit for each term
        size_t size;
    } scales[TDMS_SCALE_LIMIT];
    char flaw[64];
};

bool tdms_is_scale_property(const char *name);
// A property has a text or a number, and the other is empty or NaN.
void tdms_scaling_take(struct tdms_scaling *scaling, const char *name, const char *text,
                       double number);
// Why it cannot be applied, or NULL. Ask before applying it.
const char *tdms_scaling_flaw(struct tdms_scaling *scaling);
void tdms_scaling_apply(const struct tdms_scaling *scaling, double *values, size_t count);
