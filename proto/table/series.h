// The series of a table in long form, and which wanted name means which.
//
// A series is told by its parts, such as InfluxDB's field, measurement and tags. A name finds it by
// any one part, or by several with points between them.
#pragma once

#include "proto/base/span.h"
#include "proto/table/table.h"

enum { SERIES_LIMIT = 16384 };
#define SERIES_UNWANTED SIZE_MAX

struct series_set;

// `values` is the column that holds them all. Returns NULL if memory ran out.
struct series_set *series_new(const struct table_options *options,
                              const struct table_column *values);
void series_free(struct series_set *set);

// Sets the entry's `column`, which may be SERIES_UNWANTED, and `first`.
bool series_find(struct series_set *set, const struct span *parts, size_t count, struct span unit,
                 struct table_entry *entry, struct error *error);

size_t series_column_count(const struct series_set *set);
// After the last line. Fails unless each name found one series. A stamp's column is left alone.
bool series_describe(const struct series_set *set, struct table_column *columns,
                     struct error *error);
