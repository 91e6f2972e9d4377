// How often a right model is doubted, and how soon a change is noticed.
#include <stdio.h>
#include <stdlib.h>

#include "daemon/core/base/sort.h"
#include "tests/scenario/rig.h"

enum { WINDOWS = 2000, WINDOW = 1000, CHANGES = 101, BEFORE = 4000, AFTER = 4000 };
enum drive { DRIVE_WHITE, DRIVE_SLOW, DRIVE_BINARY };

#define SETTINGS "{inputs: [u], outputs: [y], lags: [1, 1, 1]}"

static struct rig noisy_rig(uint64_t seed)
{
    struct rig rig = rig_start(PLANT_MILD, seed);
    rig.process_noise = 0.1;
    return rig;
}

static void count_false_alarms(const char *label, enum drive drive)
{
    struct run run = run_start(SETTINGS, WINDOW);
    struct rig rig = noisy_rig(drive);
    double input = 0, doubted = 0, covered = 0, announced = 0;
    for (int window = -3; window < WINDOWS; window++) {
        run.sink.count = run.event_count = 0;
        for (double sample[2]; run.sink.count < WINDOW; run_push(&run, sample, 1)) {
            double white = rig_white(&rig);
            input = drive == DRIVE_SLOW ? 0.95 * input + 0.2 * white : white;
            rig_step(&rig, drive == DRIVE_BINARY ? copysign(1, input) : input, sample);
        }
        if (window < 0)
            continue;
        bool adequate = value_is_text(value_get(run_status(&run), "verdict"), "adequate");
        doubted += !adequate;
        announced += !adequate && run_event(&run, "verdict", 0) >= 0;
        for (size_t t = 0; t < WINDOW; t++)
            covered += fabs(run_output(&run, t, RESULT_RESIDUAL)) <
                       1.96 * run_output(&run, t, RESULT_SIGMA);
    }
    printf("%-14s %15.2f%% %15.0f %15.0f %8.2f%%\n", label, 100 * doubted / WINDOWS, announced,
           run_figure(&run, "counts.plant_changes"), 100 * covered / WINDOWS / WINDOW);
    run_free(&run);
}

static void time_detection(const char *label, const char *event, double gain, double noise,
                           double memory)
{
    double delays[CHANGES];
    int noticed = 0;
    for (int seed = 0; seed < CHANGES; seed++) {
        struct run run = run_start(SETTINGS, BEFORE + AFTER);
        struct rig rig = noisy_rig((uint64_t)seed);
        run_drive(&run, &rig, BEFORE + (size_t)seed * 10 - 1000, 1);
        uint64_t changed = run.sink.count;
        rig.gain = gain;
        rig.process_noise *= noise;
        rig.noise_memory = memory;
        run_drive(&run, &rig, AFTER - 100, 1);
        int found = run_event(&run, event, changed);
        if (found >= 0)
            delays[noticed++] = (double)(run.events[found].seq - changed);
        run_free(&run);
    }
    sort_ascending(delays, (size_t)noticed);
    printf("%-28s %-14s %3d of %d %13.0f %13.0f\n", label, event, noticed, CHANGES,
           noticed ? delays[noticed / 2] : 0, noticed ? delays[noticed * 9 / 10] : 0);
}

int main(void)
{
    printf("A right model, over %d windows of %d samples\n%-14s %16s %15s %15s %9s\n", WINDOWS,
           WINDOW, "input", "windows doubted", "verdict events", "change events", "coverage");
    count_false_alarms("white", DRIVE_WHITE);
    count_false_alarms("slow", DRIVE_SLOW);
    count_false_alarms("two levels", DRIVE_BINARY);
    printf("\n%-28s %-14s %10s %13s %13s\n", "Change", "event", "noticed", "median delay",
           "90th centile");
    time_detection("noise doubles", "plant_changed", 1, 2, 0);
    time_detection("input gain doubles", "plant_changed", 2, 1, 0);
    time_detection("input gain rises by half", "plant_changed", 1.5, 1, 0);
    time_detection("input gain rises by a third", "plant_changed", 4.0 / 3, 1, 0);
    time_detection("noise becomes correlated", "verdict", 1, 1, 0.5);
    return EXIT_SUCCESS;
}
