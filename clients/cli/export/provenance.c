#include "clients/cli/export/provenance.h"

#include <string.h>
#include <sys/stat.h>

#include "clients/cli/output/print.h"
#include "proto/base/now.h"

const char *origin_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : basename(path);
}

static struct writer *open_list(struct writer *list)
{
    if (!list->depth)
        writer_list(list, NULL);
    return list;
}

// A file's name may be any bytes, and JSON takes only UTF-8.
static void write_clean(struct writer *writer, const char *key, const char *text)
{
    writer_text(writer, key, phrase_clean(text).text);
}

void origin_add_file(struct origin *origin, const char *path, enum record_use use, uint64_t samples)
{
    static const char *const uses[] = {"learnt", "fitted", "tested"};
    if (use == RECORD_READ_AGAIN)
        return;
    struct writer *files = open_list(&origin->files);
    struct stat status;
    writer_map(files, NULL);
    write_clean(files, "name", origin_name(path));
    writer_text(files, "use", uses[use]);
    writer_integer(files, "samples", (int64_t)samples);
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        writer_integer(files, "bytes", status.st_size);
        writer_integer(files, "modified", status.st_mtime);
    }
    writer_end(files);
}

void origin_caution(struct origin *origin, const char *text)
{
    write_clean(open_list(&origin->cautions), NULL, text);
}

void origin_note(struct origin *origin, const char *text)
{
    write_clean(open_list(&origin->notes), NULL, text);
}

void origin_set_unit(struct origin *origin, const char *channel, const char *unit)
{
    if (!origin->units.depth)
        writer_map(&origin->units, NULL);
    write_clean(&origin->units, channel, unit);
}

static void write_command(const struct arguments *arguments, struct writer *writer)
{
    bool reads_files = arguments->command->private_daemon;
    writer_list(writer, "command");
    writer_text(writer, NULL, "narxctl");
    writer_text(writer, NULL, arguments->command->name);
    for (const char **operand = arguments->operands; *operand; operand++)
        write_clean(writer, NULL, reads_files ? basename(*operand) : *operand);
    for (size_t i = 0; i < arguments->given_count; i++) {
        const struct command_option *option = arguments->given[i].option;
        const char *value = arguments->given[i].value;
        writer_text(writer, NULL, phrase_format("--%s", option->name).text);
        if (option->value)
            write_clean(writer, NULL, option->kind == OPTION_PLAIN ? value : basename(value));
    }
    writer_end(writer);
}

static void write_part(struct writer *part, const char *key, struct writer *writer)
{
    writer->failed |= part->failed;
    if (!part->depth || part->failed)
        return;
    writer_end(part);
    writer_encoded(writer, key, part->buffer.data, part->buffer.size);
}

void origin_write(struct origin *origin, const struct arguments *arguments, const char *key,
                  struct writer *writer)
{
    writer_map(writer, key);
    writer_number(writer, "made", now_unix_s());
    writer_text(writer, "version", NARX_VERSION);
    write_command(arguments, writer);
    write_part(&origin->files, "files", writer);
    write_part(&origin->cautions, "cautions", writer);
    write_part(&origin->notes, "notes", writer);
    write_part(&origin->units, "units", writer);
    writer_end(writer);
}

void origin_free(struct origin *origin)
{
    writer_free(&origin->files);
    writer_free(&origin->cautions);
    writer_free(&origin->notes);
    writer_free(&origin->units);
}
