// Traces are columns that a format stores each by itself: lining them up into sheets, and writing
// their rows.
#pragma once

#include "clients/cli/input/formats/binary.h"

enum { TRACE_LIMIT = 65536, TRACE_UNIT_SIZE = 64 };

enum trace_kind { TRACE_NUMBERS, TRACE_MOMENTS /* Unix seconds */, TRACE_TEXTS };

struct trace {
    char name[SHEET_NAME_SIZE], unit[TRACE_UNIT_SIZE];
    const char *group;
    enum trace_kind kind;
    const char *flaw; // why it cannot be read, as in "is complex", or NULL
    uint64_t length;
    uint64_t batch;     // values in its last write, by which it may be ahead of the others
    double increment_s; // of a waveform, or 0
    double start_s;     // of a waveform, on any clock, or NaN
    double offset_s;    // the time that the first value is given
    void *handle;       // these two are the format's
    size_t part;
    size_t sheet; // and these are filled in
    uint64_t first_row;
    bool needed;
};

struct trace_list {
    struct trace *all;
    size_t count, room;
    size_t first_of[SHEET_LIMIT];
};

// Copies the trace into a sheet that it lines up with, or else a new one.
bool trace_add(struct trace_list *list, struct binary_file *binary, const struct trace *trace,
               struct error *error);

struct trace_reader {
    // Once it is known which are `needed`. May be NULL.
    bool (*prepare)(struct binary_file *binary, struct error *error);
    bool (*read)(struct binary_file *binary, const struct trace *trace, uint64_t first,
                 size_t count, double *values, struct error *error);
    // The text that a value of TRACE_TEXTS stands for.
    bool (*text)(struct binary_file *binary, double value, struct span *text, struct error *error);
};

bool trace_write(struct trace_list *list, const struct trace_reader *reader,
                 struct binary_file *binary, size_t index, struct sheet *sheet,
                 struct error *error);
