// The inside of the journal, for this folder alone.
#pragma once

#include "daemon/service/state/service_state.h"

// Adds the record to the next commit.
void journal_gather(struct journal *journal, struct store_record *record);
// Counts bytes that were added to a record.
void journal_tally(struct service *service, const struct store_record *record, ptrdiff_t bytes);
void journal_set_hole(struct hosted *hosted, bool has_hole);
