// A second session in the same state, for work that must not hold up the first.
#include "daemon/core/session/session.h"

struct session *session_copy(const struct session *session, struct error *error)
{
    struct writer saved = {0};
    session_save(session, NULL, &saved);
    msgpack_unpacked tree = {0};
    const msgpack_object *snapshot = writer_decode(&saved, &tree);
    struct session *copy = NULL;
    if (snapshot || error_no_memory(error))
        copy = session_load(snapshot, &(struct session_limits){SIZE_MAX, SIZE_MAX}, error);
    msgpack_unpacked_destroy(&tree);
    writer_free(&saved);
    return copy;
}
