#include "clients/cli/session/requests.h"

#include <unistd.h>

#include "clients/cli/base/interrupt.h"
#include "clients/cli/output/progress.h"
#include "clients/cli/output/status.h"
#include "proto/rpc/wire.h"

enum { FIRST_PAUSE_US = 500, LONGEST_PAUSE_US = 50000 };

bool request_show_status(struct connection *connection, const char *session, struct error *error)
{
    const msgpack_object *status = connection_ask(connection, "status", session, error);
    if (status && argument_text(connection->arguments, "json"))
        return print_json(status, error);
    if (status)
        status_print(status);
    return status;
}

bool request_response(struct connection *connection, const char *session, bool curves,
                      const msgpack_object **response, struct error *error)
{
    struct error refusal;
    writer_flag(connection_begin(connection, session), "curves", curves);
    *response = connection_call(connection, "response", &refusal);
    if (*response || refusal.code == ERROR_NOT_READY || refusal.code == ERROR_INVALID ||
        refusal.code == ERROR_UNKNOWN_METHOD)
        return true;
    *error = refusal;
    return false;
}

const msgpack_object *request_fit(struct connection *connection, const char *session, bool adopt,
                                  struct error *error)
{
    interrupt_catch();
    writer_flag(connection_begin(connection, session), "adopt", adopt);
    const msgpack_object *status = connection_call(connection, "fit", error);
    for (unsigned pause_us = FIRST_PAUSE_US; status;
         pause_us += pause_us < LONGEST_PAUSE_US ? pause_us / 16 : 0) {
        if (interrupt_signal() && !connection_ask(connection, "fit_cancel", session, error))
            return NULL;
        usleep(pause_us);
        status = connection_ask(connection, "fit_status", session, error);
        if (!value_is_true(value_get(status, "running")))
            break;
        progress_show(number_in(status, "progress"), "%s",
                      phrase_text(value_get(status, "stage")).text);
    }
    progress_clear();
    const msgpack_object *result = value_get(status, "last");
    if (status && !result)
        error_record(error, ERROR_CANCELLED, NULL, "narxd restarted during the fit; run it again");
    else if (value_get(result, "error"))
        wire_read_error(value_get(result, "error"), error);
    else
        return result;
    return NULL;
}

bool request_events(struct connection *connection, const char *session, struct range range,
                    struct writer *list, struct error *error)
{
    const msgpack_object *page;
    do {
        struct writer *request = connection_begin(connection, session);
        if (range.is_given)
            range_write(&range, request);
        page = connection_call(connection, "events", error);
        const msgpack_object *events = value_get(page, "events");
        for (size_t i = 0; i < value_count(events); i++)
            writer_value(list, NULL, value_at(events, i));
    } while (range_next_page(page, &range));
    return page;
}
