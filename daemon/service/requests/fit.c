// The requests that start, follow, cancel and undo a batch fit.
#include "daemon/service/base/command_lookup.h"
#include "daemon/service/requests/command.h"
#include "daemon/service/requests/methods.h"
#include "daemon/service/serving/refit.h"

struct fit_parameters {
    struct session_parameter named;
    bool adopt;
};

static const struct field fit_fields[] = {
    SESSION_FIELD,
    {"adopt", FIELD_FLAG, FIELD_AT(struct fit_parameters, adopt), .initial = true,
     .help = "replace the session's model if the fit wins on unseen samples"},
    {0},
};

static bool fit(struct request *request)
{
    struct fit_parameters parameters = {0};
    struct hosted_session *hosted = request_read_session(request, &parameters);
    return hosted && refit_start(hosted, parameters.adopt, request->error);
}

static bool fit_status(struct request *request)
{
    struct session_parameter named;
    const struct hosted_session *hosted = request_read_session(request, &named);
    if (!hosted)
        return false;
    refit_write_status(hosted, request->reply);
    return true;
}

static bool fit_cancel(struct request *request)
{
    struct session_parameter named;
    struct hosted_session *hosted = request_read_session(request, &named);
    if (!hosted)
        return false;
    writer_flag(request->reply, "cancelled", hosted->refit && hosted->refit->job);
    refit_cancel(hosted);
    return true;
}

static bool fit_undo(struct request *request)
{
    struct session_parameter named;
    struct hosted_session *hosted = request_read_session(request, &named);
    if (!hosted)
        return false;
    if (!hosted->refit || !hosted->refit->replaced.buffer.size)
        return error_set(request->error, ERROR_NOT_FOUND,
                         "%s has no refit to undo since narxd started; use a checkpoint",
                         hosted->name);
    msgpack_unpacked tree = {0};
    const msgpack_object *reply = writer_decode(&hosted->refit->replaced, &tree);
    // The document comes first in that reply, and `adopt` would refuse the equations after it.
    bool started = reply ? command_start(request, hosted, command_named("adopt"),
                                         &(msgpack_object){MSGPACK_OBJECT_MAP,
                                                           .via.map = {1, reply->via.map.ptr}})
                         : error_no_memory(request->error);
    msgpack_unpacked_destroy(&tree);
    if (started)
        writer_free(&hosted->refit->replaced);
    return started;
}

const struct method fit_methods[] = {
    {"fit", "Start a batch fit of the session's history", fit_fields, ACCESS_WRITE, fit},
    {"fit_status", "Tell how a fit is going, or how the last one ended", session_fields,
     ACCESS_READ, fit_status},
    {"fit_cancel", "Stop the session's fit", session_fields, ACCESS_WRITE, fit_cancel},
    {"fit_undo", "Put back the model that the last refit replaced", session_fields, ACCESS_WRITE,
     fit_undo},
    {0},
};
