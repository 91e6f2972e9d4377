// Keeping enough of the disk for the store to mend itself when the disk is full.
//
// Even deleting needs room for the log. So a file holds some in reserve. When the disk fills, that
// file goes and the database stops growing, until there is room for both again.
#pragma once

#include "daemon/store/database.h"

struct space {
    int directory;
    bool has_reserve;
};

// Call it before the database is opened, which needs room too.
void space_release(struct space *space);
// Call it before a commit. It grows the database to hold the new pages, or they could stay in the
// log for want of room, and no later commit could follow them.
bool space_claim(const struct space *space, struct database *database);
// Call it outside a transaction, after one has failed for want of room.
void space_give_way(struct space *space, struct database *database);
// Takes the reserve back if it can. Fails if there is no room for new entries.
bool space_check(struct space *space, struct database *database);
