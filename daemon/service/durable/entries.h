// Turning what happens to a session into entries for the next commit.
#pragma once

#include "daemon/service/durable/journal.h"

// Both are called after the core has changed, and before the session has absorbed that.
void journal_samples(struct hosted_session *hosted, const char *producer, uint64_t offset,
                     const double *samples, size_t count);
// Takes the bytes of `data`, which may be NULL.
void journal_add(struct hosted_session *hosted, enum entry_kind kind, const char *label,
                 struct writer *data);
void journal_results(struct hosted_session *hosted, const double *rows, size_t count);
void journal_event(struct hosted_session *hosted, const struct event *event);
// Whether its entries are being stored.
bool journal_keeps(const struct hosted_session *hosted);
