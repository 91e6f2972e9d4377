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
enum { APART_MEMORY = 1 << 30, APART_SECONDS = 10, APART_BYTES_A_SECOND = 100000 };

static size_t find_sheet(const struct book *book, const char *name)
{
    size_t index = 0;
    while (index < book->count && strcasecmp(book->sheets[index], name) != 0)
        index++;
    return index;
}

bool book_add_sheet(struct book *book, const char *name, struct error *error)
{
    if (book->count == BOOK_SHEET_LIMIT)
        return error_set(error, ERROR_LIMIT, "it holds over %d tables", BOOK_SHEET_LIMIT);
    char *added = book->sheets[book->count];
    name_clean((struct span){name, strlen(name)}, added, BOOK_NAME_SIZE - sizeof ":4096");
    if (find_sheet(book, added) < book->count)
        sprintf(added + strlen(added), ":%zu", book->count + 1);
    book->count++;
    return true;
}

static bool choose_by_name(const struct book_format *format, struct book *book, size_t *chosen,
                           struct error *error)
{
    const char *typed = book->options->sheet;
    struct suggestion suggestion = {typed, strlen(typed)};
    for (size_t i = 0; i < book->count; i++)
        suggest_offer(&suggestion, book->sheets[i]);
    *chosen = find_sheet(book, typed);
    return *chosen < book->count || error_set(error, ERROR_INVALID, "there is no %s \"%s\"; %s",
                                              format->sheet, typed, suggest_advice(&suggestion));
}

// Some of a book's sheets.
struct shortlist {
    size_t count, last;
    char names[ERROR_TEXT_SIZE / 2];
};

static void shortlist_add(struct shortlist *list, const struct book *book, size_t index)
{
    size_t used = strlen(list->names);
    if (used + strlen(book->sheets[index]) + sizeof ", \"\", …" <= sizeof list->names)
        sprintf(list->names + used, "%s\"%s\"", used ? ", " : "", book->sheets[index]);
    else if (used && list->names[used - 1] == '"')
        memcpy(list->names + used, ", …", sizeof ", …");
    list->count++;
    list->last = index;
}

static bool choose_by_columns(const struct book_format *format, struct book *book, size_t *chosen,
                              struct error *error)
{
    struct shortlist filled = {0}, fitting = {0};
    for (size_t i = 0; i < book->count; i++) {
        struct sheet glance = {book->options};
        if (!format->write(book, i, &glance, error))
            return false;
        if (glance.filled)
            shortlist_add(&filled, book, i);
        if (glance.filled && sheet_has_columns(&glance))
            shortlist_add(&fitting, book, i);
    }
    // If there is no choice, the table's reader explains best what is missing.
    const struct shortlist *best = fitting.count || *book->left_out ? &fitting : &filled;
    *chosen = best->last;
    if (best->count == 1)
        return true;
    if (fitting.count)
        return error_set(error, ERROR_NOT_FOUND,
                         "more than one %s could be meant; choose with --sheet from %s",
                         format->sheet, fitting.names);
    if (*book->left_out)
        return error_set(error, ERROR_INVALID, "the columns are not in what can be read: %s",
                         book->left_out);
    if (!filled.count)
        return error_set(error, ERROR_INVALID, "it holds no table");
    return error_set(error, ERROR_NOT_FOUND, "no one %s has all the columns; there are %s",
                     format->sheet, filled.names);
}

static bool write_chosen(const struct book_format *format, struct book *book, FILE *text,
                         struct book_extract *extract, struct error *error)
{
    size_t chosen = 0;
    struct sheet sheet = {book->options, text, book->size};
    if (!(book->options->sheet ? choose_by_name : choose_by_columns)(format, book, &chosen,
                                                                     error) ||
        !format->write(book, chosen, &sheet, error) || !sheet_finish(&sheet, error))
        return false;
    memcpy(extract->sheet, book->sheets[chosen], sizeof extract->sheet);
    memcpy(extract->note, book->note, sizeof extract->note);
    return true;
}

static bool write_names(const struct book_format *format, struct book *book, FILE *text,
                        struct book_extract *extract, struct error *error)
{
    for (size_t i = 0; i < book->count; i++) {
        struct sheet glance = {book->options};
        if (!format->write(book, i, &glance, error))
            return false;
        if (glance.filled)
            fprintf(text, "%s\n", book->sheets[i]);
    }
    memcpy(extract->note, book->left_out, sizeof extract->note);
    return true;
}

static bool extract_here(const struct book_format *format, struct book *book, FILE *text,
                         struct book_extract *extract, struct error *error)
{
    static const struct input_options defaults;
    bool listing = !book->options;
    book->options = listing ? &defaults : book->options;
    bool done = format->open(book, error) &&
                (listing ? write_names : write_chosen)(format, book, text, extract, error) &&
                scratch_rewind(text, error);
    if (!format->fragile)
        format->close(book);
    return done;
}

static void confine(uint64_t file_size)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO); // HDF5 prints its stack
    rlim_t seconds = APART_SECONDS + file_size / APART_BYTES_A_SECOND;
    setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#ifndef SANITIZED // whose shadow memory would count
    setrlimit(RLIMIT_DATA, &(struct rlimit){APART_MEMORY, APART_MEMORY});
#endif
}

static bool extract_apart(const struct book_format *format, struct book *book, FILE *text,
                          struct book_extract *extract, struct error *error)
{
    struct {
        bool done;
        struct book_extract extract;
        struct error error;
    } *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_no_memory(error);
    pid_t child = fork();
    if (child == 0) {
        confine(book->size);
        shared->done = extract_here(format, book, text, &shared->extract, &shared->error);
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

bool book_extract(const struct book_format *format, int descriptor,
                  const struct input_options *options, FILE *text, struct book_extract *extract,
                  struct error *error)
{
    struct stat file;
    if (fstat(descriptor, &file) != 0)
        return error_set(error, ERROR_IO, "%m");
    struct book *book = calloc(1, sizeof *book);
    void *state = calloc(1, format->state_size);
    bool done = (book && state) || error_no_memory(error);
    if (done) {
        book->descriptor = descriptor;
        book->size = (uint64_t)file.st_size;
        book->options = options;
        book->state = state;
        done = (format->fragile ? extract_apart : extract_here)(format, book, text, extract, error);
    }
    free(state);
    free(book);
    return done;
}
