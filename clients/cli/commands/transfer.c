// Moving what a daemon holds to and from files: export, import and backup.
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "clients/cli/base/interrupt.h"
#include "clients/cli/export/model_file.h"
#include "clients/cli/output/print.h"
#include "clients/cli/output/progress.h"
#include "clients/cli/output/save.h"
#include "clients/cli/session/connection.h"
#include "clients/cli/session/target.h"

enum { IMPORT_LIMIT = 1 << 30 };

// Writes the reply's `data`, and returns its size. A failed write shows at save_end.
static size_t write_data(const msgpack_object *reply, FILE *file)
{
    const msgpack_object *data = value_get(reply, "data");
    if (!value_is_type(data, MSGPACK_OBJECT_BIN) || data->via.bin.size == 0)
        return 0;
    return fwrite(data->via.bin.ptr, 1, data->via.bin.size, file);
}

static enum model_format choose_format(const struct arguments *arguments)
{
    return argument_text(arguments, "format")
               ? (enum model_format)argument_choice(arguments, "format")
               : model_file_format(arguments->operands[1]);
}

// The file will be used far from the session and its verdict.
static bool note_verdict(const struct target_session *target, struct error *error)
{
    writer_flag(connection_begin(target->connection, target->name.text), "brief", true);
    const msgpack_object *status = connection_call(target->connection, "status", error);
    const msgpack_object *verdict = value_get(status, "verdict");
    if (status && !value_is_text(verdict, "adequate"))
        print_note("the verdict on this model is %s; see: narxctl status %s",
                   phrase_text(verdict).text, target->name.text);
    return status;
}

static bool export_model(const struct target_session *target, const struct arguments *arguments,
                         struct error *error)
{
    const char *path = arguments->operands[1];
    if (!target_begin_at(target, error) ||
        !model_file_fetch(target->connection, path, choose_format(arguments), error) ||
        (!target->temporary && !note_verdict(target, error)))
        return false;
    if (strcmp(path, "-") != 0)
        printf("Wrote the model of %s to %s.\n", arguments->operands[0], path);
    return true;
}

static bool export_session(struct connection *connection, const char *name, const char *path,
                           struct error *error)
{
    const msgpack_object *reply = connection_ask(connection, "export", name, error);
    struct save save;
    if (!reply || !save_begin(&save, path, 0666, error))
        return false;
    size_t size = write_data(reply, save.file);
    if (!save_end(&save, true, error))
        return false;
    if (strcmp(path, "-") != 0)
        printf("Wrote %s to %s: %s.\n", name, path, phrase_counted((double)size, "byte").text);
    return true;
}

static bool run_export(struct connection *connection, const struct arguments *arguments,
                       struct error *error)
{
    const char *path = arguments->operands[1], *ending = save_ending(path);
    if (choose_format(arguments) != MODEL_UNNAMED)
        return target_run(connection, arguments, export_model, error);
    if (!argument_text(arguments, "format") && *ending && strcasecmp(ending, "narx") != 0)
        return usage_error(
            error,
            "the ending .%s names no format; use .narx for the whole session, .json, "
            ".c, .fmu, .mat or .m for its model, or give --format",
            ending);
    if (argument_text(arguments, "at"))
        return usage_error(error, "--at is for a FILE that ends in .mat, .m or .fmu");
    return export_session(connection, arguments->operands[0], path, error);
}

static const struct command_option export_options[] = {
    {"format", "KIND", "session, json, c, fmu, mat, m or state-space (default: by the ending)",
     .choices = model_format_names},
    {"at", "NAME=VALUE",
     "a steady operating point, as in rack=4.5, to linearise at or for an FMU to start from"},
    {0},
};

