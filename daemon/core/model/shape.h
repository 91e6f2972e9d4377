// The `model` settings: which family, and how large.
#pragma once

#include "daemon/core/kernel/kernel.h"
#include "proto/value/schema.h"

enum { SHAPE_LAYER_LIMIT = 16, SHAPE_NODE_LIMIT = 4096 };

enum { SHAPE_DEGREE_LIMIT = 6, SHAPE_TERM_LIMIT = 64 };

enum family {
    FAMILY_MLP,
    FAMILY_LINEAR,
    FAMILY_POLYNOMIAL,
    FAMILY_RBF,
    FAMILY_HIGHER_ORDER,
    FAMILY_NEURO_FUZZY,
};

struct hidden_layers {
    size_t count;
    size_t nodes[SHAPE_LAYER_LIMIT];
    bool automatic; // a batch fit may choose another size
};

// A product of regressors, named by their places in rising order. With none it is the constant.
struct term {
    uint16_t degree, factors[SHAPE_DEGREE_LIMIT];
};

struct terms {
    size_t count; // 0 for every term up to the degree
    struct term list[SHAPE_TERM_LIMIT];
    bool automatic; // a batch fit may select some
};

// A plain value that owns no memory.
struct model_shape {
    enum family family;
    bool any_family; // an mlp, for which a batch fit may put a polynomial
    struct hidden_layers hidden;
    enum activation activation;
    bool bypass, constant; // a bypass has its own constant
    size_t degree;
    struct terms terms;
};

// A `model` map as read. The weights are borrowed from it.
struct model_settings {
    struct model_shape shape;
    const msgpack_object *weights;
};

extern const struct field model_fields[];

struct model_shape shape_default(void);
// Checks that the members agree with each other and with the number of regressors.
bool shape_check(const struct model_shape *shape, size_t regressors, struct error *error);

// Adds a factor to a term that has room for it.
void term_multiply(struct term *term, size_t factor);

// Whether a linear model is within what the user asked for.
static inline bool shape_may_be_linear(const struct model_shape *shape)
{
    return shape->family == FAMILY_LINEAR ||
           (shape->any_family && shape->hidden.automatic && shape->bypass);
}

static inline bool shape_has_nodes(const struct model_shape *shape)
{
    return shape->family != FAMILY_LINEAR && shape->family != FAMILY_POLYNOMIAL;
}
