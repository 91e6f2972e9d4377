// One model that agrees with several. On a short record, equally good models differ widely on new
// inputs, and their consensus is nearer the truth than nearly all of them.
#pragma once

#include "daemon/core/fit/member.h"

// Runs the members on shuffled inputs, and trains some to match both the record and their
// consensus. Puts the one that does so best first.
void committee_distill(struct fitter *fitter, struct member *members, size_t count, double work);
