// The json format: a map of fields, a list of values, or a list of either.
#pragma once

#include "proto/rig/parser.h"

extern const struct rig_parser json_parser;
