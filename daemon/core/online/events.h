// Sending a session's events to its sink.
#pragma once

#include "daemon/core/online/parts.h"

void session_archive_events(struct session *session, const struct archive *archive);
// Sends one as it is.
void session_send(struct session *session, enum event_kind kind, struct session_event event);
// `output` is a place among the outputs, or negative. Kinds that could flood are sent once in a
// while.
void session_emit(struct session *session, enum event_kind kind, int output, const char *format,
                  ...) __attribute__((format(printf, 4, 5)));
