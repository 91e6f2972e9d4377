// How soon samples are durable, what they cost the disk, and how fast many sessions come back.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/bench/daemon/bed.h"

enum { SESSIONS = 10000, TAIL = 200, FED_AT_ONCE = 100, PACED = 2000 };

// A rig at about 1 kHz, whose replies say how much is durable.
static void time_durability(struct bed *bed)
{
    static double sent_s[PACED], waits_ms[PACED];
    bed_open(bed->narx, "paced", BED_DEFAULT);
    struct writer push = {0};
    double written = bed_proc(bed->pid, "io", "\nwrite_bytes:");
    size_t durable = 0;
    for (size_t i = 0; i < PACED; i++, usleep(900)) {
        writer_clear(&push);
        writer_map(&push, NULL);
        writer_text(&push, "session", "paced");
        writer_numbers(&push, "samples", bed_samples() + i * BED_WIDTH, BED_WIDTH);
        writer_end(&push);
        sent_s[i] = bed_now_s();
        double reached = value_number(value_get(narx_request(bed->narx, "push", &push), "durable"));
        for (; (double)durable < reached; durable++)
            waits_ms[durable] = (bed_now_s() - sent_s[durable]) * 1e3;
    }
    bed_require(durable, "nothing became durable");
    printf("  at 1 kHz: durable after %.0f ms (median), %.0f ms (worst); %.0f bytes written a "
           "sample\n",
           bed_quantile(waits_ms, durable, 0.5), bed_quantile(waits_ms, durable, 1),
           (bed_proc(bed->pid, "io", "\nwrite_bytes:") - written) / PACED);
    writer_free(&push);
}

static void time_traffic(struct bed *bed)
{
    enum { SAMPLES = 1 << 20 };
    struct narx_session *session = bed_open(bed->narx, "s", BED_DEFAULT);
    double written = bed_proc(bed->pid, "io", "\nwrite_bytes:");
    bed_feed(session, SAMPLES, 1024);
    bed_require(narx_finish(session), narx_error(bed->narx));
    double snapshots = bed_counter(bed, "snapshot_bytes");
    printf(
        "  flat out: %.0f bytes written for each sample of 16; snapshots are %.1f%% of the data\n",
        (bed_proc(bed->pid, "io", "\nwrite_bytes:") - written) / SAMPLES,
        100 * snapshots / (snapshots + bed_counter(bed, "journal_bytes")));
}

// Sends every session TAIL samples from `row` on, and waits until they are durable.
static void feed_all(const struct bed *bed, size_t row)
{
    int socket = bed_dial_daemon(bed);
    struct writer out = {0};
    struct wire_input input = {0};
    for (size_t i = 0; i < SESSIONS; i++) {
        char name[8];
        snprintf(name, sizeof name, "s%04zu", i);
        for (size_t is_sync = 0; is_sync < 2; is_sync++) {
            wire_begin_request(&out, 0, is_sync ? "sync" : "push");
            writer_map(&out, NULL);
            writer_text(&out, "session", name);
            if (!is_sync)
                writer_bin(&out, "samples", bed_samples() + row * BED_WIDTH,
                           sizeof(double) * TAIL * BED_WIDTH);
            writer_end(&out);
        }
        if ((i + 1) % FED_AT_ONCE)
            continue;
        bed_send(socket, out.buffer.data, out.buffer.size);
        writer_clear(&out);
        for (size_t answered = 0; answered / 2 < FED_AT_ONCE;)
            answered += bed_receive_replies(socket, &input);
    }
    close(socket);
    writer_free(&out);
    wire_input_free(&input);
}

void bench_recovery(void)
{
    struct bed bed;
    bed_start(&bed);
    bed_populate(&bed, SESSIONS);
    feed_all(&bed, BED_SETTLED);
    printf("10,000 default sessions: %.0f MiB at peak\n",
           bed_proc(bed.pid, "status", "VmHWM:") / 1024);
    double start = bed_now_s(), start_s = bed_restart(&bed, SIGTERM);
    printf("  a clean stop takes %.1f s, and the start after it %.1f s (%.1f s of CPU)\n",
           bed_now_s() - start - start_s, start_s, bed_cpu_s(bed.pid));
    feed_all(&bed, BED_SETTLED + TAIL);
    start_s = bed_restart(&bed, SIGKILL);
    for (start = bed_now_s(); bed_counter(&bed, "replaying_sessions");)
        usleep(1000);
    printf("  after kill -9, clients are served in %.1f s, and %d samples each are replayed in "
           "%.1f s (%.1f s of CPU)\n",
           start_s, TAIL, start_s + bed_now_s() - start, bed_cpu_s(bed.pid));
    bed_require(bed_counter(&bed, "sessions") == SESSIONS, "sessions were lost");
    bed_stop(&bed);
}

void bench_store(void)
{
    struct bed bed;
    bed_start(&bed);
    puts("Store");
    time_durability(&bed);
    time_traffic(&bed);
    bed_stop(&bed);
}
