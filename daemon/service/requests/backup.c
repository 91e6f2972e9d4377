// A consistent copy of the database, handed to a client piece by piece.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "daemon/service/durable/journal.h"
#include "daemon/service/requests/methods.h"
#include "daemon/store/reader.h"

enum { PIECE_BYTES = 4 * MEBIBYTE };

struct backup {
    struct task task;
    size_t offset;
    int copy; // the task's own descriptor
    bool is_last;
};

static const struct field backup_fields[] = {
    {"offset", FIELD_INTEGER, .max = 0x1p53, .unit = "bytes",
     .help = "0 to make a copy, then how much of it has been read"},
    {0},
};

static void read_piece(struct task *task)
{
    struct backup *backup = (struct backup *)task;
    msgpack_sbuffer piece = {0};
    off_t size = lseek(backup->copy, 0, SEEK_END);
    ssize_t read = buffer_resize(&piece, PIECE_BYTES)
                       ? pread(backup->copy, piece.data, PIECE_BYTES, (off_t)backup->offset)
                       : -1;
    if (read < 0 || size < 0) {
        error_record(&task->error, ERROR_IO, NULL, "cannot read the copy: %s", strerror(errno));
    } else {
        writer_integer(&task->reply, "size", size);
        writer_bin(&task->reply, "data", piece.data, (size_t)read);
        backup->is_last = (off_t)backup->offset + read >= size;
    }
    msgpack_sbuffer_destroy(&piece);
}

static bool make_copy(struct task *task, struct database *reader)
{
    struct backup *backup = (struct backup *)task;
    backup->copy = reader_backup(reader, task->service->journal->directory);
    if (backup->copy >= 0)
        read_piece(task);
    return backup->copy >= 0;
}

// The copy has no name, so its space is freed with its last descriptor.
static void end_piece(struct task *task)
{
    struct backup *backup = (struct backup *)task;
    struct client *client = task->client;
    if (!backup->offset)
        task->service->backing_up = false;
    if (client->backup >= 0)
        close(client->backup);
    if (backup->is_last)
        close(backup->copy);
    client->backup = backup->is_last ? -1 : backup->copy;
    task_finish(task);
}

static void start_copy(struct task *task)
{
    task->error.code = ERROR_NONE;
    journal_read_on_worker(task, make_copy, end_piece);
}

static bool back_up(struct request *request)
{
    size_t offset;
    if (!request_read(request, &offset) || !journal_require(request->service, request->error))
        return false;
    if (offset && request->client->backup < 0)
        return error_set(request->error, ERROR_INVALID,
                         "no backup is under way; start at offset 0");
    if (!offset && request->service->backing_up)
        return error_set(request->error, ERROR_BUSY,
                         "another backup is being copied; try again soon");
    struct backup *backup = task_for_request(request, NULL, sizeof *backup, PIECE_BYTES);
    if (!backup)
        return false;
    backup->offset = offset;
    backup->copy = offset ? fcntl(request->client->backup, F_DUPFD_CLOEXEC, 0) : -1;
    if (offset) {
        task_work(&backup->task, read_piece, TASK_COSTLY, end_piece);
    } else {
        request->service->backing_up = true;
        journal_await(&backup->task, start_copy);
    }
    return true;
}

const struct method backup_methods[] = {
    {"backup", "Copy the database, and read the copy", backup_fields, ACCESS_WRITE, back_up},
    {0},
};
