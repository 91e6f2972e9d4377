// Reading MATLAB's files, by libmatio. The variables outside any struct are one group of columns,
// and each struct is another.
#include <hdf5.h>
#include <limits.h>
#include <math.h>
#include <matio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>
#include <unistd.h>

#include "clients/cli/base/scratch.h"
#include "clients/cli/input/formats/gzip.h"
#include "clients/cli/input/formats/matlab_framing.h"
#include "clients/cli/input/formats/stored.h"
#include "clients/cli/input/formats/trace.h"
#include "proto/container/library.h"
#include "proto/table/names.h"

#define MAT(name) LIBRARY_FUNCTION(matlab->library, Mat_##name)
#define HDF5(name) LIBRARY_FUNCTION(hdf5, H5##name)

enum { DEPTH_LIMIT = 16, RANK_LIMIT = 8, MOST_COLUMNS = TABLE_COLUMN_LIMIT - 1 };

struct matlab {
    void *library;
    enum matlab_version version;
    FILE *plain;
    mat_t *file;
    struct trace_list list;
    // The last rows read of one array, in its own type and order.
    const matvar_t *held;
    uint64_t held_first;
    void *block;
};

// For the libraries' callbacks, which take no context.
static char complaint[128];
static void *hdf5;

// libmatio goes on after most faults, and only logs them.
static void take_log(int level, const char *message)
{
    if (level <= MATIO_LOG_LEVEL_CRITICAL && !*complaint)
        name_clean((struct span){message, strlen(message)}, complaint, sizeof complaint);
}

static herr_t keep_string(hid_t from, hid_t to, H5T_cdata_t *step, size_t count, size_t stride,
                          size_t other_stride, void *strings, void *other, hid_t transfer)
{
    (void)count, (void)stride, (void)other_stride, (void)strings, (void)other, (void)transfer;
    return step->command != H5T_CONV_INIT || HDF5(Tget_size)(from) == HDF5(Tget_size)(to) ? 0 : -1;
}

// Python's writers pad the name of a class where MATLAB terminates it. libmatio has HDF5 convert
// the one to the other, which turns "double" into "doubl", so that conversion is replaced.
static void keep_class_names_whole(void *library)
{
    hdf5 = library;
    hid_t string = HDF5(Tcreate)(H5T_STRING, 1);
    HDF5(Tregister)(H5T_PERS_SOFT, "keep", string, string, keep_string);
}

static bool check(bool well, struct error *error)
{
    return (well && !*complaint) || error_set(error, ERROR_INVALID, "the MAT-file is damaged%s%s",
                                              *complaint ? ": " : "", complaint);
}

static struct stored_type type_of(const matvar_t *array)
{
    size_t integer = array->class_type - MAT_C_INT8;
    if (array->class_type == MAT_C_DOUBLE || array->class_type == MAT_C_SINGLE)
        return (struct stored_type){STORED_FLOAT, array->class_type == MAT_C_DOUBLE ? 8 : 4};
    if (array->class_type >= MAT_C_INT8 && array->class_type <= MAT_C_UINT64)
        return (struct stored_type){integer % 2 ? STORED_UNSIGNED : STORED_SIGNED,
                                    1U << integer / 2};
    return (struct stored_type){0};
}

// Time runs along an array's longest dimension, and one other may count its columns.
struct shape {
    size_t rows, columns;
    int time, across; // dimensions; `across` is -1 for a vector
    bool flat;        // it has no third
};

static struct shape shape_of(const matvar_t *array)
{
    struct shape shape = {1, 1, 0, -1, array->dims && array->rank <= RANK_LIMIT};
    for (int i = 0; shape.flat && i < array->rank; i++)
        if (array->dims[i] > array->dims[shape.time])
            shape.time = i;
    for (int i = 0; shape.flat && i < array->rank; i++)
        if (i == shape.time) {
            shape.rows = array->dims[i];
        } else if (array->dims[i] != 1) {
            shape.flat = shape.across < 0;
            shape.columns = array->dims[shape.across = i];
        }
    if (!shape.flat || shape.rows > INT_MAX / MAX(shape.columns, 1))
        shape.rows = shape.columns = 0;
    return shape;
}

