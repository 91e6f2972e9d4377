// usage: bench-batches ADDRESS SESSION BATCH send|push <SAMPLES
// Prints the seconds that libnarx takes over a file of packed samples. `push` waits for each
// batch's results and keeps them, as the Python method of that name does.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>

#include "clients/c/narx.h"

struct kept {
    double *rows;
    size_t count, width;
};

static void keep(void *context, const double *rows, size_t count)
{
    struct kept *kept = context;
    memcpy(kept->rows + kept->count * kept->width, rows, count * kept->width * sizeof *rows);
    kept->count += count;
}

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool time_batches(struct narx_session *session, size_t batch, bool pushes)
{
    struct stat file;
    if (fstat(0, &file))
        return false;
    const double *samples = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, 0, 0);
    size_t width = narx_layout(session)->field_count, count = file.st_size / sizeof(double) / width;
    struct kept kept = {.width = narx_layout(session)->column_count};
    kept.rows = calloc(batch * kept.width, sizeof(double));
    narx_on_results(session, pushes ? keep : NULL, &kept);
    double start_s = now_s();
    bool sent = samples != MAP_FAILED && kept.rows;
    for (size_t first = 0; sent && first < count; first += batch, kept.count = 0)
        sent = narx_send(session, samples + first * width, MIN(batch, count - first)) &&
               (!pushes || narx_wait(session));
    sent = sent && narx_wait(session);
    printf("%.6f\n", now_s() - start_s);
    free(kept.rows);
    return sent;
}

int main(int count, char **arguments)
{
    struct narx *narx = narx_new();
    struct narx_session *session = count == 5 && narx_connect(narx, arguments[1], NULL)
                                       ? narx_open(narx, arguments[2], NULL)
                                       : NULL;
    bool timed = session && time_batches(session, strtoul(arguments[3], NULL, 10),
                                         strcmp(arguments[4], "push") == 0);
    if (!timed)
        fprintf(stderr, "bench-batches failed: %s\n", narx_error(narx));
    narx_free(narx);
    return !timed;
}
