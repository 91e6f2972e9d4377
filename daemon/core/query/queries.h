// The commands that change nothing, each in the file of its name, and the rows that each studies.
#pragma once

#include "daemon/core/online/parts.h"

#define QUERIES(X)                                                                                 \
    X(forecast, 0, "Predicts ahead for given inputs")                                              \
    X(linearize, 0, "Gives local coefficients, gains and poles")                                   \
    X(response, SEARCH_ROWS, "Gives gains, dead times, time constants and curves")                 \
    X(excite, 0, "Gives the next test signal")                                                     \
    X(model, 0, "Gives the model as a document")

#define DECLARE_QUERY(command, rows, help)                                                         \
    extern const struct field command##_query_fields[];                                            \
    bool command##_query(struct session *session, const msgpack_object *parameters,                \
                         struct session_sink *sink, struct writer *reply, struct error *error);
QUERIES(DECLARE_QUERY)

// Rows in the arena that hold the latest inputs, with the past ones before them. NULL on failure.
double *session_future_rows(const struct session *session, size_t count, struct arena *arena,
                            struct error *error);
// The operating point that `linearize` finds, by channel. It leaves each selected model's `raw`
// there.
bool linearize_find_point(struct session *session, const msgpack_object *at,
                          double point[CHANNEL_LIMIT], bool *out_of_range, struct error *error);
