// Running a session's search on another thread.
#include "daemon/core/online/parts.h"
#include "daemon/core/session/session.h"

struct search *session_offload_search(struct session *session)
{
    struct search *own = session->ensemble.search;
    return own && !own->done && !own->offloaded ? own->offloaded = search_copy(own) : NULL;
}

void session_search_run(struct search *search)
{
    search_run(search);
}

void session_return_search(struct session *session, struct search **search)
{
    struct search *own = session->ensemble.search;
    if (!own || own->offloaded != *search)
        return;
    own->offloaded = NULL;
    if (!(*search)->done)
        return;
    session->ensemble.search = *search;
    *search = own;
}

void session_search_free(struct search *search)
{
    search_free(search);
}
