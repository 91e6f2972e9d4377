// The packed format: cutting a stream or a message into packets, and those into records.
#pragma once

#include "proto/rig/parser.h"

extern const struct rig_parser packed_parser;
