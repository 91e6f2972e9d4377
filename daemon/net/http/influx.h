// What InfluxDB's clients call in order to write, in its versions 1 and 2.
#pragma once

#include "daemon/net/http/exchange.h"

bool influx_has_path(const char *path);
// Sets the exchange's response or its `start`. False, with its error set, if it is refused.
bool influx_choose(struct exchange *exchange, const char *method, const char *path);
