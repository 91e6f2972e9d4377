#include "proto/table/types.h"

const char *const table_decimal_names[] = {"auto", "point", "comma", NULL};
const char *const table_dates_names[] = {"auto", "day-first", "month-first", NULL};
const char *const table_direction_names[] = {"auto", "oldest-first", "newest-first", NULL};
