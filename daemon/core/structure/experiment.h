// What a record can and cannot show of one output's response, whatever the model.
#pragma once

#include "daemon/core/base/archive.h"
#include "daemon/core/model/series.h"

// Why an input's effect cannot be told from these samples.
enum input_flaw {
    INPUT_SOUND,
    INPUT_CONSTANT,
    INPUT_ONE_SINE,
    INPUT_COLLINEAR,       // it moves with another
    INPUT_FIXED_SET_POINT, // it is all a controller's answer to the output
    INPUT_FLAW_COUNT
};

struct input_findings {
    enum input_flaw flaw;
    size_t partner;   // that a collinear one moves with
    bool feedback;    // it follows the output
    bool same_row;    // it follows the output of its own row, so lag 0 would learn the controller
    bool immediate;   // the output follows it at lag 0
    double low, high; // two values that it often takes
};

// Whether a model may give the input lag 0.
static inline bool input_may_be_immediate(const struct input_findings *findings)
{
    return findings->immediate && !findings->feedback;
}

// Fills one for each input. False if memory runs out.
bool experiment_examine(struct input_findings *findings, const struct series *series);
// Only the flaws, which costs far less.
bool experiment_find_flaws(struct input_findings *findings, const struct series *series);

void input_findings_archive(struct input_findings *findings, const struct archive *archive);
