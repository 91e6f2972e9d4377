// The database's tables: making them, telling their format, and bringing an older one up to date.
#pragma once

#include "daemon/store/database.h"

enum { FORMAT_NEWEST = 2 };

// Opens the directory's database for writing, and makes it if it is missing. One that cannot be
// used is left as it is. Close the database whether or not this succeeds.
bool format_open(struct database *database, const char *directory, int64_t *format,
                 struct error *error);

// Changes the tables of format 1 into those of format 2, inside the caller's transaction.
bool format_upgrade(struct database *database);
