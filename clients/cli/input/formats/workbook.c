#include "clients/cli/input/formats/workbook.h"

#include <ctype.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "clients/cli/base/scratch.h"

// While the parts that the sheets share are read.
struct opening {
    struct binary_file *binary;
    struct workbook *workbook;
    char main[WORKBOOK_PATH_SIZE], styles[WORKBOOK_PATH_SIZE], strings[WORKBOOK_PATH_SIZE];
    int folder_length; // of `main`
    size_t relationships;
    bool in_formats, in_styles, phonetic;
};

size_t workbook_index(const char *text)
{
    size_t index = 0, digits = 0;
    for (; is_digit(text[digits]) && digits < 12; digits++)
        index = 10 * index + (size_t)(text[digits] - '0');
    return digits && !text[digits] ? index : SIZE_MAX;
}

static bool is_true(const char *text)
{
    return strcmp(text, "1") == 0 || strcmp(text, "true") == 0;
}

static bool take_relationship(struct part *part, const char *name, const char **attributes)
{
    struct opening *opening = part->context;
    const char *type = strrchr(part_attribute(attributes, "Type"), '/');
    const char *target = part_attribute(attributes, "Target");
    const char *id = part_attribute(attributes, "Id");
    if (strcmp(name, "Relationship") != 0 || !type)
        return true;
    char path[WORKBOOK_PATH_SIZE];
    snprintf(path, sizeof path, "%.*s%s", *target == '/' ? 0 : opening->folder_length,
             opening->main, target + (*target == '/'));
    if (strcmp(type, "/officeDocument") == 0 && !*opening->main)
        memcpy(opening->main, path, sizeof path);
    else if (strcmp(type, "/styles") == 0)
        memcpy(opening->styles, path, sizeof path);
    else if (strcmp(type, "/sharedStrings") == 0)
        memcpy(opening->strings, path, sizeof path);
    if (++opening->relationships > 4 * SHEET_LIMIT)
        return workbook_damaged("it has too many parts", part->error);
    for (size_t i = 0; i < opening->binary->count; i++)
        if (strcmp(opening->workbook->ids[i], id) == 0)
            memcpy(opening->workbook->paths[i], path, sizeof path);
    return true;
}

static bool take_sheet(struct part *part, const char *name, const char **attributes)
{
    struct opening *opening = part->context;
    struct workbook *workbook = opening->workbook;
    if (strcmp(name, "workbookPr") == 0)
        workbook->from_1904 |= is_true(part_attribute(attributes, "date1904"));
    if (strcmp(name, "calcPr") == 0)
        workbook->uncalculated = is_true(part_attribute(attributes, "fullCalcOnLoad"));
    if (strcmp(name, "sheet") != 0)
        return true;
    if (!binary_add_sheet(opening->binary, part_attribute(attributes, "name"), part->error))
        return false;
    snprintf(workbook->ids[opening->binary->count - 1], WORKBOOK_PATH_SIZE, "%s",
             part_attribute(attributes, "id"));
    return true;
}

