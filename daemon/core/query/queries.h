// The verbs that change nothing, each in the file of its name, and the rows that each studies.
#pragma once

#include "daemon/core/online/parts.h"

#define QUERY_VERBS(X)                                                                             \
    X(forecast, 0, "Predicts ahead for given inputs")                                              \
    X(linearize, 0, "Gives local coefficients, gains and poles")                                   \
    X(response, SEARCH_ROWS, "Gives gains, dead times, time constants and curves")                 \
    X(excite, 0, "Gives the next test signal")                                                     \
    X(model, 0, "Gives the model as a document")

#define DECLARE_QUERY(verb, rows, help)                                                            \
    extern const struct field verb##_query_fields[];                                               \
    bool verb##_query(struct session *session, const msgpack_object *parameters,                   \
                      struct session_sink *sink, struct writer *reply, struct error *error);
QUERY_VERBS(DECLARE_QUERY)

// Rows in the arena that hold the latest inputs, with the past ones before them. NULL on failure.
double *session_future_rows(const struct session *session, size_t count, struct arena *arena,
                            struct error *error);
bool session_need_state(const struct candidate *leader, struct error *error);
