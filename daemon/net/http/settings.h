// The `web` section of the configuration.
#pragma once

#include "proto/schema.h"

extern const struct field web_fields[];
