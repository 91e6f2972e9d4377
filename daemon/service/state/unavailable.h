// Sessions that are stored but cannot be served, because they are damaged or past a limit.
//
// Each keeps its name and all that is stored of it, until it is rolled back or deleted. It is a
// `struct hosted_session` with a `trouble` and no core.
#pragma once

#include "daemon/service/state/hosted.h"

// Copies the name, place and trouble of a session that is in no service.
bool unavailable_add(struct service *service, const struct hosted_session *failed,
                     struct error *error);
// NULL if there is none of that name.
struct hosted_session *unavailable_find(const struct service *service, const char *name);
// Drops the list's reference.
void unavailable_remove(struct hosted_session *hosted);

// Adds `unavailable` to the open map, with those that match the pattern, if there are any at all.
void unavailable_write(const struct service *service, const char *pattern, struct writer *writer);
