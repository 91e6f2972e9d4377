// Finding damage that no reader has come upon yet.
//
// Each start, and each day, every entry and checkpoint is read, a few between commits, and looked
// up in its indexes. SQLite takes a damaged log for one that a crash cut short, so the last entry
// that was committed is also noted in a file of its own.
#pragma once

#include "daemon/store/database.h"

struct findings {
    uint64_t passes, damaged;
    int64_t session; // of the latest damage, or 0 if it is not known
    struct error error;
};

// A zeroed one is ready.
struct audit {
    size_t table;
    int64_t position;
    double due_s;
    int mark; // a descriptor, or 0
    struct findings findings;
};

// Checks that the last entry noted is there.
void audit_open(struct audit *audit, struct database *database, int directory);
// Call it once the database is closed. The note stays for as long as there is a log.
void audit_close(struct audit *audit, int directory);
// Call it before and after a batch is committed.
void audit_note(struct audit *audit, const struct store_entry *batch, bool is_committed);

void audit_step(struct audit *audit, struct database *database);
