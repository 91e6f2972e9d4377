// A session's results depend on its samples alone: not on batches, queries, snapshots or kernels.
#include <stdio.h>
#include <stdlib.h>

#include "daemon/core/kernel/kernel.h"
#include "tests/scenario/rig.h"
#include "tests/unit/suite.h"

enum { COUNT = 1500, WIDEST = 4 };

#define SISO "inputs: [u], outputs: [y]"

static const char *const variants[] = {
    "{" SISO "}",
    "{" SISO ", preset: textbook}",
    "{" SISO ", preset: textbook, learner: {method: backprop}}",
    "{" SISO ", lags: {na: 1, nb: 2, nc: 2}, ahead: 3, learner: {forgetting: 0.97}}",
    "{" SISO ", counter: n, decimate: 2, model: {hidden: [3, 2]}}",
    "{inputs: [u], outputs: [y, z], time: t, lags: [1, 1, 0], learner: {method: parallel-rpe}}",
    "{inputs: [u], outputs: [y, z], lags: {na: 1, nb: 1, nc: 1}, learner: {method: backprop}}",
};

static double samples[COUNT * WIDEST];

// With losses, spikes, empty values and a rest.
static void record(const struct row_layout *layout)
{
    struct rig rig = rig_start(PLANT_BILINEAR, 1);
    double stamp = 0, *sample = samples;
    for (size_t t = 0; t < COUNT; t++, sample += layout_sample_width(layout)) {
        sample[0] = stamp += t % 211 == 210 ? 3 : 1;
        double *values = sample + layout->stamped;
        rig_step(&rig, t > 900 && t < 1200 ? 0.1 : rig_white(&rig), values);
        if (layout->outputs > 1)
            values[2] = values[0] * values[1] + 0.1 * rig_white(&rig);
        if (t % 97 == 96)
            values[t % 2] = t % 3 ? 30 : NAN;
    }
}

START_TEST(batches_queries_and_snapshots_change_no_bit)
{
    struct run whole = run_start(variants[_i], COUNT), pieces = run_start(variants[_i], COUNT);
    size_t width = layout_sample_width(&whole.layout);
    struct random random = {(uint64_t)_i};
    record(&whole.layout);
    run_push(&whole, samples, COUNT);
    for (size_t t = 0, count = 0; t < COUNT; t += count) {
        count = 1 + random_bits(&random) % 60;
        count = count < COUNT - t ? count : COUNT - t;
        run_push(&pieces, samples + t * width, count);
        if (count % 2)
            run_reload(&pieces);
        ck_assert_msg(pieces.session, "%s", pieces.error.text);
        if (count % 3 == 0) {
            ck_assert(run_status(&pieces));
            run_command(&pieces, "forecast", "{}");
            run_command(&pieces, "linearize", "{}");
        }
    }
    ck_assert_uint_eq(whole.sink.count, pieces.sink.count);
    ck_assert_uint_eq(whole.event_count, pieces.event_count);
    ck_assert_mem_eq(whole.sink.results, pieces.sink.results,
                     whole.sink.count * layout_result_width(&whole.layout) * sizeof(double));
    run_free(&whole);
    run_free(&pieces);
}
END_TEST

// Some searches come back in time, some late, and some not run.
START_TEST(a_search_on_another_thread_changes_no_bit)
{
    struct run alone = run_start(variants[0], COUNT), offloading = run_start(variants[0], COUNT);
    struct random random = {1};
    struct search *search = NULL;
    size_t taken = 0;
    record(&alone.layout);
    run_push(&alone, samples, COUNT);
    for (size_t t = 0; t < COUNT; t++) {
        run_push(&offloading, samples + 2 * t, 1);
        if (!search) {
            search = session_offload_search(offloading.session);
        } else if (random_bits(&random) % 16 == 0 || t == COUNT - 1) {
            const struct search *offloaded = search;
            if (random_bits(&random) % 4)
                session_search_run(search);
            session_return_search(offloading.session, &search);
            taken += search != offloaded;
            session_search_free(search);
            search = NULL;
        }
    }
    session_search_free(search);
    ck_assert_uint_ge(taken, 3);
    ck_assert_mem_eq(alone.sink.results, offloading.sink.results,
                     COUNT * layout_result_width(&alone.layout) * sizeof(double));
    run_free(&alone);
    run_free(&offloading);
}
END_TEST

START_TEST(a_snapshot_goes_on_under_another_kernel)
{
    for (size_t rank = 1; kernel_at(rank); rank++) {
        unsetenv("NARX_KERNEL");
        struct run same = run_start(variants[0], COUNT), moved = run_start(variants[0], COUNT);
        record(&same.layout);
        run_push(&same, samples, 800);
        run_push(&moved, samples, 750);
        setenv("NARX_KERNEL", kernel_at(rank)->name, 1);
        run_reload(&moved);
        run_push(&moved, samples + 1500, 50);
        ck_assert(value_is_text(value_get(run_status(&moved), "kernel"), kernel_at(rank)->name));
        ck_assert_double_eq_tol(run_output(&moved, 799, RESULT_PREDICTED),
                                run_output(&same, 799, RESULT_PREDICTED), 1e-9);
        run_free(&same);
        run_free(&moved);
    }
    unsetenv("NARX_KERNEL");
}
END_TEST

START_TEST(a_snapshot_loads_at_every_sample_of_a_divergence)
{
    struct run run = run_start("{" SISO ", preset: textbook, model: {family: linear}, "
                               "learner: {method: backprop, rate: 100}}",
                               100);
    struct rig rig = rig_start(PLANT_LINEAR, 1);
    for (size_t t = 0; t < 100; t++) {
        run_drive(&run, &rig, 1, 1e4);
        run_reload(&run);
        ck_assert_msg(run.session, "%s", run.error.text);
    }
    ck_assert_int_ge(run_event(&run, "diverged", 0), 0);
    run_free(&run);
}
END_TEST

__attribute__((constructor)) static void register_determinism(void)
{
    TCase *cases = suite_register("determinism", &a_snapshot_goes_on_under_another_kernel, 1);
    tcase_add_test(cases, a_search_on_another_thread_changes_no_bit);
    tcase_add_test(cases, a_snapshot_loads_at_every_sample_of_a_divergence);
    tcase_add_loop_test(cases, batches_queries_and_snapshots_change_no_bit, 0,
                        sizeof variants / sizeof *variants);
}
