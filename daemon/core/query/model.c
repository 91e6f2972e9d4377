// The leaders as a document.
#include "daemon/core/model/document.h"
#include "daemon/core/model/equation.h"
#include "daemon/core/query/queries.h"

const struct field model_query_fields[] = {{0}};

bool model_query(struct session *session, const msgpack_object *parameters,
                 struct session_sink *sink, struct writer *reply, struct error *error)
{
    (void)sink;
    struct composite model;
    if (!schema_read(model_query_fields, parameters, NULL, "", error) ||
        !session_need_whole_model(session, &model, error))
        return false;
    document_write(&model, &session->spec.channels, "model", reply);
    equation_write(&model, &session->spec.channels, reply);
    return true;
}
