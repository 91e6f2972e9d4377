#pragma once
#include <stdlib.h>
// TEMPORARY
#define KNOB(name, value)                                                                          \
    ({                                                                                             \
        static double k_ = -12345;                                                                 \
        if (k_ == -12345)                                                                          \
            k_ = getenv(#name) ? atof(getenv(#name)) : (value);                                    \
        k_;                                                                                        \
    })
