// Secrets: making them, reading them from files and comparing them.
#pragma once

#include <stddef.h>

#include "proto/base/error.h"

enum { TOKEN_SIZE = 257, TOKEN_SHORTEST = 16, TOKEN_MADE_SIZE = 33 };

// 128 random bits as hexadecimal text.
bool token_make(char token[TOKEN_MADE_SIZE], struct error *error);
// The file's first word, padded with zeros.
bool token_read(const char *path, char token[TOKEN_SIZE], struct error *error);
// Takes a time that depends on `length` alone. `token` is padded with zeros.
bool token_matches(const char token[TOKEN_SIZE], const char *offered, size_t length);
