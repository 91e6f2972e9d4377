#include "clients/mqtt/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

uint64_t report_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)(now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

void report(struct throttle *throttle, const char *format, ...)
{
    if (throttle && !throttle_allows(throttle, report_now_ms()))
        return;
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "narxd-mqtt: %s\n", line);
}
