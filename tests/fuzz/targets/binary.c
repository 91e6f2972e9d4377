// TDMS files and the framing of MAT-files, as they are. Any other input is the XML of a workbook's
// parts, with a form feed after each, since no mutation of an archive would pass its checksums.
#include <sys/mman.h>
#include <unistd.h>

#include "clients/cli/input/formats/matlab_framing.h"
#include "clients/cli/input/formats/signature.h"
#include "proto/container/zip.h"
#include "tests/fuzz/fuzz.h"

static FILE *memory_file(const void *bytes, size_t size)
{
    FILE *file = fdopen(memfd_create("book", MFD_CLOEXEC), "w+");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fflush(file) == 0);
    return file;
}

static FILE *workbook_of(struct span parts)
{
    static const char *const paths[] = {"xl/0.xml",
                                        "xl/strings.xml",
                                        "xl/styles.xml",
                                        "xl/workbook.xml",
                                        "xl/_rels/workbook.xml.rels",
                                        "_rels/.rels"};
    struct zip_member members[sizeof paths / sizeof *paths];
    size_t count = 0;
    for (const char *end = NULL;
         count < sizeof paths / sizeof *paths && (end = memchr(parts.text, '\f', parts.length));
         parts = span_between(end + 1, span_end(parts)), count++)
        members[count] = (struct zip_member){paths[count], parts.text, (size_t)(end - parts.text)};
    if (!count)
        return memory_file(parts.text, parts.length);
    struct writer writer = {0};
    msgpack_unpacked archive = {0};
    REQUIRE(container_write_zip(members, count, NULL, &writer, &(struct error){0}));
    REQUIRE(msgpack_unpack_next(&archive, writer.buffer.data, writer.buffer.size, NULL) > 0);
    FILE *file = memory_file(archive.data.via.bin.ptr, archive.data.via.bin.size);
    msgpack_unpacked_destroy(&archive);
    writer_free(&writer);
    return file;
}

// Whatever the cells hold, the text has whole lines, and closes its quotes on each.
static void require_lines(FILE *text)
{
    bool quoted = false;
    int last = '\n';
    for (int letter, left = 1 << 16; (letter = getc_unlocked(text)) != EOF; last = letter) {
        quoted ^= letter == '"';
        REQUIRE(letter >= ' ' || (letter == '\n' && !quoted));
        if (!--left)
            return;
    }
    REQUIRE(last == '\n');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"u", "y"};
    static struct binary_file matlab;
    const struct span bytes = {size ? (const char *)data : "", size};
    const struct binary_format *format = NULL;
    struct error error = {0};
    if (!signature_recognise(bytes, &format, &error))
        return 0;
    FILE *file = format ? memory_file(bytes.text, size) : workbook_of(bytes);
    FILE *text = memory_file("", 0);
    matlab.descriptor = fileno(file);
    matlab.size = size;
    *matlab.left_out = '\0';
    const struct format_options options = {.names = names, .count = size % 3};
    if (format == &matlab_format
            ? !matlab_unpack(&matlab, matlab_version(bytes), text, &error)
            : !binary_extract(format ? format : &workbook_format, fileno(file), &options, text,
                              &(struct binary_extract){0}, &error))
        require_explained(&error);
    else if (format != &matlab_format)
        require_lines(text);
    fclose(text);
    fclose(file);
    return 0;
}
