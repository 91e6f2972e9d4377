// The parameter covariance P of the recursive prediction error method: whole, or one block for each
// node.
//
// P = scale * (S - the pending updates). Rank-one updates wait until two can be made in the pass
// over S that the next sample needs anyway, and forgetting changes only `scale`. Each update is an
// outer product of one vector with itself, which keeps S symmetric to the bit.
#pragma once

#include "daemon/core/base/archive.h"
#include "daemon/core/model/model.h"

struct covariance_block {
    size_t size, first_slot;
    double *matrix;
};

struct covariance {
    const struct model *model;
    size_t block_count, slots;
    struct covariance_block *blocks;
    // Vectors are kept in slots, where each block starts on a whole vector.
    uint32_t *slot;    // of each parameter
    double **diagonal; // of each parameter, in S
    double scale;
    size_t pending_count;
    double *pending[2], *zeros, *psi, *product;
    double *direction; // S psi for the last projection, by parameter
};

// False if the arena ran out of memory.
bool covariance_init(struct covariance *covariance, const struct model *model, bool by_node,
                     struct arena *arena);
// Makes P diagonal.
void covariance_reset(struct covariance *covariance, const double *variances);

// Returns psi' P psi, and keeps P psi as scale * direction.
double covariance_project(struct covariance *covariance, const double *psi);
// The same form, with nothing kept. It must not come between a projection and its use.
double covariance_form(const struct covariance *covariance, const double *psi);
// P -= P psi psi' P / total, for the psi just projected.
void covariance_absorb(struct covariance *covariance, double total);
// P /= factor
void covariance_forget(struct covariance *covariance, double factor);

static inline double covariance_variance(const struct covariance *covariance, size_t parameter)
{
    double variance = *covariance->diagonal[parameter];
    for (size_t k = 0; k < covariance->pending_count; k++) {
        double pending = covariance->pending[k][covariance->slot[parameter]];
        variance -= pending * pending;
    }
    return covariance->scale * variance;
}

static inline void covariance_add(struct covariance *covariance, size_t parameter, double variance)
{
    *covariance->diagonal[parameter] += variance / covariance->scale;
}

// Stores S as plain lower triangles, in no kernel's layout.
void covariance_archive(struct covariance *covariance, const struct archive *archive);
