// The inside of the journal, for this folder alone.
#pragma once

#include "daemon/service/state/service_state.h"

// Adds the entry to the next commit.
void journal_gather(struct journal *journal, struct store_entry *entry);
// Counts bytes that were added to an entry.
void journal_tally(struct service *service, const struct store_entry *entry, ptrdiff_t bytes);
void journal_set_hole(struct hosted_session *hosted, bool has_hole);
