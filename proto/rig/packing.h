// Fixed binary records: where each field lies, and reading and writing the numbers.
#pragma once

#include "proto/rig/settings.h"

struct packing {
    struct rig_fields fields; // borrowed
    bool big;
    enum rig_prefix prefix;
    size_t prefix_size; // 0 without a prefix
    size_t size;        // of a record, with the padding at its end
    size_t padding;
};

// Gives each of `fields` its offset.
bool packing_init(struct packing *packing, const struct rig_settings *settings,
                  struct rig_fields fields, struct error *error);

uint64_t packing_read_prefix(const struct packing *packing, const char *bytes);
// How many bytes follow a prefix of this value. It saturates.
uint64_t packing_body_size(const struct packing *packing, uint64_t prefix);
// Stores each used field in its column.
void packing_read(const struct packing *packing, const char *record, double *row);

// The most records that one packet of up to `bytes` can hold, and at least 1.
size_t packing_most_records(const struct packing *packing, size_t bytes);
// Writes a packet of `prefix_size + count * size` bytes. An integer field takes the nearest value
// that it can hold, and 0 for an unknown.
void packing_write(const struct packing *packing, const double *rows, size_t count, size_t width,
                   char *packet);
