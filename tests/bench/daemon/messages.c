// One sample a message over TCP: the rate beside Redis, and the round trip beside an echo server.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/net/base/listener.h"
#include "tests/bench/daemon/bed.h"

enum {
    IN_FLIGHT = 64,
    MESSAGES = 1 << 18,
    ROUNDS = 3,
    STARTS = 7,
    TRIPS = 30000,
    TRIPS_AT_ONCE = 1000
};

static char scratch[1 << 16];

// A server, with BED_ROWS requests of one size.
struct target {
    pid_t pid;
    int socket;
    struct bed_tally tally;
    size_t next;
    struct writer requests;
};

static void free_target(struct target *target)
{
    close(target->socket);
    writer_free(&target->requests);
}

static void send_requests(struct target *target, size_t count)
{
    size_t size = target->requests.buffer.size / BED_ROWS;
    for (size_t some; count; count -= some) {
        some = count < BED_ROWS - target->next ? count : BED_ROWS - target->next;
        bed_send(target->socket, target->requests.buffer.data + target->next * size, some * size);
        target->next = (target->next + some) % BED_ROWS;
    }
}

static size_t receive_replies(struct target *target)
{
    return bed_tally_replies(target->socket, &target->tally);
}

static struct target aim_at_daemon(const struct bed *bed, const char *session, bool wants_results)
{
    struct target target = {bed->pid, bed_dial_daemon(bed), BED_PUSH_TALLY};
    for (size_t i = 0; i < BED_ROWS; i++)
        bed_write_push(&target.requests, session, i, wants_results);
    return target;
}

// A process that sends `request`, waits for the answer, then reads and discards for ever.
static pid_t start_subscriber(int socket, const void *request, size_t size)
{
    bed_send(socket, request, size);
    bed_require(recv(socket, scratch, sizeof scratch, 0) > 0, "cannot subscribe");
    pid_t pid = bed_fork();
    while (!pid)
        if (recv(socket, scratch, sizeof scratch, 0) <= 0)
            _exit(EXIT_SUCCESS);
    close(socket);
    return pid;
}

struct rate {
    double per_s, cpu_ns;
};

static struct rate pipeline(struct target *target)
{
    struct rate best = {0};
    for (int round = 0; round < ROUNDS; round++) {
        double start = bed_now_s(), cpu = bed_cpu_s(target->pid);
        for (size_t sent = 0, answered = 0; answered < MESSAGES;
             answered += receive_replies(target)) {
            size_t until = answered + IN_FLIGHT < MESSAGES ? answered + IN_FLIGHT : MESSAGES;
            send_requests(target, until - sent);
            sent = until;
        }
        struct rate rate = {MESSAGES / (bed_now_s() - start),
                            (bed_cpu_s(target->pid) - cpu) * 1e9 / MESSAGES};
        best = rate.per_s > best.per_s ? rate : best;
    }
    return best;
}

static int listen_on_loopback(struct address *address)
{
    struct error error;
    int listener = address_from_host("127.0.0.1:0", address, &error)
                       ? listener_bind(address, SOCK_STREAM, &error)
                       : -1;
    bed_require(listener >= 0, error.text);
    return listener;
}

static struct rate time_redis(void)
{
    struct address address;
    char port[8];
    close(listen_on_loopback(&address));
    snprintf(port, sizeof port, "%u", address_port(&address));
    struct target redis = {bed_fork(), .tally = BED_TALLY(":1\r\n")};
    if (!redis.pid) {
        execlp("redis-server", "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
               "--logfile", "/dev/null", NULL);
        _exit(EXIT_FAILURE);
    }
    static const char subscribe[] = "SUBSCRIBE s\r\n";
    static const char publish[] = "*3\r\n$7\r\nPUBLISH\r\n$1\r\ns\r\n$16\r\n";
    pid_t subscriber = start_subscriber(bed_dial(&address), subscribe, strlen(subscribe));
    redis.socket = bed_dial(&address);
    for (size_t i = 0; i < BED_ROWS; i++) {
        writer_encoded(&redis.requests, NULL, publish, strlen(publish));
        writer_encoded(&redis.requests, NULL, bed_samples() + i * BED_WIDTH, 16);
        writer_encoded(&redis.requests, NULL, "\r\n", 2);
    }
    struct rate rate = pipeline(&redis);
    free_target(&redis);
    bed_end(subscriber, SIGKILL);
    bed_end(redis.pid, SIGKILL);
    return rate;
}

