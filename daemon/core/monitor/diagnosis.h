// Which fault explains a reference's errors: a generalised likelihood ratio test, in hindsight.
//
// Each hypothesis corrects one channel of the recent rows from some onset on, and the reference
// runs over the corrected rows. The simplest that leaves healthy errors is the diagnosis.
#pragma once

#include "daemon/core/monitor/reference.h"

// From the simplest. The last two correct nothing, and only widen the errors.
enum hypothesis {
    HYPOTHESIS_HELD,   // an input acts as it last was
    HYPOTHESIS_BIAS,   // the output reads with an offset
    HYPOTHESIS_OFFSET, // an input acts with an offset, as under a load
    HYPOTHESIS_GAIN,   // and with a factor
    HYPOTHESIS_NOISE,
    HYPOTHESIS_UNKNOWN,
    HYPOTHESIS_COUNT
};

struct diagnosis {
    enum hypothesis hypothesis;
    size_t channel;
    double factor, offset; // what the plant has is factor * the logged value + offset
    double power;          // of the errors, over that of healthy ones
    // Not state.
    bool explains_all; // what it leaves of the errors is as small as healthy ones
};

enum outcome { OUTCOME_NONE, OUTCOME_FAULT, OUTCOME_ENDED }; // the first if memory runs out

// Replaces `diagnosis`, which is kept in a tie. `faulty` is how many of the last rows are known to
// show a fault, and gets how many show this one. A `faint` one takes all the rows to show.
enum outcome diagnose(struct diagnosis *diagnosis, const struct reference *reference,
                      const struct record *rows, bool faint, size_t *faulty);
// Whether the rows are clearly those of the healthy plant, and not of this fault.
bool diagnosis_is_rejected(const struct diagnosis *diagnosis, const struct reference *reference,
                           const struct record *rows);

void diagnosis_archive(struct diagnosis *diagnosis, size_t channels, const struct archive *archive);
