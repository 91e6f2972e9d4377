// Where a report came from: when, by which command, from which files, and with what reservations.
//
// A report gets passed on, so it names files without their folders.
#pragma once

#include "clients/cli/base/arguments.h"
#include "proto/value/writer.h"

enum record_use { RECORD_LEARNT, RECORD_FITTED, RECORD_TESTED, RECORD_READ_AGAIN };

// Zeroed, it is empty. Each member is an open list, or for `units` a map, once it has an entry.
struct origin {
    struct writer files, cautions, notes, units;
};

const char *origin_name(const char *path);
void origin_add_file(struct origin *origin, const char *path, enum record_use use,
                     uint64_t samples);
// A caution speaks against trusting the result, and a note only informs.
void origin_caution(struct origin *origin, const char *text);
void origin_note(struct origin *origin, const char *text);
// The plotted values of a channel are in this unit, which is not the model's.
void origin_set_unit(struct origin *origin, const char *channel, const char *unit);

// May be called once.
void origin_write(struct origin *origin, const struct arguments *arguments, const char *key,
                  struct writer *writer);
void origin_free(struct origin *origin);
