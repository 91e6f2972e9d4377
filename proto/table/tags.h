// The tags of a table in long form, and which wanted name means which.
//
// A tag is one signal. Its key may have several parts, such as InfluxDB's field and measurement.
// A name finds it by any one part, or by several with points between them.
#pragma once

#include "proto/base/span.h"
#include "proto/table/types.h"

enum { TAG_LIMIT = 16384 };
#define TAG_UNWANTED SIZE_MAX

struct tag_set;

// `values` is the column that holds them all. Returns NULL if memory ran out.
struct tag_set *tags_new(const struct table_options *options, const struct table_column *values);
void tags_free(struct tag_set *set);

// Sets the entry's `column`, which may be TAG_UNWANTED, and `first`.
bool tags_find(struct tag_set *set, const struct span *parts, size_t count, struct span unit,
               struct table_entry *entry, struct error *error);

size_t tags_column_count(const struct tag_set *set);
// After the last line. Fails unless each name found one tag. A stamp's column is left alone.
bool tags_describe(const struct tag_set *set, struct table_column *columns, struct error *error);
