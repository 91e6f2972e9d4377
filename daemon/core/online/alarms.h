// Between a session and its monitor: what the monitor is told, and how its alarms are published.
#pragma once

#include "daemon/core/online/parts.h"

void session_monitor_init(struct session *session);
// Tells the learner, and subscribers unless a reference is there to say more.
void session_note_change(struct session *session, size_t output);
struct learnt_output session_learnt_output(const struct session *session, size_t output);
// Once the newest row is complete.
void session_follow_references(struct session *session);
// Adds `monitoring` and `alarms` to the open map.
void session_write_alarms(const struct session *session, struct writer *writer);
