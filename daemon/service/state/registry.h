// The sessions that are served, in order of name.
#pragma once

#include "daemon/service/state/hosted.h"

// `error` may be NULL. An unavailable session is not found, and `error` says why.
struct hosted_session *registry_find(const struct service *service, const char *name,
                                     struct error *error);
// Lists a session that has its core, and takes the caller's reference if it succeeds.
bool registry_add(struct service *service, struct hosted_session *hosted, struct error *error);
// Marks it deleted, and leaves the list's reference to the caller.
void registry_remove(struct hosted_session *hosted);
// The index of the first session whose name comes after `name`.
size_t registry_first_after(const struct service *service, const char *name);
