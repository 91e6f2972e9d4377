#include "daemon/store/columns.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

// A packed column is one of these bytes, then its values as little-endian doubles.
enum form {
    FORM_PLAIN,      // every value
    FORM_CONSTANT,   // the first
    FORM_RAMP,       // the first two
    FORM_DIFFERENCE, // none
    FORM_COUNT
};

static size_t stored_values(enum form form, size_t rows)
{
    return form == FORM_PLAIN ? rows : form == FORM_CONSTANT ? 1 : form == FORM_RAMP ? 2 : 0;
}

// What `form` gives for a row of the column that starts at `first`.
static inline double implied(enum form form, const struct table_view *table, const double *first,
                             size_t row)
{
    if (form == FORM_CONSTANT)
        return *first;
    const double *cell = first + row * table->row_stride;
    double value = form == FORM_RAMP
                       ? *first + (double)row * (first[table->row_stride] - *first)
                       : *(cell - 2 * table->column_stride) - *(cell - table->column_stride);
    return isnan(value) ? NAN : value; // CPUs differ in the NaN that arithmetic gives
}

static inline uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline bool has_form(enum form form, const struct table_view *table, const double *first)
{
    for (size_t row = 0; row < table->rows; row++)
        if (bits_of(first[row * table->row_stride]) != bits_of(implied(form, table, first, row)))
            return false;
    return true;
}

static enum form shortest_form(const struct table_view *table, size_t column)
{
    const double *first = table->values + column * table->column_stride;
    if (column >= 2 && has_form(FORM_DIFFERENCE, table, first))
        return FORM_DIFFERENCE;
    if (has_form(FORM_CONSTANT, table, first))
        return FORM_CONSTANT;
    return has_form(FORM_RAMP, table, first) ? FORM_RAMP : FORM_PLAIN;
}

bool columns_pack(const struct table_view *table, msgpack_sbuffer *packed)
{
    char *at = buffer_resize(packed, table->columns * (1 + table->rows * sizeof(double)));
    if (!at)
        return false;
    for (size_t column = 0; column < table->columns; column++) {
        enum form form = shortest_form(table, column);
        const double *value = table->values + column * table->column_stride;
        size_t count = stored_values(form, table->rows), stride = table->row_stride;
        *at++ = (char)form;
        for (size_t row = 0; row < count; row++, at += sizeof *value)
            memcpy(at, value + row * stride, sizeof *value);
    }
    packed->size = (size_t)(at - packed->data);
    return true;
}

bool columns_unpack(const msgpack_sbuffer *packed, size_t rows, size_t columns, double *values)
{
    const struct table_view table = {values, rows, columns, 1, rows};
    size_t used = 0;
    for (size_t column = 0; column < columns; column++, values += rows) {
        enum form form = used < packed->size ? (unsigned char)packed->data[used++] : FORM_COUNT;
        size_t count = stored_values(form, rows), bytes = count * sizeof *values;
        if (form >= FORM_COUNT || count > rows || bytes > packed->size - used ||
            (form == FORM_DIFFERENCE && column < 2))
            return false;
        memcpy(values, packed->data + used, bytes);
        used += bytes;
        for (size_t row = count; row < rows; row++)
            values[row] = implied(form, &table, values, row);
    }
    return used == packed->size;
}