static bool is_scalar(const matvar_t *array)
{
    struct shape shape = array ? shape_of(array) : (struct shape){0};
    return shape.rows == 1 && shape.columns == 1 && type_of(array).size && !array->isComplex;
}

// Where a variable stands.
struct place {
    struct binary_file *binary;
    struct trace trace; // what its columns will have in common
    size_t depth;
};

// As MATLAB names the parts of a variable in a table.
static struct place inside(const struct place *place, const char *field, size_t number)
{
    struct place part = *place;
    char *end = strchr(part.trace.name, '\0');
    size_t room = sizeof part.trace.name - (size_t)(end - part.trace.name);
    if (field)
        snprintf(end, room, "%s%s", *part.trace.name ? "." : "", field);
    else
        snprintf(end, room, "%s_%zu", *part.trace.name ? "" : part.trace.group, number);
    part.depth++;
    return part;
}

static bool add_column(struct place place, void *handle, size_t part, size_t rows,
                       struct error *error)
{
    struct matlab *matlab = place.binary->state;
    place.trace.handle = handle;
    place.trace.part = part;
    place.trace.length = rows;
    return trace_add(&matlab->list, place.binary, &place.trace, error);
}

static bool add_array(struct place place, matvar_t *array, struct error *error)
{
    struct shape shape = shape_of(array);
    place.trace.flaw = array->isComplex ? "is complex" : NULL;
    if (shape.rows < 2 || shape.columns > MOST_COLUMNS)
        return true;
    for (size_t i = 0; i < shape.columns; i++)
        if (!add_column(shape.columns > 1 ? inside(&place, NULL, i + 1) : place, array, i,
                        shape.rows, error))
            return false;
    return true;
}

static matvar_t *member(const matvar_t *array, size_t element, size_t field, size_t fields)
{
    size_t at = element * fields + field;
    return array->data && at < array->nbytes / sizeof(matvar_t *) ? ((matvar_t **)array->data)[at]
                                                                  : NULL;
}

// Leaves `text` alone unless the array is a line of characters.
static void read_label(struct matlab *matlab, matvar_t *array, char *text, size_t size)
{
    if (!array || array->class_type != MAT_C_CHAR || shape_of(array).columns != 1 ||
        shape_of(array).rows >= size || MAT(VarReadDataAll)(matlab->file, array) != 0 ||
        !array->data)
        return;
    const char *end = text + size - 4;
    size_t width = array->data_size == 2 ? 2 : 1;
    for (size_t at = 0; at + width <= array->nbytes && text < end; at += width) {
        unsigned code =
            (unsigned)stored_bits((char *)array->data + at, width, BYTE_ORDER == BIG_ENDIAN);
        if (code >= 0x800) {
            *text++ = (char)(0xe0 | code >> 12);
            *text++ = (char)(0x80 | (code >> 6 & 0x3f));
        } else if (code >= 0x80 && array->data_type != MAT_T_UTF8) {
            *text++ = (char)(0xc0 | code >> 6);
        }
        *text++ =
            (char)(code < 0x80 || array->data_type == MAT_T_UTF8 ? code : 0x80 | (code & 0x3f));
        *text = '\0';
    }
}

static bool is_either(const char *name, const char *one, const char *other)
{
    return strcasecmp(name, one) == 0 || strcasecmp(name, other) == 0;
}

static bool add_variable(struct place place, matvar_t *variable, struct error *error);

