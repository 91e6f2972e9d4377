// A second session that answers queries as the first would, and does not hold it up.
#include <sys/param.h>

#include "daemon/core/session/parts.h"

struct session *session_copy(const struct session *session, const struct session_verb *verb,
                             struct error *error)
{
    struct writer saved = {0};
    struct session needed = *session;
    size_t rows = MAX(verb->rows, MAX(session->span, session->spec.settings.validation.window));
    needed.history.kept = MIN(session->history.kept, rows);
    needed.ensemble.search = NULL;
    session_save(&needed, NULL, &saved);
    msgpack_unpacked tree = {0};
    const msgpack_object *snapshot = writer_decode(&saved, &tree);
    struct session *copy = NULL;
    if (snapshot || error_no_memory(error))
        copy = session_load(snapshot, &(struct session_limits){SIZE_MAX, SIZE_MAX}, error);
    msgpack_unpacked_destroy(&tree);
    writer_free(&saved);
    return copy;
}
