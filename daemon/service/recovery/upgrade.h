// Bringing a store of format 1, which kept no results and only the latest events, up to date.
//
// Its samples are put in order and decimated again, to give the rows that were delivered. What the
// model said of them is not known, and stays so.
#pragma once

#include "daemon/service/durable/journal.h"

bool upgrade_store(struct journal *journal, struct error *error);
