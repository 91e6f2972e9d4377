#include "clients/cli/base/model_document.h"

#include <math.h>

bool model_check(const msgpack_object *document, const char *path, struct error *error)
{
    return (value_get(document, "inputs") && value_get(document, "outputs")) ||
           error_set(error, ERROR_INVALID, "%s is not a model that fit or export wrote as JSON",
                     path);
}

size_t model_part_count(const msgpack_object *document)
{
    const msgpack_object *parts = value_get(document, "parts");
    return parts ? value_count(parts) : 1;
}

const msgpack_object *model_part(const msgpack_object *document, size_t output)
{
    const msgpack_object *parts = value_get(document, "parts");
    return parts ? value_at(parts, output) : document;
}

// Both maps list the same channels in the same order. Without `firsts`, lags start at 1.
static double furthest_lag(const msgpack_object *counts, const msgpack_object *firsts)
{
    double furthest = 0;
    for (size_t i = 0; value_is_type(counts, MSGPACK_OBJECT_MAP) && i < counts->via.map.size; i++) {
        double count = value_number(&counts->via.map.ptr[i].val);
        double first = firsts ? value_number(&firsts->via.map.ptr[i].val) : 1;
        furthest = count > 0 ? fmax(furthest, first + count - 1) : furthest;
    }
    return furthest;
}

size_t model_span(const msgpack_object *document)
{
    double span = 0;
    for (size_t p = 0; p < model_part_count(document); p++) {
        const msgpack_object *lags = value_get(model_part(document, p), "lags");
        span = fmax(span, furthest_lag(value_get(lags, "nb"), value_get(lags, "nk")));
        span = fmax(span, furthest_lag(value_get(lags, "na"), NULL));
        span = fmax(span, furthest_lag(value_get(lags, "nc"), NULL));
    }
    return (size_t)span;
}