// Simulink and dSPACE save a signal as a struct with its values, its name and its unit.
static bool add_element(struct place place, const matvar_t *array, size_t element,
                        char *const *names, size_t fields, struct error *error)
{
    struct matlab *matlab = place.binary->state;
    struct place signal = place;
    *signal.trace.name = '\0';
    signal.depth++;
    for (size_t i = 0; i < fields; i++) {
        matvar_t *field = member(array, element, i, fields);
        if (is_either(names[i], "name", "label"))
            read_label(matlab, field, signal.trace.name, sizeof signal.trace.name);
        else if (is_either(names[i], "unit", "units"))
            read_label(matlab, field, signal.trace.unit, sizeof signal.trace.unit);
    }
    for (size_t i = 0; i < fields; i++) {
        matvar_t *field = member(array, element, i, fields);
        bool named = place.depth && *signal.trace.name && is_either(names[i], "values", "data");
        if (!add_variable(named ? signal : inside(&place, names[i], 0), field, error))
            return false;
    }
    return true;
}

// In an array of structs, a field that is always one number is a column.
static bool add_struct(struct place place, matvar_t *array, size_t count, struct error *error)
{
    struct matlab *matlab = place.binary->state;
    size_t fields = MAT(VarGetNumberOfFields)(array);
    char *const *names = MAT(VarGetStructFieldnames)(array);
    for (size_t i = 0; count > 1 && i < fields; i++) {
        size_t scalars = 0;
        while (scalars < count && is_scalar(member(array, scalars, i, fields)))
            scalars++;
        if (scalars == count && !add_column(inside(&place, names[i], 0), array, i, count, error))
            return false;
    }
    for (size_t i = 0; fields && i < count; i++)
        if (!add_element(count > 1 ? inside(&place, NULL, i + 1) : place, array, i, names, fields,
                         error))
            return false;
    return true;
}

static bool add_variable(struct place place, matvar_t *variable, struct error *error)
{
    if (!variable || place.depth > DEPTH_LIMIT)
        return true;
    const char *name = *place.trace.name ? place.trace.name : place.trace.group;
    struct shape shape = shape_of(variable);
    size_t count = MIN(shape.rows * shape.columns, variable->nbytes / sizeof(matvar_t *));
    switch (variable->class_type) {
    case MAT_C_STRUCT:
        return add_struct(place, variable, count, error);
    case MAT_C_CELL:
        for (size_t i = 0; i < count; i++)
            if (!add_variable(inside(&place, NULL, i + 1), member(variable, i, 0, 1), error))
                return false;
        return true;
    case MAT_C_SPARSE:
        matlab_leave_out(place.binary, name, "sparse matrix");
        return true;
    case MAT_C_EMPTY: // also a class that libmatio does not know
    case MAT_C_OBJECT:
    case MAT_C_OPAQUE:
        if (variable->class_type != MAT_C_EMPTY || (shape.rows && shape.columns))
            matlab_leave_out(place.binary, name, NULL);
        return true;
    default:
        return !type_of(variable).size || add_array(place, variable, error);
    }
}

// The variables stay until the process ends.
static bool open_matlab(struct binary_file *binary, struct error *error)
{
    struct matlab *matlab = binary->state;
    char start[128], path[32];
    ssize_t size = pread(binary->descriptor, start, sizeof start, 0);
    matlab->version = matlab_version((struct span){start, (size_t)MAX(size, 0)});
    if (!(matlab->library = library_load(MATIO_SONAME, error)) ||
        !(matlab->plain = scratch_open(error)) ||
        !matlab_unpack(binary, matlab->version, matlab->plain, error))
        return false;
    snprintf(path, sizeof path, "/proc/self/fd/%d",
             matlab->version == MATLAB_5 ? fileno(matlab->plain) : binary->descriptor);
    if (matlab->version == MATLAB_7_3)
        keep_class_names_whole(matlab->library);
    // Its message is const in only some releases of libmatio.
    MAT(LogInitFunc)("narxctl", (void *)take_log);
    matlab->file = MAT(Open)(path, MAT_ACC_RDONLY);
    if (!check(matlab->file, error))
        return false;
    for (matvar_t *variable; (variable = MAT(VarReadNextInfo)(matlab->file));) {
        // What objects hold is in a variable with no name.
        if (!variable->name || !*variable->name)
            continue;
        struct place place = {binary, {.group = "workspace", .start_s = NAN}};
        if (variable->class_type == MAT_C_STRUCT)
            place.trace.group = variable->name;
        else
            place = inside(&place, variable->name, 0);
        if (!add_variable(place, variable, error))
            return false;
    }
    return check(true, error);
}

