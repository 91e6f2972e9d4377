// A verdict's sentences. Each is about the experiment, or gives a setting that can be pasted.
#pragma once

#include "daemon/core/validate/evidence.h"

// Adds a sentence, unless it is there already or there is no room.
void advise(struct judgement *judgement, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// On a test that has failed. It also notes a lag that the model lacks.
void advise_on_test(struct judgement *judgement, const struct evidence *evidence, size_t output,
                    const struct correlation_test *curve);
void advise_on_flaw(struct judgement *judgement, const struct evidence *evidence, size_t output,
                    size_t input);
