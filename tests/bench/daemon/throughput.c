// Batches, many subscribers, many sessions, and costly sessions on several cores.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/core/session/session.h"
#include "proto/value/yaml.h"
#include "tests/bench/daemon/bed.h"

enum { BATCH = 1024, BATCHED = 1 << 21, MANY = 1000, RIG_HZ = 500, COSTLY_SAMPLES = 1 << 15 };

// The same samples with no daemon around the core.
static double time_core_ns(const char *settings)
{
    static double results[BATCH * 16];
    struct error error;
    struct yaml *yaml = yaml_from_text(settings, "settings", &error);
    struct session *core =
        session_open(yaml_root(yaml), &(struct session_limits){SIZE_MAX, SIZE_MAX}, &error);
    bed_require(core, error.text);
    double start = bed_cpu_s(0);
    for (size_t done = 0; done < BATCHED; done += BATCH)
        session_push(core, bed_samples() + done % BED_ROWS * BED_WIDTH, BATCH,
                     &(struct session_sink){results});
    double ns = (bed_cpu_s(0) - start) * 1e9 / BATCHED;
    session_free(core);
    yaml_free(yaml);
    return ns;
}

// A process with `count` subscribers, which exits once each has had `rows` results.
static pid_t start_subscribers(const struct bed *bed, size_t count, size_t rows)
{
    static struct {
        struct narx *narx;
        size_t rows;
    } each[MANY];
    pid_t pid = bed_fork();
    if (pid) {
        while (bed_counter(bed, "subscriptions") < (double)count)
            usleep(1000);
        return pid;
    }
    int poller = epoll_create1(0);
    for (size_t i = 0; i < count; i++) {
        each[i].narx = bed_connect(bed);
        bed_require(narx_subscribe(each[i].narx, "s", &(struct narx_feed){NARX_PREDICTIONS}) &&
                        !epoll_ctl(poller, EPOLL_CTL_ADD, narx_descriptor(each[i].narx),
                                   &(struct epoll_event){EPOLLIN, {.u64 = i}}),
                    "cannot subscribe");
    }
    for (size_t finished = 0; finished < count;) {
        struct epoll_event event;
        struct narx_notice notice;
        bed_require(epoll_wait(poller, &event, 1, 60000) == 1, "a subscriber missed results");
        while (narx_next(each[event.data.u64].narx, 0, &notice) && notice.kind)
            finished += notice.count && (each[event.data.u64].rows += notice.count) == rows;
    }
    _exit(EXIT_SUCCESS);
}

static void wait_for(pid_t pid)
{
    int status;
    bed_require(waitpid(pid, &status, 0) == pid && status == 0, "a client failed");
}

// Returns the CPU time of a sample.
static double time_batches(const char *label, const char *settings, size_t subscribers, size_t rows,
                           size_t batch)
{
    struct bed bed;
    bed_start(&bed);
    struct narx_session *session = bed_open(bed.narx, "s", settings);
    pid_t readers = start_subscribers(&bed, subscribers, rows);
    double start = bed_now_s(), cpu = bed_cpu_s(bed.pid);
    bed_feed(session, rows, batch);
    bed_require(narx_finish(session), narx_error(bed.narx));
    wait_for(readers);
    double seconds = bed_now_s() - start;
    cpu = bed_cpu_s(bed.pid) - cpu;
    bed_stop(&bed);
    printf("  %-30s %12.0f %12.0f", label, (double)rows / seconds, cpu * 1e9 / (double)rows);
    if (subscribers == 1)
        printf(" %10.0f\n", time_core_ns(settings));
    else
        printf("   %.1f million results/s delivered\n",
               (double)(rows * subscribers) / seconds / 1e6);
    return cpu * 1e9 / (double)rows;
}

struct pace {
    double per_s, cpu_ns;
};

