// Suggesting the name that the user probably meant.
#pragma once

#include <stddef.h>

#include "proto/base/error.h"

// Set `typed` and `length`, offer each valid name, then ask for the advice.
struct suggestion {
    const char *typed;
    size_t length;
    const char *nearest;
    size_t distance;
    char text[ERROR_TEXT_SIZE];
};

void suggest_offer(struct suggestion *suggestion, const char *name);
// `did you mean "x"?` if a name is near, otherwise `choose from a, b, c`.
const char *suggest_advice(struct suggestion *suggestion);
