// The daemon's counters and its sessions' figures, in Prometheus's text format.
#pragma once

#include "daemon/net/http/exchange.h"

// Serves /metrics.
void metrics_start(struct exchange *exchange);
