#include "tests/bench/step_peers.h"

#include <cblas.h>
#include <floatfann.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/core/base/arena.h"
#include "daemon/core/kernel/vector.h"

static double forward(const struct workload *work, const double *weights, const double *x,
                      double *psi)
{
    size_t width = work->regressors + 1, top = work->nodes * width;
    double y = 0;
    for (size_t j = 0; j < work->nodes; j++) {
        double sum = weights[j * width + work->regressors];
        for (size_t i = 0; i < work->regressors; i++)
            sum += weights[j * width + i] * x[i];
        double node = 1 / (1 + exp(-sum)), delta = node * (1 - node) * weights[top + j];
        for (size_t i = 0; i < work->regressors; i++)
            psi[j * width + i] = delta * x[i];
        psi[j * width + work->regressors] = delta;
        psi[top + j] = node;
        y += weights[top + j] * node;
    }
    return y;
}

// As in narxd, 1 / lambda is kept as a scalar, so forgetting costs no third pass.
void peer_openblas_rpe(const struct workload *work, double *predictions)
{
    size_t count = work->nodes * (work->regressors + 2);
    int n = (int)count;
    struct arena arena = {0};
    double *p = arena_doubles(&arena, count * count), *weights = arena_doubles(&arena, count);
    double *psi = arena_doubles(&arena, count), *gain = arena_doubles(&arena, count);
    double lambda = 0.95, scale = 1;
    if (arena.failed)
        abort();
    openblas_set_num_threads(1);
    memcpy(weights, work->weights, count * sizeof *weights);
    for (size_t i = 0; i < count; i++)
        p[i * count + i] = 100;
    for (size_t t = 0; t < work->rows; t++) {
        const double *x = work->data + t * (work->regressors + 1);
        predictions[t] = forward(work, weights, x, psi);
        lambda = 0.99 * lambda + 0.01;
        cblas_dsymv(CblasColMajor, CblasLower, n, scale, p, n, psi, 1, 0, gain, 1);
        double total = lambda + cblas_ddot(n, psi, 1, gain, 1);
        cblas_dsyr(CblasColMajor, CblasLower, n, -1 / (total * scale), gain, 1, p, n);
        cblas_daxpy(n, (x[work->regressors] - predictions[t]) / total, gain, 1, weights, 1);
        scale /= lambda;
    }
    arena_free(&arena);
}

// In single precision, FANN's usual and fastest.
void peer_fann_backprop(const struct workload *work, double *predictions)
{
    struct fann *net =
        fann_create_standard(3, (unsigned)work->regressors, (unsigned)work->nodes, 1U);
    fann_type *row = calloc(work->regressors + 1, sizeof *row);
    if (!net || !row)
        abort();
    fann_set_activation_function_hidden(net, FANN_SIGMOID);
    fann_set_activation_function_output(net, FANN_LINEAR);
    fann_set_train_error_function(net, FANN_ERRORFUNC_LINEAR);
    fann_set_learning_rate(net, 0.02F);
    fann_set_learning_momentum(net, 0.8F);
    for (size_t t = 0; t < work->rows; t++) {
        for (size_t i = 0; i <= work->regressors; i++)
            row[i] = (fann_type)work->data[t * (work->regressors + 1) + i];
        fann_train(net, row, row + work->regressors);
        predictions[t] = net->last_layer[-1].first_neuron->value;
    }
    free(row);
    fann_destroy(net);
}

void peer_multiply_adds(size_t rounds, double *count)
{
    enum { CHAINS = 12 };
    vector chains[CHAINS], factor = splat(1 - 1 / (double)rounds);
    for (size_t c = 0; c < CHAINS; c++)
        chains[c] = splat((double)c);
    for (size_t round = 0; round < rounds; round++)
        _Pragma("GCC unroll 12") for (size_t c = 0; c < CHAINS; c++) chains[c] =
            chains[c] * factor + factor;
    for (size_t c = 1; c < CHAINS; c++)
        chains[0] += chains[c];
    *count = sum_lanes(chains[0]) > 0 ? (double)rounds * CHAINS * WIDTH : 0;
}
