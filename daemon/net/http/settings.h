// The `web` section of the configuration.
#pragma once

#include "proto/value/schema.h"

extern const struct field web_fields[];