static struct rate time_pipeline(const char *settings)
{
    struct bed bed;
    bed_start(&bed);
    bed_open(bed.narx, "s", settings);
    struct writer subscribe = {0};
    wire_begin_request(&subscribe, 0, "subscribe");
    writer_map(&subscribe, NULL);
    writer_text(&subscribe, "session", "s");
    writer_flag(&subscribe, "packed", true);
    writer_end(&subscribe);
    pid_t subscriber =
        start_subscriber(bed_dial_daemon(&bed), subscribe.buffer.data, subscribe.buffer.size);
    struct target daemon = aim_at_daemon(&bed, "s", false);
    struct rate rate = pipeline(&daemon);
    bed_require(bed_counter(&bed, "missed_predictions") == 0 &&
                    bed_counter(&bed, "samples") == ROUNDS * MESSAGES,
                "samples or results were lost");
    free_target(&daemon);
    writer_free(&subscribe);
    bed_end(subscriber, SIGKILL);
    bed_stop(&bed);
    return rate;
}

static void give_scratch(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)handle, (void)suggested;
    *buffer = uv_buf_init(scratch, sizeof scratch);
}

static void echo(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    if (size > 0)
        uv_try_write(stream, &(uv_buf_t){buffer->base, (size_t)size}, 1);
}

static struct target start_echo(void)
{
    struct address address;
    int listener = listen_on_loopback(&address);
    struct target target = {.socket = bed_dial(&address), .tally = BED_TALLY("\xa4push\x91")};
    if (!(target.pid = bed_fork())) {
        uv_tcp_t tcp;
        uv_tcp_init(uv_default_loop(), &tcp);
        uv_tcp_open(&tcp, accept(listener, NULL, NULL));
        uv_tcp_nodelay(&tcp, 1);
        uv_read_start((uv_stream_t *)&tcp, give_scratch, echo);
        _exit(uv_run(uv_default_loop(), UV_RUN_DEFAULT));
    }
    close(listener);
    for (size_t i = 0; i < BED_ROWS; i++)
        bed_write_push(&target.requests, "s", i, true);
    return target;
}

static void time_trips(struct target *target, double *times_us, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double start = bed_now_s();
        send_requests(target, 1);
        while (!receive_replies(target))
            continue;
        times_us[i] = (bed_now_s() - start) * 1e6;
    }
}

static void print_trips(const char *label, double *times_us, double *base_us, const char *base)
{
    double p50 = bed_quantile(times_us, TRIPS, 0.5), p99 = bed_quantile(times_us, TRIPS, 0.99);
    printf("  %-30s %12.1f %12.1f", label, p50, p99);
    if (base)
        printf(" %9.2fx %5.2fx %s", p50 / bed_quantile(base_us, TRIPS, 0.5),
               p99 / bed_quantile(base_us, TRIPS, 0.99), base);
    putchar('\n');
}

// A 2,000-parameter session flat out with a snapshot every 200 samples, and refits of another.
static void make_load(const struct bed *bed, pid_t pids[2])
{
    bed_feed(bed_open(bed->narx, "large", BED_NODES(285)), 200, 100);
    bed_feed(bed_open(bed->narx, "fitted", BED_DEFAULT), 10000, 1000);
    bed_require(narx_call(bed->narx, "release", "session: large"), "cannot release");
    for (size_t i = 0; i < 2; i++) {
        if ((pids[i] = bed_fork()))
            continue;
        struct narx *narx = bed_connect(bed);
        struct narx_session *large = bed_open(narx, "large", NULL);
        const char *state;
        while (i == 0 && narx_call(narx, "checkpoint", "{session: large, name: c}"))
            bed_feed(large, 200, 100);
        while (i == 1 && (state = narx_call(narx, "fit_status", "session: fitted")) &&
               (strstr(state, "\"running\":true") || narx_call(narx, "fit", "session: fitted")))
            usleep(10000);
        bed_require(false, narx_error(narx));
    }
}

