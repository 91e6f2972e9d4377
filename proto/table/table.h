// Reading text records as loggers write them, from a file, a pipe, a device or a socket.
//
// Push bytes in, and rows of the wanted columns come out through the handler. The reader works out
// the separator, header, units and decimal mark from the first lines, which it holds until then.
// Its memory is bounded, and every line that is not blank gives a row, a notice, or both.
// docs/reference/files.md states the rules.
#pragma once

#include "proto/table/types.h"

struct table;

// Returns NULL if memory ran out.
struct table *table_new(const struct table_options *options, const struct table_handler *handler);
void table_free(struct table *table);
// Holds from the first call of `begin` or `entry`.
struct table_outline table_outline(const struct table *table);

// After any of these fails, only table_free is allowed. The code is ERROR_NOT_FOUND if a name
// fits no one column.
// Bytes may be split anywhere. Push "\n" after a datagram, to end its last line.
bool table_push(struct table *table, const char *bytes, size_t size, struct error *error);
// Says that a live source has no more for now: if the lines held make sense, their rows come out.
// It costs nothing once the layout is known.
bool table_idle(struct table *table, struct error *error);
// Ends the input. Fails if it held no rows.
bool table_finish(struct table *table, struct error *error);
