// Counters, times, gaps and decimation.
#include <stdio.h>
#include <stdlib.h>

#include "tests/scenario/rig.h"
#include "tests/unit/suite.h"

#define END INFINITY

enum { LONGEST = 20 };

static const struct {
    const char *stamp;
    double sent[LONGEST], taken[LONGEST];
    const char *count;
    double expected;
} cases[] = {
    {"counter: n", {0, 1, 1, 2, 0, 1, 3, END}, {0, 1, 2, 3, END}, "counts.duplicates", 3},
    {"counter: n", {0, 2, 3, 1, 4, END}, {0, 1, 2, 3, 4, END}, "counts.reordered", 1},
    {"counter: n", {0, 1, 5, 6, END}, {0, 1, 5, 6, END}, "counts.lost", 3},
    {"counter: n, reorder: 1", {0, 3, 4, 5, 1, 2, 6, END}, {0, 3, 4, 5, 6, END}, "counts.late", 2},
    {"counter: n", {65534, 0, 65535, 1, END}, {65534, 65535, 0, 1, END}, "counts.wraps", 1},
    {"counter: n",
     {32766, 32767, -32768, -32767, END},
     {32766, 32767, -32768, -32767, END},
     "counts.gaps",
     0},
    {"counter: n, wrap: 1000", {998, 999, 1, END}, {998, 999, 1, END}, "counts.lost", 1},
    {"counter: n",
     {500, 501, 502, 0, 1, 2, END},
     {500, 501, 502, 0, 1, 2, END},
     "counts.restarts",
     1},
    {"counter: n", {500, 501, 7, 502, END}, {500, 501, 502, END}, "counts.restarts", 0},
    {"time: t",
     {0, 0.1, 0.2, 0.3, 0.4, 0.7, 0.8, END},
     {0, 0.1, 0.2, 0.3, 0.4, 0.7, 0.8, END},
     "counts.lost",
     2},
    {"time: t", {0, 1, 2, 3, 4.35, 5, 6, END}, {0, 1, 2, 3, 4.35, 5, 6, END}, "counts.uneven", 2},
    {"time: t", {0, 2, 4, 6, 10, 8, 12, END}, {0, 2, 4, 6, 8, 10, 12, END}, "period", 2},
};

START_TEST(stamps_are_told_apart)
{
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char settings[100];
        snprintf(settings, sizeof settings, "{outputs: [y], %s}", cases[i].stamp);
        struct run run = run_start(settings, LONGEST);
        for (const double *stamp = cases[i].sent; *stamp != END; stamp++)
            run_push(&run, (double[]){*stamp, *stamp}, 1);
        ck_assert(run_command(&run, "flush", "{}"));
        for (size_t t = 0; t < run.sink.count; t++)
            ck_assert_msg(run_result(&run, t)[RESULT_STAMP] == cases[i].taken[t],
                          "case %zu, row %zu", i, t);
        ck_assert_msg(cases[i].taken[run.sink.count] == END, "case %zu is short", i);
        ck_assert_msg(run_figure(&run, cases[i].count) == cases[i].expected, "case %zu: %s", i,
                      cases[i].count);
        run_free(&run);
    }
}
END_TEST

START_TEST(shuffled_and_repeated_samples_give_the_same_bits)
{
    enum { COUNT = 1500 };
    static double samples[COUNT][3];
    for (uint64_t seed = 1; seed <= 3; seed++) {
        const char *settings = "{inputs: [u], outputs: [y], counter: n}";
        struct run clean = run_start(settings, COUNT), rough = run_start(settings, COUNT);
        struct rig rig = rig_start(PLANT_MILD, seed);
        for (size_t t = 0; t < COUNT; t++) {
            samples[t][0] = (double)(t % 256);
            rig_step(&rig, rig_white(&rig), &samples[t][1]);
        }
        run_push(&clean, *samples, COUNT);
        for (size_t t = 0; t < COUNT; t += 3) {
            size_t turn = t ? random_bits(&rig.random) % 3 : 0;
            for (size_t k = 0; k < 3 + (random_bits(&rig.random) % 4 == 0); k++)
                run_push(&rough, samples[t + (k + turn) % 3], 1);
        }
        ck_assert_uint_eq(rough.sink.count, COUNT);
        ck_assert_mem_eq(clean.sink.results, rough.sink.results,
                         COUNT * layout_result_width(&clean.layout) * sizeof(double));
        run_free(&clean);
        run_free(&rough);
    }
}
END_TEST

