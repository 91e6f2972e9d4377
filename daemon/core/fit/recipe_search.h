// The search for a recipe: quick trials of a ladder of orders, then of changes to the best so far.
#pragma once

#include "daemon/core/fit/member.h"

enum { SEARCH_KEPT = 16 };

// One recipe on each of the fitter's folds. On a short record the members are already polished.
struct trial {
    double score;
    double held_out[FOLD_LIMIT]; // the logarithms of the members' scores before that
    struct member members[FOLD_LIMIT];
};

struct recipe_search {
    // How much higher the logarithm of each fold's score is than the others', over `judged` trials.
    double hardness[FOLD_LIMIT], judged;
    size_t count;
    struct trial best[SEARCH_KEPT + 1]; // best first
};

// Whether the task leaves anything to choose.
bool recipe_search_needed(const struct fit_task *task);
// Fills a zeroed search, with about as much work as given.
void recipe_search_run(struct recipe_search *search, struct fitter *fitter, double work);
void recipe_search_free(struct recipe_search *search);
