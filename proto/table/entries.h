// Turning each line of a table in long form into an entry or a notice.
#pragma once

#include "proto/table/rows.h"
#include "proto/table/tags.h"

bool entries_take(struct rows *rows, struct tag_set *tags, const struct line *line,
                  struct error *error);
// Tells the handler of the columns, which are known only now.
bool entries_finish(const struct rows *rows, const struct tag_set *tags, struct error *error);
