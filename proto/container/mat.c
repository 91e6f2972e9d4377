// After MathWorks' "MAT-File Format". libmatio is not used, since it crashes if memory runs out.
#include "proto/container/mat.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

// The format's data types and array classes, which it calls miINT8, mxCELL_CLASS and so on.
enum { MI_INT8 = 1, MI_INT32 = 5, MI_UINT32 = 6, MI_DOUBLE = 9 };
enum { MI_MATRIX = 14, MI_COMPRESSED = 15, MI_UTF16 = 17 };
enum { MX_CELL = 1, MX_CHAR = 4, MX_DOUBLE = 6 };
enum { TAG_SIZE = 8 };

// In the machine's byte order, which the header records.
struct mat {
    msgpack_sbuffer bytes;
    bool failed;
};

static void put(struct mat *mat, const void *bytes, size_t size)
{
    mat->failed = mat->failed || (size && msgpack_sbuffer_write(&mat->bytes, bytes, size) != 0);
}

static void put_element(struct mat *mat, uint32_t type, const void *bytes, size_t size)
{
    put(mat, (uint32_t[]){type, (uint32_t)size}, TAG_SIZE);
    put(mat, bytes, size);
    put(mat, (char[TAG_SIZE]){0}, type == MI_COMPRESSED ? 0 : -size % TAG_SIZE);
}

// Returns where it starts, for end_array.
static size_t begin_array(struct mat *mat, uint32_t class, size_t rows, size_t columns,
                          const char *name)
{
    size_t start = mat->bytes.size;
    put_element(mat, MI_MATRIX, NULL, 0);
    put_element(mat, MI_UINT32, (uint32_t[]){class, 0}, 8);
    put_element(mat, MI_INT32, (int32_t[]){(int32_t)rows, (int32_t)columns}, 8);
    put_element(mat, MI_INT8, name, strlen(name));
    return start;
}

static void end_array(struct mat *mat, size_t start)
{
    if (!mat->failed)
        memcpy(mat->bytes.data + start + 4, &(uint32_t){mat->bytes.size - start - TAG_SIZE}, 4);
}

// As UTF-16, which is what MATLAB holds and the only form in which Octave reads more than ASCII.
// SciPy cannot load a file with a surrogate pair, so a character beyond U+FFFF gets a stand-in.
static void put_text(struct mat *mat, const char *name, const char *text)
{
    size_t left = strlen(text), size = 2 * left + 2, room = size;
    char *wide = malloc(size), *end = wide, *rest = (char *)text;
    iconv_t converter = iconv_open("UCS-2//TRANSLIT", "UTF-8");
    bool opened = (intptr_t)converter != -1;
    mat->failed |= !wide || !opened || iconv(converter, &rest, &left, &end, &room) == (size_t)-1;
    size_t start = begin_array(mat, MX_CHAR, *text != '\0', (size - room) / 2, name);
    put_element(mat, MI_UTF16, wide, size - room);
    end_array(mat, start);
    if (opened)
        iconv_close(converter);
    free(wide);
}

static void compress_from(struct mat *mat, size_t start)
{
    uLongf size = mat->bytes.size - start, packed_size = compressBound(size);
    Bytef *packed = mat->failed ? NULL : malloc(packed_size);
    mat->failed =
        !packed || compress(packed, &packed_size, (Bytef *)mat->bytes.data + start, size) != Z_OK;
    mat->bytes.size = start;
    put_element(mat, MI_COMPRESSED, packed, packed_size);
    free(packed);
}

// Only matrices are compressed, which can be large and mostly zero.
static void put_variable(struct mat *mat, const struct mat_variable *variable)
{
    if (variable->kind == MAT_KIND_TEXT) {
        put_text(mat, variable->name, *variable->texts);
        return;
    }
    bool cells = variable->kind == MAT_KIND_TEXTS;
    size_t start = begin_array(mat, cells ? MX_CELL : MX_DOUBLE, variable->rows, variable->columns,
                               variable->name);
    for (size_t i = 0; cells && i < variable->rows; i++)
        put_text(mat, "", variable->texts[i]);
    if (!cells)
        put_element(mat, MI_DOUBLE, variable->numbers,
                    variable->rows * variable->columns * sizeof(double));
    end_array(mat, start);
    if (variable->kind == MAT_KIND_MATRIX)
        compress_from(mat, start);
}

bool container_write_mat(const struct mat_variable *variables, size_t count, const char *key,
                         struct writer *writer, struct error *error)
{
    static const struct {
        char title[124];
        uint16_t version, byte_order;
    } header = {"MATLAB 5.0 MAT-file, written by narxd", 0x100, 'M' << 8 | 'I'};
    struct mat mat = {0};
    put(&mat, &header, sizeof header);
    for (size_t i = 0; i < count; i++)
        put_variable(&mat, &variables[i]);
    if (!mat.failed)
        writer_bin(writer, key, mat.bytes.data, mat.bytes.size);
    msgpack_sbuffer_destroy(&mat.bytes);
    return !mat.failed || error_no_memory(error);
}
