// Polynomial NARX: each output is a weighted sum of the same terms. Unless the shape lists them,
// they are all products up to its degree, by degree and then in dictionary order: 1, x0, x1, x0 x0,
// x0 x1, x1 x1.
#pragma once

#include "daemon/core/model/model.h"

extern const struct model_family polynomial_family;

// A polynomial model's terms, one for each weight of an output.
const struct term *polynomial_terms(const struct model *model);
// Moves on to the next term in the order above.
void polynomial_next_term(struct term *term, size_t regressors);
