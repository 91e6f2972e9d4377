// One model that agrees with several. On a short record, equally good models differ widely on new
// inputs, and their consensus is nearer the truth than nearly all of them.
#pragma once

#include "daemon/core/fit/trained_model.h"

// Runs the models on shuffled inputs, and trains some to match both the record and their
// consensus. Puts the one that does so best first.
void committee_distill(struct fitter *fitter, struct trained_model *models, size_t count,
                       double work);