// Each sample is a message of its own, and each session gets `burst` of them in turn. The messages
// are made beforehand, so that sending them costs little.
static struct pace time_turns(const struct bed *bed, size_t row, size_t burst)
{
    enum { ALL = MANY * RIG_HZ };
    struct writer pushes = {0};
    for (size_t turn = 0; turn < ALL / burst; turn++) {
        char name[8];
        snprintf(name, sizeof name, "s%04zu", turn % MANY);
        for (size_t i = 0; i < burst; i++)
            bed_write_push(&pushes, name, row + turn / MANY * burst + i, false);
    }
    int socket = bed_dial_daemon(bed);
    struct bed_tally tally = BED_PUSH_TALLY;
    size_t round_bytes = pushes.buffer.size / RIG_HZ;
    double start = bed_now_s(), cpu = bed_cpu_s(bed->pid);
    for (size_t sent = 0, answered = 0; answered < ALL;) {
        if (sent < ALL && sent <= answered + MANY) {
            bed_send(socket, pushes.buffer.data + sent / MANY * round_bytes, round_bytes);
            sent += MANY;
        } else {
            usleep(500);
            answered += bed_tally_replies(socket, &tally);
        }
    }
    struct pace pace = {ALL / (bed_now_s() - start), (bed_cpu_s(bed->pid) - cpu) * 1e9 / ALL};
    close(socket);
    writer_free(&pushes);
    return pace;
}

static double time_many_sessions(size_t cores, double busy_ns, double one_core_per_s)
{
    struct bed bed;
    bed_start_on(&bed, cores);
    bed_populate(&bed, MANY);
    struct pace singly = time_turns(&bed, BED_SETTLED, 1);
    struct pace in_tens = time_turns(&bed, BED_SETTLED + RIG_HZ, 10);
    bed_stop(&bed);
    printf("  1,000 sessions in turn, %zu %-4s %12.0f %12.0f   %.1fx a busy session's CPU", cores,
           cores > 1 ? "cores" : "core", singly.per_s, singly.cpu_ns, singly.cpu_ns / busy_ns);
    if (one_core_per_s)
        printf(", %.2fx one core", singly.per_s / one_core_per_s);
    printf("\n  %-30s %12.0f %12.0f\n", "  10 samples at a time", in_tens.per_s, in_tens.cpu_ns);
    return singly.per_s;
}

static double time_costly(size_t count, double base)
{
    struct bed bed;
    bed_start(&bed);
    pid_t feeders[2];
    double start = bed_now_s(), cpu = bed_cpu_s(bed.pid);
    for (size_t i = 0; i < count; i++) {
        if (!(feeders[i] = bed_fork())) {
            bed_feed(bed_open(bed_connect(&bed), i ? "b" : "a", BED_NODES(62)), COSTLY_SAMPLES,
                     BATCH);
            _exit(EXIT_SUCCESS);
        }
    }
    for (size_t i = 0; i < count; i++)
        wait_for(feeders[i]);
    double samples = (double)(count * COSTLY_SAMPLES), rate = samples / (bed_now_s() - start);
    printf("  %-30s %12.0f %12.0f", base ? "two such sessions" : "one session, 440 parameters",
           rate, (bed_cpu_s(bed.pid) - cpu) * 1e9 / samples);
    if (base)
        printf("   %.2fx one", rate / base);
    putchar('\n');
    bed_stop(&bed);
    return rate;
}

void bench_throughput(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    printf("%-32s %12s %12s %10s\n", "Throughput, store on", "samples/s", "CPU ns each",
           "core alone");
    time_batches("textbook 5-5-1, 1 subscriber", BED_TEXTBOOK, 1, BATCHED, BATCH);
    double busy_ns = time_batches("default, 1 subscriber", BED_DEFAULT, 1, BATCHED, BATCH);
    time_batches("default, 1,000 subscribers", BED_DEFAULT, MANY, 20000, 100);
    time_many_sessions(2, busy_ns, time_many_sessions(1, busy_ns, 0));
    time_costly(2, time_costly(1, 0));
}
