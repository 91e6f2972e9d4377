// How well a default session identifies each simulated rig, as means over several seeds.
#include "tests/scenario/process.h"
#include "tests/unit/suite.h"

enum { ROWS = 6000, SEEDS = 4 };

static const double LEAST_COVERAGE = 0.91;

// The bound on the step error is about three times its mean over a dozen seeds.
static const struct bounds {
    const char *rig;
    double step_error, most_coverage, least_adequate;
} rigs[] = {
    {"furnace", 0.0025, 0.985, 0.9},
    {"oversampled", 0.008, 0.985, 0.85},
    {"conveyor", 0.003, 1, 0.7},
    {"coarse sensor", 0.055, 1, 0.9},
    {"resonance", 0.003, 0.985, 0.9},
    {"control valve", 0.015, 0.985, 0.9},
    {"friction", 0.013, 0.985, 0.9},
    {"wandering load", 0.04, 0.985, 0.9},
    {"drifting sensor", 0.002, 0.985, 0.9},
    {"PI loop", 0.0015, 0.985, 0.9},
    {"PI loop with a load", 0.022, 0.985, 0.9},
    {"integrator in a loop", 0.002, 0.985, 0.9},
    {"unstable in a loop", 0.0025, 0.985, 0.9},
};

enum { RIGS = sizeof rigs / sizeof *rigs };

static struct process_score mean_score(const char *rig)
{
    struct process_score sum = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct run run = run_start("{inputs: [u], outputs: [y]}", ROWS);
        struct process process = process_start(process_named(rig), seed);
        struct process_score score = process_score(&process, &run, ROWS);
        sum.step_error += score.step_error;
        sum.coverage += score.coverage;
        sum.adequate += score.adequate;
        run_free(&run);
    }
    return (struct process_score){sum.step_error / SEEDS, sum.coverage / SEEDS,
                                  sum.adequate / SEEDS};
}

START_TEST(step_error_coverage_and_verdict_stay_in_bounds)
{
    const struct bounds *bounds = &rigs[_i];
    struct process_score mean = mean_score(bounds->rig);
    ck_assert_msg(mean.step_error < bounds->step_error && mean.coverage > LEAST_COVERAGE &&
                      mean.coverage < bounds->most_coverage + 1e-9 &&
                      mean.adequate >= bounds->least_adequate,
                  "%s: step error %.4f, coverage %.3f, adequate %.2f", bounds->rig, mean.step_error,
                  mean.coverage, mean.adequate);
}
END_TEST

START_TEST(every_rig_has_bounds)
{
    ck_assert_ptr_null(process_kinds[RIGS].name);
}
END_TEST

__attribute__((constructor)) static void register_accuracy(void)
{
    tcase_add_loop_test(suite_register("accuracy", &every_rig_has_bounds, 1),
                        step_error_coverage_and_verdict_stay_in_bounds, 0, RIGS);
}
