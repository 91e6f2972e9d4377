// A session's status, as docs/reference/status.md describes it.
#pragma once

#include "daemon/core/online/parts.h"

// Adds it to the open map. Unless `full`, it leaves out the settings, curves and multi-step fit.
void status_query(struct session *session, bool full, struct writer *writer);
