#include "clients/cli/input/formats/binary.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clients/cli/base/scratch.h"
#include "proto/base/suggest.h"
#include "proto/table/names.h"

// For a fragile format's process. The time only ends a library's endless loop.
enum { CHILD_MEMORY = 1 << 30, CHILD_SECONDS = 10, CHILD_BYTES_A_SECOND = 100000 };

static size_t find_sheet(const struct binary_file *binary, const char *name)
{
    size_t index = 0;
    while (index < binary->count && strcasecmp(binary->sheets[index], name) != 0)
        index++;
    return index;
}

bool binary_add_sheet(struct binary_file *binary, const char *name, struct error *error)
{
    if (binary->count == SHEET_LIMIT)
        return error_set(error, ERROR_LIMIT, "it holds over %d tables", SHEET_LIMIT);
    char *added = binary->sheets[binary->count];
    name_clean((struct span){name, strlen(name)}, added, SHEET_NAME_SIZE - sizeof ":4096");
    if (find_sheet(binary, added) < binary->count)
        sprintf(added + strlen(added), ":%zu", binary->count + 1);
    binary->count++;
    return true;
}

static bool choose_by_name(const struct binary_format *format, struct binary_file *binary,
                           size_t *chosen, struct error *error)
{
    const char *typed = binary->options->sheet;
    struct suggestion suggestion = {typed, strlen(typed)};
    for (size_t i = 0; i < binary->count; i++)
        suggest_offer(&suggestion, binary->sheets[i]);
    *chosen = find_sheet(binary, typed);
    return *chosen < binary->count || error_set(error, ERROR_INVALID, "there is no %s \"%s\"; %s",
                                                format->sheet, typed, suggest_advice(&suggestion));
}

// Some of a file's sheets.
struct shortlist {
    size_t count, last;
    char names[ERROR_TEXT_SIZE / 2];
};

static void shortlist_add(struct shortlist *list, const struct binary_file *binary, size_t index)
{
    size_t used = strlen(list->names);
    if (used + strlen(binary->sheets[index]) + sizeof ", \"\", …" <= sizeof list->names)
        sprintf(list->names + used, "%s\"%s\"", used ? ", " : "", binary->sheets[index]);
    else if (used && list->names[used - 1] == '"')
        memcpy(list->names + used, ", …", sizeof ", …");
    list->count++;
    list->last = index;
}

static bool choose_by_columns(const struct binary_format *format, struct binary_file *binary,
                              size_t *chosen, struct error *error)
{
    struct shortlist filled = {0}, fitting = {0};
    for (size_t i = 0; i < binary->count; i++) {
        struct sheet preview = {binary->options};
        if (!format->write(binary, i, &preview, error))
            return false;
        if (preview.filled)
            shortlist_add(&filled, binary, i);
        if (preview.filled && sheet_has_columns(&preview))
            shortlist_add(&fitting, binary, i);
    }
    // If there is no choice, the table's reader explains best what is missing.
    const struct shortlist *best = fitting.count || *binary->left_out ? &fitting : &filled;
    *chosen = best->last;
    if (best->count == 1)
        return true;
    if (fitting.count)
        return error_set(error, ERROR_NOT_FOUND,
                         "more than one %s could be meant; choose with --sheet from %s",
                         format->sheet, fitting.names);
    if (*binary->left_out)
        return error_set(error, ERROR_INVALID, "the columns are not in what can be read: %s",
                         binary->left_out);
    if (!filled.count)
        return error_set(error, ERROR_INVALID, "it holds no table");
    return error_set(error, ERROR_NOT_FOUND, "no one %s has all the columns; there are %s",
                     format->sheet, filled.names);
}

static bool write_chosen(const struct binary_format *format, struct binary_file *binary, FILE *text,
                         struct binary_extract *extract, struct error *error)
{
    size_t chosen = 0;
    struct sheet sheet = {binary->options, text, binary->size};
    if (!(binary->options->sheet ? choose_by_name : choose_by_columns)(format, binary, &chosen,
                                                                       error) ||
        !format->write(binary, chosen, &sheet, error) || !sheet_finish(&sheet, error))
        return false;
    memcpy(extract->sheet, binary->sheets[chosen], sizeof extract->sheet);
    memcpy(extract->note, binary->note, sizeof extract->note);
    return true;
}

static bool write_names(const struct binary_format *format, struct binary_file *binary, FILE *text,
                        struct binary_extract *extract, struct error *error)
{
    for (size_t i = 0; i < binary->count; i++) {
        struct sheet preview = {binary->options};
        if (!format->write(binary, i, &preview, error))
            return false;
        if (preview.filled)
            fprintf(text, "%s\n", binary->sheets[i]);
    }
    memcpy(extract->note, binary->left_out, sizeof extract->note);
    return true;
}

static bool extract_here(const struct binary_format *format, struct binary_file *binary, FILE *text,
                         struct binary_extract *extract, struct error *error)
{
    static const struct format_options defaults;
    bool listing = !binary->options;
    binary->options = listing ? &defaults : binary->options;
    bool done = format->open(binary, error) &&
                (listing ? write_names : write_chosen)(format, binary, text, extract, error) &&
                scratch_rewind(text, error);
    if (!format->fragile)
        format->close(binary);
    return done;
}

static void confine(uint64_t file_size)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO); // HDF5 prints its stack
    rlim_t seconds = CHILD_SECONDS + file_size / CHILD_BYTES_A_SECOND;
    setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#ifndef SANITIZED // whose shadow memory would count
    setrlimit(RLIMIT_DATA, &(struct rlimit){CHILD_MEMORY, CHILD_MEMORY});
#endif
}

static bool extract_in_child(const struct binary_format *format, struct binary_file *binary,
                             FILE *text, struct binary_extract *extract, struct error *error)
{
    struct {
        bool done;
        struct binary_extract extract;
        struct error error;
    } *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_no_memory(error);
    pid_t child = fork();
    if (child == 0) {
        confine(binary->size);
        shared->done = extract_here(format, binary, text, &shared->extract, &shared->error);
        _exit(0);
    }
    if (child < 0)
        error_record(&shared->error, ERROR_IO, NULL, "cannot start a process to read it: %m");
    else
        waitpid(child, NULL, 0);
    if (!shared->done && !shared->error.code)
        error_record(&shared->error, ERROR_INVALID, NULL, "it is %s, but damaged", format->name);
    bool done = shared->done;
    *extract = shared->extract;
    *error = shared->error;
    munmap(shared, sizeof *shared);
    return done;
}

bool binary_extract(const struct binary_format *format, int descriptor,
                    const struct format_options *options, FILE *text,
                    struct binary_extract *extract, struct error *error)
{
    struct stat file;
    if (fstat(descriptor, &file) != 0)
        return error_set(error, ERROR_IO, "%m");
    struct binary_file *binary = calloc(1, sizeof *binary);
    void *state = calloc(1, format->state_size);
    bool done = (binary && state) || error_no_memory(error);
    if (done) {
        binary->descriptor = descriptor;
        binary->size = (uint64_t)file.st_size;
        binary->options = options;
        binary->state = state;
        done = (format->fragile ? extract_in_child : extract_here)(format, binary, text, extract,
                                                                   error);
    }
    free(state);
    free(binary);
    return done;
}
