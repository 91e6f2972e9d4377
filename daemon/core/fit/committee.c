#include "daemon/core/fit/committee.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/base/sort.h"
#include "daemon/core/fit/subsample.h"

enum { SYNTHETIC_PER_MEASURED = 15, MOST_SYNTHETIC = 6000 };
// Runs are short, so that there are many starts from measured rows to learn from.
enum { SHORTEST_RUN = 100, LONGEST_RUN = 1000 };
enum { STUDENTS = 4, STUDENT_ITERATIONS = 60, STUDENT_MORE_NODES = 3 };
static const double STUDENT_REGULARIZATION = 2;

// The models' free runs, one after another. An output that a model did not reach is NaN.
static double *run_models(struct fitter *fitter, const struct trained_model *models, size_t count,
                          const struct record *record, struct arena *arena)
{
    size_t length = record->count * fitter->task->limits.lags.outputs;
    double *runs = arena_doubles(arena, count * length);
    for (size_t i = 0; runs && i < count * length; i++)
        runs[i] = NAN;
    for (size_t m = 0; m < count; m++) {
        struct objective objective;
        if (!training_objective(fitter, models[m].predictor, record, &objective, arena))
            return NULL;
        objective.run = runs + m * length;
        objective_evaluate(&objective, models[m].predictor->weights, NULL, NULL);
    }
    return runs;
}

// The mean of the middle half, or NaN if any is.
static double consensus(const double *first, size_t count, size_t stride, double *sorted)
{
    for (size_t m = 0; m < count; m++)
        if (isnan(sorted[m] = first[m * stride]))
            return NAN;
    sort_ascending(sorted, count);
    size_t ignored = (count + 1) / 4;
    double sum = 0;
    for (size_t m = ignored; m < count - ignored; m++)
        sum += sorted[m];
    return sum / (double)(count - 2 * ignored);
}

// Fills the shuffled rows' outputs, and scores each model by its distance from them.
static void average_runs(const struct fitter *fitter, struct trained_model *models, size_t count,
                         const double *runs, double *rows, const struct record *shuffled,
                         double *scratch)
{
    const struct lags *lags = &fitter->task->limits.lags;
    size_t length = shuffled->count * lags->outputs;
    for (size_t m = 0; m < count; m++)
        models[m].score = 0;
    for (size_t i = 0; i < length; i++) {
        const struct output_range *range = &fitter->ranges[i % lags->outputs];
        double *y = rows + i / lags->outputs * shuffled->stride + lags->inputs + i % lags->outputs;
        if (!isnan(*y) || isnan(*y = consensus(runs + i, count, length, scratch)))
            continue;
        for (size_t m = 0; m < count; m++)
            models[m].score += fabs(runs[m * length + i] - *y) / (range->high - range->low);
    }
}

// The consensus has little noise and more detail than any one model, so its students are
// regularised less, and every other one starts afresh with more nodes.
static void teach(struct fitter *fitter, struct trained_model *student, bool grow,
                  struct training training)
{
    struct tunable tunable = hyperparameters_tunable(fitter->task, student->hyper.family);
    struct hyperparameters hyper = student->hyper;
    if (tunable.regularization)
        hyper.regularization = fmin(hyper.regularization, STUDENT_REGULARIZATION);
    student->hyper = hyper;
    hyper.size += STUDENT_MORE_NODES;
    if (!grow || !tunable.size || !tunable.nodes || !hyperparameters_are_allowed(fitter, &hyper)) {
        student->fold = NO_FOLD;
        trained_continue(fitter, student, training);
        return;
    }
    struct trained_model larger = trained_create(fitter, &hyper, training);
    if (isinf(larger.score)) {
        trained_free(&larger);
        teach(fitter, student, false, training);
        return;
    }
    larger.held_out = student->held_out;
    trained_free(student);
    *student = larger;
}

void committee_distill(struct fitter *fitter, struct trained_model *models, size_t count,
                       double work)
{
    const struct record *record = &fitter->record;
    struct arena arena = {0};
    size_t stride = record->stride,
           synthetic = MIN(SYNTHETIC_PER_MEASURED * record->count, MOST_SYNTHETIC);
    size_t run = MIN(MAX(SHORTEST_RUN, (size_t)(2 * fitter->correlation_time)), LONGEST_RUN);
    struct record shuffled = record_shuffle(record, &fitter->task->limits.lags, synthetic,
                                            fitter->max_lag, run, &fitter->random, &arena);
    double *runs = arena.failed ? NULL : run_models(fitter, models, count, &shuffled, &arena);
    double *rows = arena_doubles(&arena, (synthetic + 1 + record->count) * stride);
    double *scratch = arena_doubles(&arena, count);
    if (runs && !arena.failed) {
        memcpy(rows, shuffled.rows, synthetic * stride * sizeof *rows);
        average_runs(fitter, models, count, runs, rows, &shuffled, scratch);
        trained_sort(models, count);
        for (size_t i = 0; i < stride; i++)
            rows[synthetic * stride + i] = NAN;
        memcpy(rows + (synthetic + 1) * stride, record->rows,
               record->count * stride * sizeof *rows);
        struct record both = {rows, synthetic + 1 + record->count, stride};
        size_t students = MIN(count, STUDENTS);
        for (size_t m = 0; m < students && !fitter_halted(fitter); m++)
            teach(fitter, &models[m], m % 2,
                  (struct training){&both, NO_FOLD, FIT_LM, .iterations = STUDENT_ITERATIONS,
                                    .tolerance = TOLERANCE_COARSE,
                                    .work = work / (double)students});
        trained_sort(models, students);
    }
    fitter->arena.failed |= arena.failed;
    arena_free(&arena);
}