// ECMA-376, part 1, 18.8.30. Those from 27 to 36 and from 50 to 58 are East Asian.
static uint8_t built_in_format(size_t id)
{
    if ((id >= 18 && id <= 22) || (id >= 32 && id <= 35) || (id >= 45 && id <= 47))
        return MOMENT_CLOCK;
    return (id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? MOMENT_DATE
                                                                                      : 0;
}

// Letters after a digit's placeholder, in quotes, or in brackets other than [h] are only shown.
static uint8_t custom_format(const char *code)
{
    uint8_t parts = 0;
    for (; *code && !strchr("0#?;", *code); code++) {
        char letter = (char)tolower((unsigned char)*code);
        size_t inside = strspn(code + 1, "hHmMsS");
        if (letter == 'h' || letter == 's' || (letter == '[' && inside && code[1 + inside] == ']'))
            return MOMENT_CLOCK;
        if (strchr("ymd", letter))
            parts = MOMENT_DATE;
        else if (strchr("\\_*", letter))
            code += code[1] != '\0';
        else if (strchr("\"[", letter) && !(code = strchr(code + 1, letter == '"' ? '"' : ']')))
            break;
    }
    return parts;
}

static bool take_style(struct part *part, const char *name, const char **attributes)
{
    struct opening *opening = part->context;
    struct workbook *workbook = opening->workbook;
    size_t id = workbook_index(part_attribute(attributes, "numFmtId"));
    opening->in_formats |= strcmp(name, "numFmts") == 0;
    opening->in_styles |= strcmp(name, "cellXfs") == 0;
    if (opening->in_formats && id < WORKBOOK_STYLE_LIMIT)
        workbook->formats[id] = custom_format(part_attribute(attributes, "formatCode"));
    if (!opening->in_styles || strcmp(name, "xf") != 0)
        return true;
    if (workbook->style_count == WORKBOOK_STYLE_LIMIT)
        return workbook_damaged("it has more styles than Excel allows", part->error);
    workbook->styles[workbook->style_count++] =
        id < WORKBOOK_STYLE_LIMIT ? workbook->formats[id] : 0;
    return true;
}

static bool end_styles(struct part *part, const char *name)
{
    struct opening *opening = part->context;
    opening->in_formats &= strcmp(name, "numFmts") != 0;
    opening->in_styles &= strcmp(name, "cellXfs") != 0;
    return true;
}

// The readings come after all of the text.
void workbook_follow_text(struct part *part, const char *name, bool *phonetic)
{
    *phonetic |= strcmp(name, "rPh") == 0;
    part->keeping = !*phonetic && strcmp(name, "t") == 0;
}

struct span workbook_text(struct part *part)
{
    enum { ESCAPE = sizeof "_x000D_" - 1 };
    char *to = part->text, *end = part->text + part->length;
    for (const char *from = to; from < end; to++) {
        bool escape = end - from >= ESCAPE && from[ESCAPE - 1] == '_' && !memcmp(from, "_x000", 5);
        *to = (char)(escape ? ' ' : *from);
        from += escape ? ESCAPE : 1;
    }
    return span_between(part->text, to);
}

static bool start_string(struct part *part, const char *name, const char **attributes)
{
    (void)attributes;
    workbook_follow_text(part, name, &((struct opening *)part->context)->phonetic);
    return true;
}

static bool end_string(struct part *part, const char *name)
{
    struct opening *opening = part->context;
    struct mapped *strings = &opening->workbook->strings, *ends = &opening->workbook->string_ends;
    if (strcmp(name, "si") != 0)
        return true;
    struct span text = workbook_text(part);
    strings->size += fwrite_unlocked(text.text, 1, text.length, strings->file);
    ends->size += fwrite_unlocked(&strings->size, 1, sizeof strings->size, ends->file);
    part->length = 0;
    opening->phonetic = false;
    return true;
}

static bool map(struct mapped *mapped, struct error *error)
{
    if (!scratch_rewind(mapped->file, error))
        return false;
    void *bytes = mmap(NULL, mapped->size + 1, PROT_READ, MAP_SHARED, fileno(mapped->file), 0);
    mapped->bytes = bytes == MAP_FAILED ? NULL : bytes;
    return mapped->bytes || error_no_memory(error);
}

static void unmap(struct mapped *mapped)
{
    if (mapped->bytes)
        munmap((void *)mapped->bytes, mapped->size + 1);
    scratch_close(mapped->file);
}

// A logger may store every value as a string of its own, so they are kept on disk.
static bool read_strings(struct opening *opening, struct error *error)
{
    struct workbook *workbook = opening->workbook;
    return (workbook->strings.file = scratch_open(error)) &&
           (workbook->string_ends.file = scratch_open(error)) &&
           package_read(&workbook->package, opening->strings,
                        &(struct part){start_string, end_string, opening, error}) &&
           map(&workbook->strings, error) && map(&workbook->string_ends, error);
}

static bool find_main_part(struct opening *opening, struct error *error)
{
    struct package *package = &opening->workbook->package;
    if (package_has(package, "content.xml"))
        return error_set(error, ERROR_INVALID,
                         "it is an OpenDocument file (.ods), which is not read; save it as .xlsx");
    if (package_has(package, "xl/workbook.bin"))
        return error_set(error, ERROR_INVALID,
                         "it is a binary workbook (.xlsb), which is not read; save it as .xlsx");
    if (package_has(package, "_rels/.rels") &&
        !package_read(package, "_rels/.rels",
                      &(struct part){take_relationship, NULL, opening, error}))
        return false;
    opening->folder_length = (int)(basename(opening->main) - opening->main);
    return *opening->main ||
           error_set(error, ERROR_INVALID, "it is a zip archive, and no workbook; unpack it first");
}

bool workbook_open(struct binary_file *binary, struct error *error)
{
    struct workbook *workbook = binary->state;
    struct package *package = &workbook->package;
    struct opening opening = {binary, workbook};
    if (!package_open(package, binary, error) || !find_main_part(&opening, error))
        return false;
    char relationships[WORKBOOK_PATH_SIZE + sizeof "_rels/.rels"];
    sprintf(relationships, "%.*s_rels/%s.rels", opening.folder_length, opening.main,
            basename(opening.main));
    for (size_t id = 0; id <= UINT8_MAX; id++)
        workbook->formats[id] = built_in_format(id);
    return package_read(package, opening.main, &(struct part){take_sheet, NULL, &opening, error}) &&
           package_read(package, relationships,
                        &(struct part){take_relationship, NULL, &opening, error}) &&
           (!*opening.styles ||
            package_read(package, opening.styles,
                         &(struct part){take_style, end_styles, &opening, error})) &&
           (!*opening.strings || read_strings(&opening, error));
}

void workbook_close(struct binary_file *binary)
{
    struct workbook *workbook = binary->state;
    unmap(&workbook->strings);
    unmap(&workbook->string_ends);
    package_close(&workbook->package);
}
