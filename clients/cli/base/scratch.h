// Room on disk for what is too large for memory.
#pragma once

#include <stdio.h>

#include "proto/base/error.h"

// A file with no name, in $TMPDIR or /var/tmp. Returns NULL on failure.
FILE *scratch_open(struct error *error);
// Fails if any write did. Reading then starts from the beginning.
bool scratch_rewind(FILE *scratch, struct error *error);
// Reports errno, and is false.
bool scratch_fail(struct error *error);
// For long preparations, which fail once the user has interrupted.
bool scratch_may_go_on(struct error *error);
// Takes NULL too.
void scratch_close(FILE *scratch);