const struct command export_command = {
    .name = "export",
    .operands = "NAME FILE",
    .summary = "write a session, or its model, to one file",
    .details = "A FILE that ends in .narx, or has no ending, gets the session's settings, model "
               "and recent samples, which import takes on any machine. The model alone goes to "
               ".json as a document, to .c as C source, and to .fmu as an FMI 2.0 unit. The "
               "endings .mat and .m get it linearised, as state-space matrices. For the model, "
               "NAME may also be a .json file, and then no daemon needs to be running.",
    .example = "narxctl export engine engine.narx\nnarxctl export engine engine.fmu\n"
               "narxctl export engine engine.mat --at rack=4.5",
    .options = {export_options},
    .run = run_export,
};

static bool read_whole(const char *path, msgpack_sbuffer *bytes, struct error *error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return error_set(error, ERROR_IO, "%s: %m", path);
    char piece[BUFSIZ];
    bool read = true;
    while (read && !feof(file)) {
        size_t size = fread(piece, 1, sizeof piece, file);
        if (ferror(file))
            read = error_set(error, ERROR_IO, "%s: %m", path);
        else if (bytes->size > IMPORT_LIMIT ||
                 (size && msgpack_sbuffer_write(bytes, piece, size) != 0))
            read = error_set(error, ERROR_LIMIT, "%s is too large to be a session", path);
    }
    if (file != stdin)
        fclose(file);
    return read;
}

static bool run_import(struct connection *connection, const struct arguments *arguments,
                       struct error *error)
{
    const char *name = arguments->operands[0], *path = arguments->operands[1];
    msgpack_sbuffer bytes = {0};
    bool read = read_whole(path, &bytes, error);
    if (read)
        writer_bin(connection_begin(connection, name), "data", bytes.data, bytes.size);
    msgpack_sbuffer_destroy(&bytes);
    const msgpack_object *reply = read ? connection_call(connection, "import", error) : NULL;
    if (!reply || argument_text(arguments, "json"))
        return reply && print_json(reply, error);
    printf("Opened %s from %s, at sample %s.\n", name, path,
           phrase_count(number_in(reply, "seq")).text);
    return true;
}

const struct command import_command = {
    .name = "import",
    .operands = "NAME FILE",
    .summary = "create a session from an exported file",
    .details = "Creates a session from a file that export wrote. The name must be free.",
    .example = "narxctl export engine engine.narx\nnarxctl import twin engine.narx",
    .options = {json_option},
    .run = run_import,
};

static bool download(struct connection *connection, FILE *file, size_t *offset, struct error *error)
{
    for (double size = 1; (double)*offset < size && !ferror(file);) {
        if (interrupt_signal())
            return error_set(error, ERROR_CANCELLED, "interrupted");
        writer_integer(connection_begin(connection, NULL), "offset", (int64_t)*offset);
        const msgpack_object *reply = connection_call(connection, "backup", error);
        if (!reply)
            return false;
        size_t written = write_data(reply, file);
        if (written == 0 && !ferror(file))
            return error_set(error, ERROR_IO, "the daemon's copy ended early");
        *offset += written;
        size = number_in(reply, "size");
        progress_show((double)*offset / size, "%s", phrase_counted((double)*offset, "byte").text);
    }
    progress_clear();
    return true;
}

static bool run_backup(struct connection *connection, const struct arguments *arguments,
                       struct error *error)
{
    const char *path = arguments->operands[0];
    if (access(phrase_format("%s-wal", path).text, F_OK) == 0)
        return error_set(error, ERROR_BUSY, "%s is a database in use; choose another name", path);
    struct save save;
    size_t size = 0;
    interrupt_catch();
    if (!save_begin(&save, path, 0600, error) ||
        !save_end(&save, download(connection, save.file, &size, error), error))
        return false;
    if (strcmp(path, "-") != 0)
        printf("Wrote the store to %s: %s.\n", path, phrase_counted((double)size, "byte").text);
    return true;
}

const struct command backup_command = {
    .name = "backup",
    .operands = "FILE",
    .summary = "copy a running daemon's whole store",
    .details = "Writes a consistent copy of the daemon's database, with every session, checkpoint "
               "and journal, while it runs.",
    .example = "narxctl backup backup.db",
    .run = run_backup,
};
