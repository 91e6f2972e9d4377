// A model as a self-contained map, for export, adoption and snapshots.
#pragma once

#include "daemon/core/model/composite.h"

// What a document is read against: it must have these channels and at most so many parameters.
struct document_context {
    const struct channel_names *channels;
    size_t most_parameters;
    const struct kernel *kernel;
};

// The channels of a part with these outputs. It points into `names`.
struct channel_names document_channels(const struct channel_names *channels, size_t first_output,
                                       size_t outputs, const char *names[CHANNEL_LIMIT]);

void document_write(const struct composite *composite, const struct channel_names *channels,
                    const char *key, struct writer *writer);
// On failure the composite is empty.
bool document_read(struct composite *composite, const msgpack_object *document,
                   const struct document_context *context, struct error *error);

// Saves one part in a snapshot, or loads it, and returns it or NULL. It may have filters, or
// weights that were caught in the act of overflowing.
struct predictor *document_archive(struct predictor *predictor,
                                   const struct document_context *context,
                                   const struct archive *archive);

// Sets the predictor's weights from a list in the documented order.
bool document_read_weights(const msgpack_object *list, struct predictor *predictor,
                           struct error *error);

bool document_check_size(const struct lags *lags, const struct model_shape *shape,
                         size_t most_parameters, struct error *error);
