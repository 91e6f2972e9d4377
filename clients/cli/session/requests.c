#include "clients/cli/session/requests.h"

#include <unistd.h>

#include "clients/cli/base/interrupt.h"
#include "clients/cli/output/progress.h"
#include "clients/cli/output/status.h"
#include "proto/rpc/wire.h"

enum { FIRST_PAUSE_US = 500, LONGEST_PAUSE_US = 50000 };

bool summary_show(struct client *client, const char *session, struct error *error)
{
    const msgpack_object *status = client_ask(client, "status", session, error);
    if (status && argument_text(client->arguments, "json"))
        return print_json(status, error);
    if (status)
        summary_print(status);
    return status;
}

bool effects_fetch(struct client *client, const char *session, bool curves,
                   const msgpack_object **response, struct error *error)
{
    struct error refusal;
    writer_flag(client_begin(client, session), "curves", curves);
    *response = client_call(client, "response", &refusal);
    if (*response || refusal.code == ERROR_NOT_READY || refusal.code == ERROR_INVALID ||
        refusal.code == ERROR_UNKNOWN_METHOD)
        return true;
    *error = refusal;
    return false;
}

const msgpack_object *fitting_run(struct client *client, const char *session, bool adopt,
                                  struct error *error)
{
    interrupt_catch();
    writer_flag(client_begin(client, session), "adopt", adopt);
    const msgpack_object *status = client_call(client, "fit", error);
    for (unsigned pause_us = FIRST_PAUSE_US; status;
         pause_us += pause_us < LONGEST_PAUSE_US ? pause_us / 16 : 0) {
        if (interrupt_signal() && !client_ask(client, "fit_cancel", session, error))
            return NULL;
        usleep(pause_us);
        status = client_ask(client, "fit_status", session, error);
        if (!value_is_true(value_get(status, "running")))
            break;
        progress_show(number_in(status, "progress"), "%s",
                      phrase_text(value_get(status, "stage")).text);
    }
    progress_clear();
    const msgpack_object *report = value_get(status, "last");
    if (status && !report)
        error_record(error, ERROR_CANCELLED, NULL, "narxd restarted during the fit; run it again");
    else if (value_get(report, "error"))
        wire_read_error(value_get(report, "error"), error);
    else
        return report;
    return NULL;
}