// libmatio is quick only at a run of values in the older files, and only at a slab in HDF5.
static bool read_rows(struct matlab *matlab, matvar_t *array, int first, int count, char *block)
{
    struct shape shape = shape_of(array);
    int columns = (int)shape.columns, start[RANK_LIMIT] = {0}, ones[RANK_LIMIT], edge[RANK_LIMIT];
    for (int i = 0; i < array->rank; i++) {
        ones[i] = 1;
        edge[i] = i == shape.time ? count : (int)array->dims[i];
    }
    start[shape.time] = first;
    if (matlab->version == MATLAB_7_3)
        return MAT(VarReadData)(matlab->file, array, block, start, ones, edge) == 0;
    if (shape.across < shape.time)
        return MAT(VarReadDataLinear)(matlab->file, array, block, first * columns, 1,
                                      count * columns) == 0;
    for (int i = 0; i < columns; i++, block += (size_t)count * type_of(array).size)
        if (MAT(VarReadDataLinear)(matlab->file, array, block, i * (int)shape.rows + first, 1,
                                   count) != 0)
            return false;
    return true;
}

static bool read_field(struct matlab *matlab, const struct trace *trace, uint64_t first,
                       size_t count, double *values)
{
    size_t fields = MAT(VarGetNumberOfFields)(trace->handle);
    __typeof__(Mat_VarReadDataAll) *read_all = MAT(VarReadDataAll);
    for (size_t i = 0; i < count; i++) {
        matvar_t *scalar = member(trace->handle, first + i, trace->part, fields);
        if (read_all(matlab->file, scalar) != 0 || !scalar->data)
            return false;
        values[i] = stored_number(scalar->data, type_of(scalar), BYTE_ORDER == BIG_ENDIAN);
    }
    return true;
}

static bool read_column(struct binary_file *binary, const struct trace *trace, uint64_t first,
                        size_t count, double *values, struct error *error)
{
    struct matlab *matlab = binary->state;
    matvar_t *array = trace->handle;
    if (array->class_type == MAT_C_STRUCT)
        return check(read_field(matlab, trace, first, count, values), error);
    struct shape shape = shape_of(array);
    struct stored_type type = type_of(array);
    if (matlab->held != array || matlab->held_first != first) {
        free(matlab->block);
        if (!(matlab->block = calloc(count * shape.columns, type.size)))
            return error_no_memory(error);
        if (!check_expansion(binary->size, shape.rows * shape.columns * type.size, error) ||
            !check(read_rows(matlab, array, (int)first, (int)count, matlab->block), error))
            return false;
        matlab->held = array;
        matlab->held_first = first;
    }
    bool by_rows = shape.across < shape.time;
    for (size_t i = 0; i < count; i++) {
        size_t at = by_rows ? i * shape.columns + trace->part : trace->part * count + i;
        values[i] =
            stored_number((char *)matlab->block + at * type.size, type, BYTE_ORDER == BIG_ENDIAN);
    }
    return true;
}

static bool write_variables(struct binary_file *binary, size_t index, struct sheet *sheet,
                            struct error *error)
{
    static const struct trace_reader reader = {.read = read_column};
    struct matlab *matlab = binary->state;
    return trace_write(&matlab->list, &reader, binary, index, sheet, error);
}

const struct binary_format matlab_format = {
    "a MAT-file", "group of variables", true, sizeof(struct matlab), open_matlab, write_variables};
