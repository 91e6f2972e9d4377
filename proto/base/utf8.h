// Checking that bytes are UTF-8, as every string in a message must be.
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool is_utf8(const void *bytes, size_t length);
