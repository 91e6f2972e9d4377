// Opening a snapshot of format 1, which held one model with no state of its own.
#pragma once

#include "daemon/core/online/parts.h"

// Loads what differs from the present format.
void session_load_format_1(struct session *session, const struct archive *archive);
