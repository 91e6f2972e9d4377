#include "proto/container/mat.h"

#include <errno.h>
#include <iconv.h>
#include <matio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/container/library.h"

#define MAT(name) LIBRARY_FUNCTION(library, Mat_##name)

// As UTF-16, which is what MATLAB holds and the only form in which Octave reads more than ASCII.
// SciPy cannot load a file with a surrogate pair, so a character beyond U+FFFF gets a stand-in.
static matvar_t *make_text(void *library, const char *name, const char *text)
{
    size_t left = strlen(text), size = 2 * left + 2, room = size;
    char *wide = malloc(size), *end = wide, *rest = (char *)text;
    iconv_t converter = iconv_open("UCS-2LE//TRANSLIT", "UTF-8");
    matvar_t *made = NULL;
    if ((intptr_t)converter != -1) {
        if (wide && iconv(converter, &rest, &left, &end, &room) != (size_t)-1)
            made = MAT(VarCreate)(name, MAT_C_CHAR, MAT_T_UTF16, 2,
                                  (size_t[]){*text != '\0', (size - room) / 2}, wide, 0);
        iconv_close(converter);
    }
    free(wide);
    return made;
}

static matvar_t *make(void *library, const struct mat_variable *variable)
{
    size_t shape[] = {variable->rows, variable->columns};
    if (variable->kind == MAT_KIND_TEXT)
        return make_text(library, variable->name, *variable->texts);
    if (variable->kind != MAT_KIND_TEXTS)
        return MAT(VarCreate)(variable->name, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, shape,
                              (void *)variable->numbers, MAT_F_DONT_COPY_DATA);
    matvar_t *cells = MAT(VarCreate)(variable->name, MAT_C_CELL, MAT_T_CELL, 2, shape, NULL, 0);
    for (size_t i = 0; cells && i < variable->rows; i++) {
        matvar_t *cell = make_text(library, NULL, variable->texts[i]);
        if (!cell) {
            MAT(VarFree)(cells);
            return NULL;
        }
        MAT(VarSetCell)(cells, (int)i, cell);
    }
    return cells;
}

// Only matrices are compressed, which can be large and mostly zero.
static bool fill(void *library, const char *path, const struct mat_variable *variables,
                 size_t count)
{
    mat_t *file = MAT(CreateVer)(path, "MATLAB 5.0 MAT-file, written by narxd", MAT_FT_MAT5);
    bool written = file;
    for (size_t i = 0; written && i < count; i++) {
        errno = 0; // libmatio goes on after some failed allocations, and writes less
        matvar_t *made = make(library, &variables[i]);
        bool large = variables[i].kind == MAT_KIND_MATRIX;
        written =
            made &&
            MAT(VarWrite)(file, made, large ? MAT_COMPRESSION_ZLIB : MAT_COMPRESSION_NONE) == 0 &&
            errno != ENOMEM;
        MAT(VarFree)(made);
    }
    return file && MAT(Close)(file) == 0 && written;
}

// libmatio writes only to a path, so it gets that of a file in memory.
bool container_write_mat(const struct mat_variable *variables, size_t count, const char *key,
                         struct writer *writer, struct error *error)
{
    void *library = library_load(MATIO_SONAME, error);
    if (!library)
        return false;
    int memory = memfd_create("mat", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", memory);
    bool filled = memory >= 0 && fill(library, path, variables, count);
    size_t size = filled ? (size_t)lseek(memory, 0, SEEK_END) : 0;
    void *bytes = filled ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, memory, 0) : MAP_FAILED;
    if (bytes == MAP_FAILED) {
        error_record(error, ERROR_IO, NULL, "cannot make the MAT-file: %m");
    } else {
        writer_bin(writer, key, bytes, size);
        munmap(bytes, size);
    }
    if (memory >= 0)
        close(memory);
    return bytes != MAP_FAILED;
}
