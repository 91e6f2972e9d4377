// For formats that store each column by itself: lining columns up into sheets, and writing rows.
#pragma once

#include "clients/cli/input/book/book.h"

enum { SERIES_LIMIT = 65536, SERIES_UNIT_SIZE = 64 };

enum series_kind { SERIES_NUMBERS, SERIES_MOMENTS /* Unix seconds */, SERIES_TEXTS };

struct series {
    char name[BOOK_NAME_SIZE], unit[SERIES_UNIT_SIZE];
    const char *group;
    enum series_kind kind;
    const char *flaw; // why it cannot be read, as in "is complex", or NULL
    uint64_t length;
    uint64_t batch;     // values in its last write, by which it may be ahead of its fellows
    double increment_s; // of a waveform, or 0
    double start_s;     // of a waveform, on any clock, or NaN
    double offset_s;    // the time that the first value is given
    void *origin;       // these two are the format's
    size_t part;
    size_t sheet; // and these are filled in
    uint64_t first_row;
    bool needed;
};

struct series_list {
    struct series *all;
    size_t count, room;
    size_t first_of[BOOK_SHEET_LIMIT];
};

// Copies the series into a sheet that it lines up with, or else a new one.
bool series_add(struct series_list *list, struct book *book, const struct series *series,
                struct error *error);

struct series_reader {
    // Once it is known which are `needed`. May be NULL.
    bool (*prepare)(struct book *book, struct error *error);
    bool (*read)(struct book *book, const struct series *series, uint64_t first, size_t count,
                 double *values, struct error *error);
    // The text that a value of SERIES_TEXTS stands for.
    bool (*text)(struct book *book, double value, struct span *text, struct error *error);
};

bool series_write(struct series_list *list, const struct series_reader *reader, struct book *book,
                  size_t index, struct sheet *sheet, struct error *error);
