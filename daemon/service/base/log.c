#include "daemon/service/base/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

const char *const log_level_names[] = {"error", "warning", "info", "debug", NULL};

static enum log_level threshold = LEVEL_INFO;

void log_set_level(enum log_level level)
{
    threshold = level;
}

static bool goes_to_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[64];
    if (!stream || fstat(STDERR_FILENO, &status))
        return false;
    snprintf(own, sizeof own, "%llu:%llu", (unsigned long long)status.st_dev,
             (unsigned long long)status.st_ino);
    return strcmp(stream, own) == 0;
}

void log_line(enum log_level level, const char *format, ...)
{
    static const char *const for_journal[] = {SD_ERR, SD_WARNING, SD_INFO, SD_DEBUG};
    static const char *const for_people[] = {
        "narxd: error: ", "narxd: warning: ", "narxd: ", "narxd: "};
    if (level > threshold)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = '?';
    fprintf(stderr, "%s%s\n", (goes_to_journal() ? for_journal : for_people)[level], text);
}
