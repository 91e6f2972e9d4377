// How seldom a healthy rig raises an alarm, and how soon and how rightly a faulty one does.
#include <stdio.h>
#include <stdlib.h>

#include "daemon/core/base/sort.h"
#include "tests/scenario/faults.h"

enum {
    BLOCK = 1000,
    BEFORE = 6000,
    AFTER = 4000,
    FIRST_SEED = 301,
    SEEDS = 3,
    HEALTHY_ROWS = 250000
};

#define SETTINGS "{inputs: [u], outputs: [y]}"

// For a fifth of the time the rig rests where it is.
static double count_false_alarms(const struct process_kind *kind, uint64_t seed, double *watched)
{
    struct run run = run_start(SETTINGS, BLOCK);
    struct process process = process_start(kind, seed);
    while (process.now < HEALTHY_ROWS) {
        run.sink.count = run.event_count = 0;
        process.left = process.now % 50000 == 40000 ? 10000 : process.left;
        process_feed(&process, &run, BLOCK);
        *watched += process.now % 5000
                        ? 0
                        : 5000 * value_is_true(value_get(run_status(&run), "monitoring"));
    }
    double alarms = run_figure(&run, "counts.alarms");
    if (alarms > 0)
        printf("%s, seed %d: %.0f\n", kind->name, (int)seed, alarms);
    run_free(&run);
    return alarms;
}

static void print_false_alarms(void)
{
    double alarms = 0, watched = 0;
    for (const struct process_kind *kind = process_kinds; kind->name; kind++)
        for (uint64_t seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++)
            alarms += count_false_alarms(kind, seed, &watched);
    printf("%.0f false alarms in %.1f million healthy samples with a reference\n\n", alarms,
           watched / 1e6);
}

struct tally {
    double delays[100];
    int tried, noticed, named;
};

static void try_fault(const struct process *healthy, struct run *trained, enum process_fault fault,
                      struct tally *tally)
{
    struct run run = run_fork(trained, AFTER);
    struct process process = *healthy;
    // The alarms are the same without the learner, whose searches take most of the time.
    run_command(&run, "freeze", "{}");
    process_feed_faulty(&process, &run, fault, AFTER);
    int found = run_event(&run, "alarm", 0);
    tally->tried++;
    if (found >= 0)
        tally->delays[tally->noticed++] = (double)run.events[found].seq - (double)healthy->now;
    tally->named +=
        value_is_text(run_find(run_status(&run), "alarms.0.fault"), process_faults[fault].named);
    run_free(&run);
}

static void print_delays(void)
{
    struct tally tallies[PROCESS_FAULTS] = {0};
    for (const struct process_kind *kind = process_kinds; kind->name; kind++)
        for (uint64_t seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
            struct run run = run_start(SETTINGS, BEFORE + SEEDS * BLOCK);
            struct process process = process_start(kind, seed);
            process_feed(&process, &run, BEFORE + seed % SEEDS * BLOCK);
            for (enum process_fault fault = 0; fault < PROCESS_FAULTS; fault++)
                if (kind->slow >= 0 || !process_faults[fault].opens_loop)
                    try_fault(&process, &run, fault, &tallies[fault]);
            run_free(&run);
        }
    printf("%-36s%6s%9s%7s%14s%14s\n", "Fault", "runs", "noticed", "named", "median delay",
           "90th centile");
    for (struct tally *tally = tallies; tally < tallies + PROCESS_FAULTS; tally++) {
        sort_ascending(tally->delays, (size_t)tally->noticed);
        printf("%-36s%6d%9d%7d%14.0f%14.0f\n", process_faults[tally - tallies].name, tally->tried,
               tally->noticed, tally->named, tally->delays[tally->noticed / 2],
               tally->delays[tally->noticed * 9 / 10]);
    }
}

int main(void)
{
    print_false_alarms();
    print_delays();
    return EXIT_SUCCESS;
}
