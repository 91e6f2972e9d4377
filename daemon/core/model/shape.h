// The `model` settings: which family, and how large.
#pragma once

#include "daemon/core/kernel/kernel.h"
#include "proto/schema.h"

enum { SHAPE_LAYER_LIMIT = 16, SHAPE_NODE_LIMIT = 4096 };

enum family { FAMILY_MLP, FAMILY_LINEAR };

struct hidden_layers {
    size_t count;
    size_t nodes[SHAPE_LAYER_LIMIT];
};

// A plain value that owns no memory.
struct model_shape {
    enum family family;
    struct hidden_layers hidden;
    enum activation activation;
    bool bypass;
};

// A `model` map as read. The weights are borrowed from it.
struct model_settings {
    struct model_shape shape;
    const msgpack_object *weights;
};

extern const struct field model_fields[];

struct model_shape shape_default(void);
