// A model that a batch fit has trained, with its hyperparameters and its score.
#pragma once

#include "daemon/core/fit/training.h"

struct trained_model {
    struct predictor *predictor; // owned
    struct hyperparameters hyper;
    int fold;
    double score;          // its latest error, times the penalties for size and lack of robustness
    double held_out_score; // its score before trained_polish
    // NULL, or each output's RMS error before trained_polish, in the fitter's arena.
    double *held_out;
};

// Makes a model and trains it from the start. `training` needs no hyperparameters of its own.
struct trained_model trained_create(struct fitter *fitter, const struct hyperparameters *hyper,
                                    struct training training);
// Trains it further on its own fold.
void trained_continue(struct fitter *fitter, struct trained_model *trained,
                      struct training training);
// Trains it on all rows.
void trained_use_all_rows(struct fitter *fitter, struct trained_model *trained,
                          enum fit_method method, double work);
// The score that this error would earn a model with no observer.
double trained_penalize(struct fitter *fitter, struct predictor *model, double error);
// Notes its held-out errors, and then trains it on those rows too.
void trained_polish(struct fitter *fitter, struct trained_model *trained, enum fit_method method,
                    double work);
// Always false in a fit for one step ahead.
bool trained_is_unstable(struct fitter *fitter, const struct trained_model *trained,
                         const struct record *record);
void trained_free(struct trained_model *trained);

// Best first.
void trained_sort(struct trained_model *models, size_t count);
