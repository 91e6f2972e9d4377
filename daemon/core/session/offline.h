// Offline work on a copy of a session's history and model. Only offline_copy touches the session,
// so the rest can run on any thread while the session goes on.
#pragma once

#include "daemon/core/session/session.h"

struct offline;

// Replaces what `*offline` holds of the session by its model and up to `rows` of its latest rows.
// Allocates it if it is NULL; free it whatever the outcome.
bool offline_copy(struct offline **offline, const struct session *session, size_t rows,
                  struct error *error);
void offline_free(struct offline *offline);

struct offline_request {
    bool is_live; // the model is meant for the session, so the newest rows are kept from it
    // Called every few milliseconds; false cancels the fit.
    bool (*report)(void *context, const char *stage, double share_done);
    void *context;
};

// Fits the copied rows, and adds a report (docs/reference/fitting.md) to the open map.
bool offline_fit(struct offline *offline, const struct offline_request *request,
                 struct writer *report, struct error *error);
// Adds the fitted model's document to the open map, as `model`.
void offline_write_model(const struct offline *offline, struct writer *writer);
// How many rows a live fit left out. Copy that many anew before offline_compare.
size_t offline_unseen_rows(const struct offline *offline);
// `ratio` gets the fitted model's error over that of the session's own, or NaN if it cannot tell.
bool offline_compare(struct offline *offline, double *ratio, struct error *error);

// Fills in the unknown outputs of rows of inputs and outputs, with the session's model.
bool offline_free_run(struct offline *offline, double *rows, size_t count, struct error *error);
