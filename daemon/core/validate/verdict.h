// Whether one output's model can be used for the plant's response, and what to do if not.
#pragma once

#include "daemon/core/validate/evidence.h"

extern const char *const verdict_names[];

// The correlations live in the arena. False if it ran out of memory.
bool verdict_judge(struct judgement *judgement, const struct evidence *evidence, size_t output,
                   struct arena *arena);
