#include "tests/bench/daemon/bed.h"

#include <ftw.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/scenario/process.h"

enum { PATIENCE_S = 600 };

static const char *program;
static char folder_in_use[sizeof((struct bed *)0)->folder];
static double samples[BED_ROWS * BED_WIDTH];

void bed_init(const char *narxd)
{
    program = narxd;
    struct process rig = process_start(process_named("friction"), 1);
    for (size_t lap = 0; lap < 2; lap++) {
        rig.random = (struct random){1};
        rig.left = 0;
        for (size_t i = 0; i < BED_ROWS; i++)
            process_step(&rig, samples + i * BED_WIDTH);
    }
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder_in_use, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void bed_require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "bench-daemon: %s\n", what);
    remove_folder();
    exit(EXIT_FAILURE);
}

const double *bed_samples(void)
{
    return samples;
}

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double bed_now_s(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double bed_cpu_s(pid_t pid)
{
    clockid_t clock;
    bed_require(clock_getcpuclockid(pid, &clock) == 0, "a process has gone");
    return read_clock(clock);
}

double bed_proc(pid_t pid, const char *file, const char *key)
{
    char text[4096] = "", path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    FILE *stream = fopen(path, "r");
    const char *at = stream && fread(text, 1, sizeof text - 1, stream) ? strstr(text, key) : NULL;
    if (stream)
        fclose(stream);
    return at ? strtod(at + strlen(key), NULL) : NAN;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double bed_quantile(double *values, size_t count, double share)
{
    qsort(values, count, sizeof *values, compare);
    return values[(size_t)(share * (double)(count - 1))];
}

pid_t bed_fork(void)
{
    fflush(stdout);
    pid_t pid = fork();
    bed_require(pid >= 0, "cannot fork");
    if (!pid)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pid;
}

void bed_end(pid_t pid, int signal)
{
    kill(pid, signal);
    waitpid(pid, NULL, 0);
}

int bed_dial(const struct address *address)
{
    int socket;
    for (double start = bed_now_s(); (socket = address_connect(address, 1000)) < 0;
         poll(NULL, 0, 2))
        bed_require(bed_now_s() - start < PATIENCE_S && waitpid(-1, NULL, WNOHANG) <= 0,
                    "a server did not start");
    return socket;
}

struct narx *bed_connect(const struct bed *bed)
{
    struct narx *narx = narx_new();
    bool connected = narx_connect(narx, bed->socket, NULL);
    bed_require(connected, narx_error(narx));
    return narx;
}

static void keep_to_cores(size_t count)
{
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    for (int core = CPU_SETSIZE - 1; count && CPU_COUNT(&cores) > (int)count; core--)
        CPU_CLR(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

static void launch(struct bed *bed)
{
    if (!(bed->pid = bed_fork())) {
        keep_to_cores(bed->cores);
        setenv("XDG_RUNTIME_DIR", bed->folder, 1);
        if (chdir(bed->folder) == 0 && freopen("log", "w", stderr))
            execl(program, program, "--socket", bed->socket, "--state", "state", "--listen",
                  "127.0.0.1:0", NULL);
        _exit(EXIT_FAILURE);
    }
    struct address local;
    struct error error;
    bed_require(address_from_path(bed->socket, &local, &error), error.text);
    close(bed_dial(&local));
    bed->narx = bed_connect(bed);
    const msgpack_object *tokens = narx_request(bed->narx, "tokens", NULL);
    char tcp[ADDRESS_TEXT_SIZE];
    snprintf(bed->token, sizeof bed->token, "%.*s", VALUE_TEXT(value_get(tokens, "write")));
    snprintf(tcp, sizeof tcp, "%.*s", VALUE_TEXT(value_get(tokens, "listen")));
    bed_require(address_from_host(tcp, &bed->tcp, &error), error.text);
}

void bed_start(struct bed *bed)
{
    bed_start_on(bed, 0);
}

void bed_start_on(struct bed *bed, size_t cores)
{
    // /var/tmp is on a disk, where /tmp may be in memory.
    *bed = (struct bed){.cores = cores, .folder = "/var/tmp/narxd-bench-XXXXXX"};
    bed_require(mkdtemp(bed->folder), "cannot make a folder");
    memcpy(folder_in_use, bed->folder, sizeof folder_in_use);
    snprintf(bed->socket, sizeof bed->socket, "%s/narxd.sock", bed->folder);
    launch(bed);
}

double bed_restart(struct bed *bed, int signal)
{
    narx_free(bed->narx);
    bed_end(bed->pid, signal);
    double start = bed_now_s();
    launch(bed);
    return bed_now_s() - start;
}

void bed_stop(struct bed *bed)
{
    narx_free(bed->narx);
    bed_end(bed->pid, SIGKILL);
    remove_folder();
}

struct narx_session *bed_open(struct narx *narx, const char *name, const char *settings)
{
    struct narx_session *session = narx_open(narx, name, settings);
    bed_require(session, narx_error(narx));
    return session;
}

void bed_feed(struct narx_session *session, size_t count, size_t batch)
{
    for (size_t done = 0; done < count; done += batch)
        bed_require(
            narx_send(session, samples + done % (BED_ROWS / batch * batch) * BED_WIDTH, batch),
            "a push failed");
    bed_require(narx_wait(session), "a push failed");
}

double bed_counter(const struct bed *bed, const char *name)
{
    return value_number(
        value_get(value_get(narx_request(bed->narx, "health", NULL), "counters"), name));
}

void bed_send(int socket, const void *bytes, size_t size)
{
    bed_require(send(socket, bytes, size, MSG_NOSIGNAL) == (ssize_t)size, "cannot send");
}

size_t bed_receive_replies(int socket, struct wire_input *input)
{
    size_t room, count = 0;
    char *at = wire_input_room(input, &room);
    ssize_t size = recv(socket, at, room, 0);
    bed_require(size > 0, "the daemon hung up");
    input->end += (size_t)size;
    struct wire_message message;
    struct error error;
    while (wire_input_next(input, &(struct wire_limits){SIZE_MAX, SIZE_MAX}, &message, &error) ==
           WIRE_WHOLE) {
        if (value_is_type(value_at(&message.value, 2), MSGPACK_OBJECT_MAP))
            bed_require(wire_read_error(value_at(&message.value, 2), &error), error.text);
        count += value_count(&message.value) == 4;
    }
    return count;
}

// The last bytes are kept, since a start can be cut in two.
size_t bed_tally_replies(int socket, struct bed_tally *tally)
{
    static char bytes[1 << 16];
    size_t count = 0, kept = tally->start_size - 1;
    memcpy(bytes, tally->tail, kept);
    ssize_t size = recv(socket, bytes + kept, sizeof bytes - kept, 0);
    bed_require(size > 0, "a server hung up");
    const char *end = bytes + kept + size;
    for (const char *at = bytes; (at = memchr(at, *tally->start, end - kept - at)); at++)
        count += memcmp(at, tally->start, tally->start_size) == 0;
    memcpy(tally->tail, end - kept, kept);
    return count;
}

int bed_dial_daemon(const struct bed *bed)
{
    int socket = bed_dial(&bed->tcp);
    struct writer hello = {0};
    struct wire_input input = {0};
    wire_begin_request(&hello, 0, "hello");
    writer_map(&hello, NULL);
    writer_text(&hello, "token", bed->token);
    writer_end(&hello);
    bed_send(socket, hello.buffer.data, hello.buffer.size);
    while (!bed_receive_replies(socket, &input))
        continue;
    writer_free(&hello);
    wire_input_free(&input);
    return socket;
}

void bed_write_push(struct writer *writer, const char *session, size_t row, bool wants_results)
{
    wire_begin_request(writer, 1, "push");
    writer_map(writer, NULL);
    writer_text(writer, "session", session);
    writer_bin(writer, "samples", samples + row % BED_ROWS * BED_WIDTH, BED_WIDTH * sizeof(double));
    if (wants_results)
        writer_flag(writer, "results", true);
    writer_end(writer);
}

void bed_populate(const struct bed *bed, size_t count)
{
    struct narx_session *first = bed_open(bed->narx, "s0000", BED_DEFAULT);
    bed_feed(first, BED_SETTLED, 1000);
    bed_require(narx_finish(first), narx_error(bed->narx));
    struct writer out = {0};
    struct wire_input input = {0};
    writer_map(&out, NULL);
    writer_text(&out, "session", "s0000");
    writer_end(&out);
    const msgpack_object *data = value_get(narx_request(bed->narx, "export", &out), "data");
    bed_require(data, narx_error(bed->narx));
    int socket = bed_dial_daemon(bed);
    for (size_t i = 1; i < count; i++) {
        char name[24];
        snprintf(name, sizeof name, "s%04zu", i);
        // A reply waits for the disk, so only a few are asked for.
        bool waits = i % 100 == 0 || i + 1 == count;
        writer_clear(&out);
        if (waits)
            wire_begin_request(&out, 0, "import");
        else
            wire_begin_notification(&out, "import");
        writer_map(&out, NULL);
        writer_text(&out, "session", name);
        writer_value(&out, "data", data);
        writer_end(&out);
        bed_send(socket, out.buffer.data, out.buffer.size);
        while (waits && !bed_receive_replies(socket, &input))
            continue;
    }
    close(socket);
    writer_free(&out);
    wire_input_free(&input);
}
