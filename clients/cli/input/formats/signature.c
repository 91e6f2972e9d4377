#include "clients/cli/input/formats/signature.h"

#include <string.h>

#include "clients/cli/input/formats/matlab_framing.h"

static const char unpack[] = "unpack it first";
static const char convert[] = "convert it to CSV, as the manual's page on formats shows";

#define MARK(offset, text)                                                                         \
    offset,                                                                                        \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

static const struct signature {
    size_t offset;
    struct span mark;
    const char *name, *advice;
    const struct binary_format *format;
} signatures[] = {
    {MARK(0, "PK\3\4"), .format = &workbook_format},
    {MARK(0, "TDSm"), .format = &tdms_format},
    {MARK(0, "TDSh"), "the index of a TDMS file", "give the .tdms file itself"},
    {MARK(0, "\xd0\xcf\x11\xe0"), "an Excel 97 workbook (.xls), or one with a password",
     "save it as .xlsx, with none"},
    {MARK(0, "Octave-1-"), "in Octave's binary format", "use save -v7"},
    {MARK(0, "MDF     "), "an MDF file", convert},
    {MARK(0, "UnFinMF "), "an MDF file", convert},
    {MARK(0, "PAR1\x15"), "a Parquet file", convert},
    {MARK(0, "ARROW1\0"), "an Arrow file", convert},
    {MARK(0, "\x89HDF"), "an HDF5 file", convert},
    {MARK(0, "\x93NUMPY"), "a NumPy array", convert},
    {MARK(0, "SQLite format 3\0"), "an SQLite database", convert},
    {MARK(8, "WAVEfmt "), "a WAV file", convert},
    {MARK(0, "\x1f\x8b"), "packed twice", unpack},
    {MARK(0, "\3757zXZ"), "packed by xz", unpack},
    {MARK(0, "\x28\xb5\x2f\xfd"), "packed by zstd", unpack},
    {MARK(4, "1AY&SY"), "packed by bzip2", unpack},
    {MARK(0, "7z\xbc\xaf"), "a 7-Zip archive", unpack},
    {MARK(257, "ustar\0"), "a tar archive", unpack},
    {MARK(257, "ustar  \0"), "a tar archive", unpack},
};

// One variable reads as a table, but a second would be taken for more of its rows.
static bool is_octave_workspace(struct span start)
{
    static const char title[] = "# Created by Octave", name[] = "\n# name: ";
    if (start.length < sizeof title || memcmp(start.text, title, sizeof title - 1) != 0)
        return false;
    const char *first = memmem(start.text, start.length, name, sizeof name - 1);
    return first && memmem(first + 1, (size_t)(span_end(start) - first - 1), name, sizeof name - 1);
}

bool signature_recognise(struct span start, const struct binary_format **format,
                         struct error *error)
{
    *format = NULL;
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++) {
        const struct signature *known = &signatures[i];
        if (start.length < known->offset + known->mark.length ||
            memcmp(start.text + known->offset, known->mark.text, known->mark.length) != 0)
            continue;
        *format = known->format;
        return *format || error_set(error, ERROR_INVALID, "it is %s, which is not read; %s",
                                    known->name, known->advice);
    }
    if (is_octave_workspace(start))
        return error_set(
            error, ERROR_INVALID,
            "it holds variables in Octave's text format, which is not read; use save -v7");
    if (matlab_version(start) != MATLAB_NONE)
        *format = &matlab_format;
    return true;
}
