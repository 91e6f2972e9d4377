// From samples as sent to an even series: order, gaps and decimation.
#pragma once

#include "daemon/core/online/parts.h"

void session_sampling_init(struct session *session);
void session_take_samples(struct session *session, const double *samples, size_t count);
// `lost` samples are missing here; INFINITY starts a separate run.
void session_note_gap(struct session *session, double lost);

// In seconds, or 0 if unknown: between the rig's samples, and between results.
double session_sample_period(const struct session *session);
double session_result_period(const struct session *session);
