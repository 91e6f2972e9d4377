#include "clients/cli/output/progress.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "proto/base/now.h"

enum { BAR_WIDTH = 24, TEXT_WIDTH = 46 };
static const double first_draw_s = 0.3, redraw_s = 0.1;

static double next_draw_s;
static bool drawn;

// A job in the background would scribble over the prompt.
static bool is_in_front(void)
{
    pid_t front = tcgetpgrp(STDERR_FILENO);
    return isatty(STDERR_FILENO) && (front <= 0 || front == getpgrp());
}

void progress_show(double share, const char *format, ...)
{
    double now_s = now_steady_s();
    if (next_draw_s == 0)
        next_draw_s = is_in_front() ? now_s + first_draw_s : INFINITY;
    if (now_s < next_draw_s)
        return;
    next_draw_s = now_s + redraw_s;
    char text[TEXT_WIDTH + 1], bar[BAR_WIDTH + 1] = "";
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < share * BAR_WIDTH ? '#' : '-';
    if (isnan(share))
        fprintf(stderr, "\r%s\033[K", text);
    else
        fprintf(stderr, "\r[%s] %3.0f%%  %s\033[K", bar, 100 * fmin(share, 1), text);
    drawn = true;
}

void progress_clear(void)
{
    if (drawn)
        fputs("\r\033[K", stderr);
    drawn = false;
}
