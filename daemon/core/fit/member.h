// A model in the running, with what is known of it.
#pragma once

#include "daemon/core/fit/training.h"

struct member {
    struct predictor *model; // owned
    struct recipe recipe;
    int fold;
    double score;      // its latest error, times its handicap
    double unpolished; // its score before member_polish
    double
        *held_out; // NULL, or each output's RMS error before member_polish, in the fitter's arena
};

// Makes a model and trains it from the start, as `training` says apart from the recipe.
struct member member_create(struct fitter *fitter, const struct recipe *recipe,
                            struct training training);
// Trains it further on its own fold.
void member_train(struct fitter *fitter, struct member *member, struct training training);
// Trains it on all rows.
void member_learn_all(struct fitter *fitter, struct member *member, enum fit_method method,
                      double work);
// The score that this error would earn a model with no observer.
double member_weigh(struct fitter *fitter, struct predictor *model, double error);
// Notes its held-out errors, and then lets it learn from those rows too.
void member_polish(struct fitter *fitter, struct member *member, enum fit_method method,
                   double work);
// Always false in a fit for one step ahead.
bool member_runs_away(struct fitter *fitter, const struct member *member,
                      const struct record *record);
void member_free(struct member *member);

// Best first.
void members_sort(struct member *members, size_t count);
