#include "clients/cli/input/formats/package.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "clients/cli/input/formats/gzip.h"
#include "proto/container/library.h"

#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9
#define XML_GetCurrentByteIndex64 XML_GetCurrentByteIndex
#endif

#define ZIP(name) LIBRARY_FUNCTION(package->library, zip_##name)

// Expat holds each open element, and the whole of a tag.
enum { PIECE = 128 << 10, DEPTH_LIMIT = 64, TAG_LIMIT = 1 << 20 };

bool workbook_damaged(const char *fault, struct error *error)
{
    return error_set(error, ERROR_INVALID, "the workbook is damaged: %s", fault);
}

bool package_open(struct package *package, const struct binary_file *binary, struct error *error)
{
    if (!(package->library = library_load(ZIP_SONAME, error)))
        return false;
    package->size = binary->size;
    int code = 0, descriptor = dup(binary->descriptor);
    if ((package->archive = ZIP(fdopen)(descriptor, 0, &code)))
        return true;
    close(descriptor);
    return error_set(error, ERROR_INVALID, "it is a workbook or another zip archive, but %s",
                     code == ZIP_ER_NOZIP ? "cut off" : "damaged");
}

void package_close(struct package *package)
{
    if (package->archive)
        ZIP(discard)(package->archive);
}

bool package_has(const struct package *package, const char *path)
{
    return ZIP(name_locate)(package->archive, path, ZIP_FL_NOCASE) >= 0;
}

// Names are short, and this runs for every cell.
static const char *local_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (*at == ':')
            return at + 1;
    return name;
}

const char *part_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(local_name(*attributes), name) == 0)
            return attributes[1];
    return "";
}

struct parsing {
    struct part *part;
    XML_Parser parser;
    size_t depth;
    bool stopped; // Expat may still call once or twice
};

static void go_on_if(struct parsing *parsing, bool well)
{
    if ((parsing->stopped = !well || parsing->part->enough))
        XML_StopParser(parsing->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct parsing *parsing = context;
    struct part *part = parsing->part;
    if (!parsing->stopped)
        go_on_if(parsing, ++parsing->depth <= DEPTH_LIMIT
                              ? part->start(part, local_name(name), attributes)
                              : workbook_damaged("its XML is nested too deeply", part->error));
}

static void on_end(void *context, const char *name)
{
    struct parsing *parsing = context;
    struct part *part = parsing->part;
    parsing->depth--;
    part->keeping = false;
    if (!parsing->stopped && part->end)
        go_on_if(parsing, part->end(part, local_name(name)));
}

static void on_text(void *context, const char *text, int length)
{
    struct part *part = ((struct parsing *)context)->part;
    size_t kept = part->keeping ? MIN((size_t)length, PART_TEXT_SIZE - 1 - part->length) : 0;
    memcpy(part->text + part->length, text, kept);
    part->length += kept;
}

// The format forbids one, and its entities could expand without end.
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    struct parsing *parsing = context;
    go_on_if(parsing, workbook_damaged("its XML has a DOCTYPE", parsing->part->error));
}

// libzip checks the checksum at the end.
static bool parse(struct package *package, zip_file_t *file, uint64_t size, struct parsing *parsing)
{
    struct error *error = parsing->part->error;
    for (int64_t got = 1, fed = 0; got > 0;) {
        void *buffer = XML_GetBuffer(parsing->parser, PIECE);
        if (!buffer)
            return error_no_memory(error);
        if ((got = ZIP(fread)(file, buffer, PIECE)) < 0)
            return workbook_damaged(ZIP(file_strerror)(file), error);
        fed += got;
        package->unpacked += (uint64_t)got;
        if ((uint64_t)fed > size)
            return workbook_damaged("a part is longer than it claims", error);
        bool parsed = XML_ParseBuffer(parsing->parser, (int)got, got == 0) == XML_STATUS_OK;
        if (parsing->stopped)
            return parsing->part->enough;
        if (!parsed)
            return workbook_damaged(XML_ErrorString(XML_GetErrorCode(parsing->parser)), error);
        int64_t consumed = XML_GetCurrentByteIndex64(parsing->parser);
        if (consumed >= 0 && fed - consumed > TAG_LIMIT)
            return workbook_damaged("its XML has a tag that is too long", error);
    }
    return true;
}

bool package_read(struct package *package, const char *path, struct part *part)
{
    zip_stat_t status;
    if (ZIP(stat)(package->archive, path, ZIP_FL_NOCASE, &status) != 0)
        return workbook_damaged("a part is missing", part->error);
    if (!check_expansion(package->size, MAX(status.size, package->unpacked), part->error))
        return false;
    zip_file_t *file = ZIP(fopen_index)(package->archive, status.index, 0);
    if (!file)
        return workbook_damaged(ZIP(strerror)(package->archive), part->error);
    struct parsing parsing = {part, XML_ParserCreate(NULL)};
    XML_SetUserData(parsing.parser, &parsing);
    XML_SetElementHandler(parsing.parser, on_start, on_end);
    XML_SetCharacterDataHandler(parsing.parser, on_text);
    XML_SetStartDoctypeDeclHandler(parsing.parser, on_doctype);
    bool read =
        parsing.parser ? parse(package, file, status.size, &parsing) : error_no_memory(part->error);
    XML_ParserFree(parsing.parser);
    ZIP(fclose)(file);
    return read;
}
