// Rows of doubles: the samples that go into a session, and the results that come out.
//
// A sample: the rig's stamp (a counter or a time) if the session has one, inputs, outputs.
// A result: seq, state, flags, the stamp, inputs, four columns for each output, then each output's
// k-step prediction if the session makes them. NaN stands for an unknown.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CHANNEL_LIMIT = 256, CHANNEL_NAME_SIZE = 96, CHANNEL_UNIT_SIZE = 32 };

enum result_column { RESULT_SEQ, RESULT_STATE, RESULT_FLAGS, RESULT_STAMP };

enum result_output_column {
    RESULT_MEASURED,
    RESULT_PREDICTED,
    RESULT_RESIDUAL,
    RESULT_SIGMA,
    RESULT_OUTPUT_COLUMNS
};

enum result_state {
    RESULT_WARMING_UP,
    RESULT_LEARNING,
    RESULT_POORLY_EXCITED,
    RESULT_FROZEN,
    RESULT_RECOVERING,
    RESULT_STATE_COUNT
};

enum result_flag {
    RESULT_OUT_OF_RANGE = 1, // an input is outside the range learnt
    RESULT_SPIKE = 2,        // a value looked like a sensor fault, and taught the model nothing
    RESULT_AFTER_GAP = 4,    // samples were lost, or a new run began, just before this one
};

// Names on the wire. Each list ends in NULL.
extern const char *const result_state_names[];
extern const char *const result_flag_names[]; // by bit, lowest first
extern const char *const result_output_suffixes[];
#define RESULT_AHEAD_SUFFIX "_ahead"

struct row_layout {
    size_t inputs, outputs;
    bool stamped, ahead;
};

static inline size_t layout_sample_width(const struct row_layout *layout)
{
    return layout->stamped + layout->inputs + layout->outputs;
}

static inline size_t layout_input_column(const struct row_layout *layout, size_t input)
{
    return RESULT_STAMP + layout->stamped + input;
}

// The first of the output's RESULT_OUTPUT_COLUMNS.
static inline size_t layout_output_column(const struct row_layout *layout, size_t output)
{
    return layout_input_column(layout, layout->inputs) + output * RESULT_OUTPUT_COLUMNS;
}

static inline size_t layout_ahead_column(const struct row_layout *layout, size_t output)
{
    return layout_output_column(layout, layout->outputs) + output;
}

static inline size_t layout_result_width(const struct row_layout *layout)
{
    return layout_ahead_column(layout, layout->ahead ? layout->outputs : 0);
}