// New sessions, one after another, which spend nearly all their time in searches.
static pid_t start_searching(const struct bed *bed)
{
    pid_t pid = bed_fork();
    if (pid)
        return pid;
    for (struct narx *narx = bed_connect(bed);;) {
        bed_feed(bed_open(narx, "young", BED_DEFAULT), 10000, 100);
        bed_require(narx_call(narx, "delete", "session: young"), narx_error(narx));
    }
}

// The two take turns, so that both meet the same load.
static void time_both(struct target *echo, struct target *daemon, double times_us[2][TRIPS])
{
    for (size_t done = 0; done < TRIPS; done += TRIPS_AT_ONCE) {
        usleep(20000);
        time_trips(echo, times_us[0] + done, TRIPS_AT_ONCE);
        time_trips(daemon, times_us[1] + done, TRIPS_AT_ONCE);
    }
    bed_require(waitpid(-1, NULL, WNOHANG) == 0, "the load stopped early");
}

static void time_round_trips(void)
{
    static double idle_us[2][TRIPS], loaded_us[2][TRIPS];
    struct bed bed;
    bed_start(&bed);
    bed_feed(bed_open(bed.narx, "s", BED_DEFAULT), BED_ROWS, 1024);
    bed_require(narx_call(bed.narx, "release", "session: s"), "cannot release");
    struct target peer = start_echo(), daemon = aim_at_daemon(&bed, "s", true);
    printf("%-32s %12s %12s %10s\n", "Round trip, one sample", "p50 us", "p99 us", "ratios");
    time_both(&peer, &daemon, idle_us);
    print_trips("libuv echo server", idle_us[0], NULL, NULL);
    print_trips("narxd", idle_us[1], idle_us[0], "of the echo");
    pid_t load[2] = {start_searching(&bed)};
    time_both(&peer, &daemon, loaded_us);
    bed_end(load[0], SIGKILL);
    print_trips("narxd beside searches", loaded_us[1], loaded_us[0], "of the echo beside them");
    print_trips("", loaded_us[1], idle_us[0], "of the idle echo");
    make_load(&bed, load);
    time_both(&peer, &daemon, loaded_us);
    print_trips("narxd under load", loaded_us[1], idle_us[1], "of idle");
    bed_end(load[0], SIGKILL);
    bed_end(load[1], SIGKILL);
    bed_end(peer.pid, SIGKILL);
    free_target(&peer);
    free_target(&daemon);
    bed_stop(&bed);
}

// Where the scheduler puts the processes can halve a rate, so each server is started several times.
static void time_pipelines(void)
{
    static const char *const labels[] = {"Redis PUBLISH", "narxd, textbook 5-5-1",
                                         "narxd, default settings"};
    enum { SERVERS = sizeof labels / sizeof *labels };
    double per_s[SERVERS][STARTS], cpu_ns[SERVERS][STARTS];
    for (size_t start = 0; start < STARTS; start++)
        for (size_t i = 0; i < SERVERS; i++) {
            struct rate rate =
                i ? time_pipeline(i == 1 ? BED_TEXTBOOK : BED_DEFAULT) : time_redis();
            per_s[i][start] = rate.per_s;
            cpu_ns[i][start] = rate.cpu_ns;
        }
    printf("%-32s %12s %12s %10s\n", "64 in flight, one subscriber", "messages/s", "CPU ns each",
           "to Redis");
    for (size_t i = 0; i < SERVERS; i++) {
        double median = bed_quantile(per_s[i], STARTS, 0.5);
        printf("  %-30s %12.0f %12.0f %9.2fx   from %.0f to %.0f\n", labels[i], median,
               bed_quantile(cpu_ns[i], STARTS, 0.5), median / bed_quantile(per_s[0], STARTS, 0.5),
               per_s[i][0], per_s[i][STARTS - 1]);
    }
}

void bench_messages(void)
{
    time_pipelines();
    time_round_trips();
}
