#include "clients/cli/output/save.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(const struct save *save, struct error *error)
{
    return error_set(error, ERROR_IO, "cannot write %s: %s", save->path, strerror(errno));
}

static FILE *open_draft(struct save *save, mode_t mode)
{
    save->target = realpath(save->path, NULL);
    save->target = save->target ? save->target : strdup(save->path);
    char *draft = NULL;
    if (!save->target || asprintf(&draft, "%s.%d.part", save->target, getpid()) < 0)
        return NULL;
    save->draft = draft;
    int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w");
}

bool save_begin(struct save *save, const char *path, mode_t mode, struct error *error)
{
    struct stat file;
    *save = (struct save){.path = path};
    if (strcmp(path, "-") == 0)
        save->file = stdout;
    else if (stat(path, &file) == 0 && !S_ISREG(file.st_mode))
        save->file = fopen(path, "we");
    else
        save->file = open_draft(save, mode);
    if (save->file)
        return true;
    fail(save, error);
    free(save->target);
    free(save->draft);
    return false;
}

bool save_end(struct save *save, bool complete, struct error *error)
{
    if (complete && (fflush(save->file) != 0 || ferror(save->file) ||
                     (save->draft &&
                      (fsync(fileno(save->file)) != 0 || rename(save->draft, save->target) != 0))))
        complete = fail(save, error);
    if (!complete && save->draft)
        unlink(save->draft);
    if (save->file != stdout)
        fclose(save->file);
    free(save->target);
    free(save->draft);
    return complete;
}

bool save_bytes(const char *path, const void *bytes, size_t size, struct error *error)
{
    struct save save;
    if (!save_begin(&save, path, 0666, error))
        return false;
    if (size)
        fwrite(bytes, 1, size, save.file); // a failure shows at the end
    return save_end(&save, true, error);
}

const char *save_ending(const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    return dot ? dot + 1 : "";
}
