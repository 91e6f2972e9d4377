// A model in the forms that other tools open.
#pragma once

#include "daemon/core/model/composite.h"

enum { EXPORT_NAME_SIZE = 40 };

struct exported {
    const struct composite *model; // with its record
    const struct channel_names *channels;
    char name[EXPORT_NAME_SIZE]; // a C identifier
    double range_margin;         // the share of its width by which an input may pass its range
    const double *point;         // by channel, or NULL. Each part's `raw` is at this point too
    bool out_of_range;           // that point is
};

// Each adds its entry to the open map of the reply. A file is the bin `data`.
typedef bool export_format(const struct exported *exported, struct writer *reply,
                           struct error *error);

// One C99 file, and an FMI 2.0 co-simulation unit around the same.
export_format export_c, export_fmu;
// The linearised model as the map `state_space`, as a MAT-file, and as a MATLAB script. These need
// the point.
export_format export_state_space, export_mat, export_m;

// Adds a text as `data`, and frees it.
static inline bool export_text(struct text *text, struct writer *reply, struct error *error)
{
    bool whole = !text->failed;
    writer_bin(reply, "data", text->buffer.data, text->buffer.size);
    text_free(text);
    return whole || error_no_memory(error);
}
