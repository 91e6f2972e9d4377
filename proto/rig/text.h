// The text format: the reader of logged files, started afresh for each stream and after a refusal.
#pragma once

#include "proto/rig/parser.h"

extern const struct rig_parser text_parser;
