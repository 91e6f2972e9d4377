// What a decoder tells its owner, and how its owner says that a stream has ended.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct decoder_handler {
    void (*samples)(void *context, const double *rows, size_t count);
    // `lost` is 0 if nobody knows how many. A session with a stamp sees its own gaps and gets none.
    void (*gap)(void *context, uint64_t lost);
    // A phrase that names the cause, valid during the call.
    void (*bad)(void *context, const char *why);
    void *context;
    // Comes after each packet of the packed format, also a bad one, with how many samples it gave.
    // They may not have been handed over yet. May be NULL.
    void (*packet)(void *context, size_t count);
};

enum decoder_ending { DECODER_CLOSED, DECODER_BROKEN };
