#include "clients/cli/export/provenance.h"

#include <string.h>
#include <sys/stat.h>

#include "clients/cli/output/print.h"
#include "proto/base/now.h"

const char *provenance_file_name(const char *path)
{
    return basename(file_label(path));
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

void provenance_add_file(struct provenance *provenance, const char *path, enum record_use use,
                         uint64_t samples)
{
    static const char *const uses[] = {"learnt", "fitted", "tested"};
    if (use == RECORD_READ_AGAIN)
        return;
    struct writer *files = open_list(&provenance->files);
    struct stat status;
    writer_map(files, NULL);
    write_clean(files, "name", provenance_file_name(path));
    writer_text(files, "use", uses[use]);
    writer_integer(files, "samples", (int64_t)samples);
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        writer_integer(files, "bytes", status.st_size);
        writer_integer(files, "modified", status.st_mtime);
    }
    writer_end(files);
}

void provenance_caution(struct provenance *provenance, const char *text)
{
    write_clean(open_list(&provenance->cautions), NULL, text);
}

void provenance_note(struct provenance *provenance, const char *text)
{
    write_clean(open_list(&provenance->notes), NULL, text);
}

void provenance_set_unit(struct provenance *provenance, const char *channel, const char *unit)
{
    if (!provenance->units.depth)
        writer_map(&provenance->units, NULL);
    write_clean(&provenance->units, channel, unit);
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

void provenance_write(struct provenance *provenance, const struct arguments *arguments,
                      const char *key, struct writer *writer)
{
    writer_map(writer, key);
    writer_number(writer, "made", now_unix_s());
    writer_text(writer, "version", NARX_VERSION);
    write_command(arguments, writer);
    write_part(&provenance->files, "files", writer);
    write_part(&provenance->cautions, "cautions", writer);
    write_part(&provenance->notes, "notes", writer);
    write_part(&provenance->units, "units", writer);
    writer_end(writer);
}

void provenance_free(struct provenance *provenance)
{
    writer_free(&provenance->files);
    writer_free(&provenance->cautions);
    writer_free(&provenance->notes);
    writer_free(&provenance->units);
}