START_TEST(separate_runs_feed_one_model)
{
    struct run run = run_start("{inputs: [u], outputs: [y], lags: [2, 1, 1]}", 3000);
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct rig rig = rig_start(PLANT_LINEAR, seed);
        size_t first = run.sink.count;
        ck_assert(run_command(&run, "gap", "{}"));
        run_drive(&run, &rig, 100, 1);
        ck_assert((unsigned)run_result(&run, first)[RESULT_FLAGS] & RESULT_AFTER_GAP);
        ck_assert(seed == 0 || isnan(run_output(&run, first + 1, RESULT_PREDICTED)));
        ck_assert(isfinite(run_output(&run, first + 2, RESULT_PREDICTED)));
    }
    ck_assert_double_lt(run_rmse(&run, 1000), 0.022);
    run_free(&run);
}
END_TEST

START_TEST(a_coarse_clock_loses_no_sample_and_is_reported)
{
    struct run run = run_start("{outputs: [y], time: t}", 500);
    for (size_t t = 0; t < 500; t++)
        run_push(&run, (double[]){floor((double)t / 10), t > 0}, 1);
    ck_assert_uint_eq(run.sink.count, 500);
    ck_assert_int_ge(run_event(&run, "uneven", 0), 0);
    run_free(&run);
}
END_TEST

START_TEST(rounded_stamps_lose_no_sample_and_give_the_period)
{
    struct run thirds = run_start("{outputs: [y], time: t}", 500);
    struct run growing = run_start("{outputs: [y], time: t}", 500);
    for (size_t t = 0; t < 500; t++) {
        double n = (double)t;
        run_push(&thirds, (double[]){round(n * 10 / 3), n}, 1);
        // As with three digits, where 999 is followed by 1000 and 1010.
        run_push(&growing, (double[]){t < 100 ? n : 10 * round(n / 10), t % 3 == 2}, 1);
    }
    ck_assert(run_command(&growing, "flush", "{}"));
    ck_assert_uint_eq(growing.sink.count, 500);
    ck_assert_double_eq_tol(run_figure(&thirds, "period"), 10.0 / 3, 0.01);
    run_free(&thirds);
    run_free(&growing);
}
END_TEST

START_TEST(decimation_keeps_the_slow_part_and_lets_nothing_alias)
{
    enum { FACTOR = 10, DELAY = 8 * FACTOR, COUNT = 5000 };
    struct run run = run_start("{outputs: [y], counter: n, decimate: 10, period: 0.01}", COUNT);
    for (size_t t = 0; t < COUNT; t++) {
        double n = (double)t, fast = sin(2 * M_PI * 0.0901 * n);
        run_push(&run, (double[]){n, t == 3001 ? 9999 : 3 + sin(0.01 * n) + (t < 2500) * fast}, 1);
    }
    ck_assert_uint_eq(run.sink.count, (COUNT - 2 * DELAY) / FACTOR);
    for (size_t row = 0; row < run.sink.count; row++) {
        double n = run_result(&run, row)[RESULT_STAMP] - DELAY;
        if (fabs(n - 2500) > DELAY)
            ck_assert_double_eq_tol(run_output(&run, row, RESULT_MEASURED), 3 + sin(0.01 * n),
                                    2e-3);
    }
    ck_assert_double_eq_tol(run_figure(&run, "period"), 0.1, 1e-12);
    run_free(&run);
}
END_TEST

TEST_SUITE(order, stamps_are_told_apart, shuffled_and_repeated_samples_give_the_same_bits,
           separate_runs_feed_one_model, a_coarse_clock_loses_no_sample_and_is_reported,
           rounded_stamps_lose_no_sample_and_give_the_period,
           decimation_keeps_the_slow_part_and_lets_nothing_alias)
