// Every family with every optimiser and every learner, on default settings.
#include <stdio.h>
#include <string.h>

#include "daemon/core/session/offline.h"
#include "tests/scenario/rig.h"
#include "tests/unit/suite.h"

static const char *const families[] = {"mlp", "polynomial", "rbf", "higher-order", "neuro-fuzzy"};

// The plant's noise is 0.02, and the best linear model errs by 0.09.
static const struct method {
    const char *name;
    double most_error;
} optimizers[] = {{"lm", 0.022},      {"scg", 0.025},      {"rprop", 0.025},
                  {"backprop", 0.03}, {"annealing", 0.04}, {"online", 0.025}},
  learners[] = {{"rpe", 0.024}, {"parallel-rpe", 0.03}, {"backprop", 0.06}};

#define COUNT(array) (sizeof(array) / sizeof *(array))

static struct run start(const char *family, const char *more, size_t rows)
{
    char settings[512];
    snprintf(settings, sizeof settings,
             "{inputs: [u], outputs: [y], lags: [1, 1, 1], model: {family: %s}, %s}", family, more);
    struct run run = run_start(settings, rows);
    ck_assert_msg(run.session, "%s", run.error.text);
    return run;
}

static double fitted_error(struct run *run)
{
    struct offline *batch = NULL;
    struct writer report = {0};
    msgpack_unpacked tree = {0};
    writer_map(&report, NULL);
    ck_assert(offline_copy(&batch, run->session, SIZE_MAX, &run->error));
    ck_assert_msg(offline_fit(batch, &(struct offline_request){0}, &report, &run->error), "%s",
                  run->error.text);
    writer_end(&report);
    double error = value_number(run_find(writer_decode(&report, &tree), "outputs.y.one_step.rmse"));
    msgpack_unpacked_destroy(&tree);
    writer_free(&report);
    offline_free(batch);
    return error;
}

START_TEST(each_optimizer_fits_each_family)
{
    for (size_t f = 0; f < COUNT(families); f++)
        for (size_t m = 0; m < COUNT(optimizers); m++) {
            char more[128];
            snprintf(more, sizeof more, "fit: {method: %s, effort: 0.003, restarts: 1}",
                     optimizers[m].name);
            struct run run = start(families[f], more, 200);
            struct rig rig = rig_start(PLANT_MILD, 1);
            run_drive(&run, &rig, 200, 1);
            double error = fitted_error(&run);
            ck_assert_msg(error < optimizers[m].most_error, "%s by %s: %g", families[f],
                          optimizers[m].name, error);
            run_free(&run);
        }
}
END_TEST

// Then the amplitude grows fourfold, and the model must follow without diverging.
START_TEST(each_learner_learns_each_family)
{
    for (size_t f = 0; f < COUNT(families); f++)
        for (size_t m = 0; m < COUNT(learners); m++) {
            char more[128];
            snprintf(more, sizeof more, "learner: {method: %s}", learners[m].name);
            struct run run = start(families[f], more, 6000);
            struct rig rig = rig_start(PLANT_MILD, 2);
            run_drive(&run, &rig, 3000, 1);
            double error = run_rmse(&run, 500);
            ck_assert_msg(error < learners[m].most_error, "%s by %s: %g", families[f],
                          learners[m].name, error);
            run_drive(&run, &rig, 3000, 4);
            error = run_rmse(&run, 500);
            ck_assert_msg(error < 8 * learners[m].most_error, "%s by %s, louder: %g", families[f],
                          learners[m].name, error);
            ck_assert_double_eq(run_figure(&run, "counts.recoveries"), 0);
            run_free(&run);
        }
}
END_TEST

TEST_SUITE(families, each_optimizer_fits_each_family, each_learner_learns_each_family)
