#include "proto/rig/packing.h"

#include <endian.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

static const unsigned char type_sizes[] = {8, 4, 1, 2, 4, 8, 1, 2, 4, 8};

bool packing_init(struct packing *packing, const struct rig_settings *settings,
                  struct rig_fields fields, struct error *error)
{
    bool natural = value_is_text(settings->align, "natural");
    double align = settings->align && !natural ? value_number(settings->align) : 1;
    if (align != 1 && align != 2 && align != 4 && align != 8)
        return error_at(error, settings->align, "align must be 1, 2, 4, 8 or natural");
    size_t end = 0, widest = 1;
    for (size_t i = 0; i < fields.count; i++) {
        size_t size = type_sizes[fields.at[i].type], boundary = natural ? size : (size_t)align;
        fields.at[i].offset = roundup(end, boundary);
        end = fields.at[i].offset + size;
        widest = MAX(widest, boundary);
    }
    *packing = (struct packing){.fields = fields,
                                .big = settings->byte_order == RIG_BIG,
                                .prefix = settings->prefix,
                                .prefix_size = settings->prefix ? settings->prefix_size : 0,
                                .size = roundup(end, widest),
                                .padding = roundup(end, widest) - end};
    for (size_t i = 0; packing->prefix == PREFIX_VALUES && i < fields.count; i++)
        if (type_sizes[fields.at[i].type] * fields.count != packing->size)
            return error_at(error, settings->fields,
                            "a prefix of values counts an array, so all fields need one size");
    return true;
}

static inline uint64_t load(const char *bytes, size_t size, bool big)
{
    uint64_t bits = 0;
    if (size == sizeof bits)
        memcpy(&bits, bytes, sizeof bits);
    else
        memcpy(&bits, bytes, size);
    return big ? be64toh(bits) >> (64 - 8 * size) : le64toh(bits);
}

static void store(char *bytes, size_t size, bool big, uint64_t bits)
{
    bits = big ? htobe64(bits << (64 - 8 * size)) : htole64(bits);
    memcpy(bytes, &bits, size);
}

union bits {
    uint64_t wide;
    double f64;
};

union narrow_bits {
    uint32_t narrow;
    float f32;
};

static inline double to_number(enum rig_type type, uint64_t bits)
{
    if (type == TYPE_F64)
        return (union bits){bits}.f64;
    if (type == TYPE_F32)
        return (union narrow_bits){(uint32_t)bits}.f32;
    unsigned spare = 64 - 8 * type_sizes[type];
    return type < TYPE_I8 ? (double)bits : (double)((int64_t)(bits << spare) >> spare);
}

static uint64_t to_bits(enum rig_type type, double number)
{
    if (type == TYPE_F64)
        return (union bits){.f64 = number}.wide;
    if (type == TYPE_F32)
        return (union narrow_bits){.f32 = (float)number}.narrow;
    bool is_signed = type >= TYPE_I8;
    double range = ldexp(1, 8 * type_sizes[type] - is_signed);
    double whole = fmin(fmax(round(number), is_signed ? -range : 0), nextafter(range, 0));
    return isnan(number) ? 0 : is_signed ? (uint64_t)(int64_t)whole : (uint64_t)whole;
}

static size_t prefix_unit(const struct packing *packing)
{
    if (packing->prefix == PREFIX_VALUES)
        return packing->size / packing->fields.count;
    return packing->prefix == PREFIX_RECORDS ? packing->size : 1;
}

uint64_t packing_read_prefix(const struct packing *packing, const char *bytes)
{
    return load(bytes, packing->prefix_size, packing->big);
}

uint64_t packing_body_size(const struct packing *packing, uint64_t prefix)
{
    return MIN(prefix, UINT32_MAX) * prefix_unit(packing);
}

void packing_read(const struct packing *packing, const char *record, double *row)
{
    for (size_t i = 0; i < packing->fields.count; i++) {
        const struct rig_field *field = &packing->fields.at[i];
        if (field->column != RIG_UNUSED)
            row[field->column] = to_number(
                field->type, load(record + field->offset, type_sizes[field->type], packing->big));
    }
}

size_t packing_most_records(const struct packing *packing, size_t bytes)
{
    bytes -= packing->prefix_size;
    if (packing->prefix_size && packing->prefix_size < sizeof(uint32_t))
        bytes = MIN(bytes, packing_body_size(packing, (1U << 8 * packing->prefix_size) - 1));
    return MAX(bytes / packing->size, 1);
}

void packing_write(const struct packing *packing, const double *rows, size_t count, size_t width,
                   char *packet)
{
    if (packing->prefix_size)
        store(packet, packing->prefix_size, packing->big,
              count * packing->size / prefix_unit(packing));
    char *record = memset(packet + packing->prefix_size, 0, count * packing->size);
    for (; count; count--, rows += width, record += packing->size)
        for (size_t i = 0; i < packing->fields.count; i++) {
            const struct rig_field *field = &packing->fields.at[i];
            store(record + field->offset, type_sizes[field->type], packing->big,
                  to_bits(field->type, rows[field->column]));
        }
}
