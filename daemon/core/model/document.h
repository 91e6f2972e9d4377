// A predictor as a self-contained map, for export, adoption and snapshots.
#pragma once

#include "daemon/core/model/predictor.h"

void document_write(const struct predictor *predictor, const struct channel_names *channels,
                    const char *key, struct writer *writer);

// The document must have the given channels and at most `most_parameters`. NULL on failure.
struct predictor *document_read(const msgpack_object *document,
                                const struct channel_names *channels, size_t most_parameters,
                                const struct kernel *kernel, struct error *error);

// The same for a snapshot, which may have caught weights in the act of overflowing.
struct predictor *document_restore(const msgpack_object *document,
                                   const struct channel_names *channels, size_t most_parameters,
                                   const struct kernel *kernel, struct error *error);

// Sets the predictor's weights from a list in the documented order.
bool document_read_weights(const msgpack_object *list, struct predictor *predictor,
                           struct error *error);

bool document_check_size(const struct lags *lags, const struct model_shape *shape,
                         size_t most_parameters, struct error *error);
