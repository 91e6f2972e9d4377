#include "clients/bridge/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/base/now.h"

bool log_message(struct throttle *throttle, const char *format, ...)
{
    if (throttle && !throttle_allows(throttle, now_steady_ms()))
        return false;
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
    return true;
}
