// Where a report came from: when, by which command, from which files, and with what reservations.
//
// A report gets passed on, so it names files without their folders.
#pragma once

#include "clients/cli/base/arguments.h"
#include "proto/value/writer.h"

enum record_use { RECORD_LEARNT, RECORD_FITTED, RECORD_TESTED, RECORD_READ_AGAIN };

// Zeroed, it is empty. Each member is an open list, or for `units` a map, once it has an entry.
struct provenance {
    struct writer files, cautions, notes, units;
};

const char *provenance_file_name(const char *path);
void provenance_add_file(struct provenance *provenance, const char *path, enum record_use use,
                         uint64_t samples);
// A caution speaks against trusting the result, and a note only informs.
void provenance_caution(struct provenance *provenance, const char *text);
void provenance_note(struct provenance *provenance, const char *text);
// The plotted values of a channel are in this unit, which is not the model's.
void provenance_set_unit(struct provenance *provenance, const char *channel, const char *unit);

// May be called once.
void provenance_write(struct provenance *provenance, const struct arguments *arguments,
                      const char *key, struct writer *writer);
void provenance_free(struct provenance *provenance);
