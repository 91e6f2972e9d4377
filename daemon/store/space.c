#include "daemon/store/space.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define RESERVE_FILE "narxd.reserve"

// The reserve is as large as a large commit, or this part of a small disk.
enum { RESERVE_BYTES = 32 << 20, RESERVE_PARTS = 8 };
enum { LEAST_FREE_PAGES = 64, CHUNK_BYTES = 64 << 10 };

void space_release(struct space *space)
{
    unlinkat(space->directory, RESERVE_FILE, 0);
    space->has_reserve = false;
}

// SQLite raises a limit that is too low to the present size.
static bool stop_growth(struct database *database)
{
    return database_execute(database, "PRAGMA max_page_count = 1");
}

void space_give_way(struct space *space, struct database *database)
{
    space_release(space);
    sqlite3_wal_checkpoint_v2(database->handle, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    stop_growth(database);
}

bool space_claim(const struct space *space, struct database *database)
{
    int chunk_bytes = CHUNK_BYTES;
    int64_t pages, page_bytes;
    if (!database_number(database, &pages, "PRAGMA page_count", "") ||
        !database_number(database, &page_bytes, "PRAGMA page_size", ""))
        return false;
    sqlite3_int64 bytes = pages * page_bytes;
    struct statvfs disk;
    struct stat file;
    sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_CHUNK_SIZE, &chunk_bytes);
    // A failure with another cause shows in the commit.
    return sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_SIZE_HINT, &bytes) ==
               SQLITE_OK ||
           fstatvfs(space->directory, &disk) != 0 ||
           fstatat(space->directory, DATABASE_FILE, &file, 0) != 0 ||
           file.st_size + (int64_t)(disk.f_bavail * disk.f_frsize) >= bytes + CHUNK_BYTES ||
           database_full(database);
}

// A file system that cannot tell its room, or set any aside, goes without.
static bool take_reserve(int directory)
{
    struct statvfs disk;
    if (fstatvfs(directory, &disk) != 0 || !disk.f_blocks)
        return true;
    uint64_t bytes = MIN(RESERVE_BYTES, disk.f_blocks / RESERVE_PARTS * disk.f_frsize);
    if (disk.f_bavail * disk.f_frsize < bytes + bytes / 4)
        return false;
    int file = openat(directory, RESERVE_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file >= 0) {
        fallocate(file, 0, 0, (off_t)bytes);
        close(file);
    }
    return true;
}

bool space_check(struct space *space, struct database *database)
{
    if (space->has_reserve)
        return true;
    if ((space->has_reserve = take_reserve(space->directory)))
        return database_execute(database, "PRAGMA max_page_count = 4294967294");
    int64_t free_pages;
    return stop_growth(database) &&
           database_number(database, &free_pages, "PRAGMA freelist_count", "") &&
           (free_pages >= LEAST_FREE_PAGES || database_full(database));
}
