// MATLAB's MAT-files of level 5 in memory.
#pragma once

#include "proto/base/error.h"
#include "proto/value/writer.h"

enum mat_kind {
    MAT_KIND_SCALAR,
    MAT_KIND_VECTOR,
    MAT_KIND_MATRIX,
    MAT_KIND_TEXT,
    MAT_KIND_TEXTS, // a column of cells
};

struct mat_variable {
    const char *name;
    enum mat_kind kind;
    size_t rows, columns;
    const double *numbers;    // column by column
    const char *const *texts; // in UTF-8, one for each row
};

// Adds the file as a bin.
bool container_write_mat(const struct mat_variable *variables, size_t count, const char *key,
                         struct writer *writer, struct error *error);
