#include "daemon/core/fit/training.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/core/optimize/optimizer.h"

// Iterations between looks at the held-out rows, and looks in a row that may bring no gain.
enum { ROUND = 5, PATIENCE = 6 };
enum {
    FIRST_SEGMENT = 12,
    SEGMENT_GROWTH = 8,
    SEGMENT_ITERATIONS = 10,
    FULL_PENALTY_SEGMENT = 100
};

struct trainer {
    struct fitter *fitter;
    const struct training *training;
    struct objective objective;
    struct optimizer optimizer;
    struct part held_out;
    size_t last_segment;
    double *weights, *best;
};

struct part training_held_out(const struct fitter *fitter, const struct record *record, int fold)
{
    if (fold == NO_FOLD)
        return (struct part){0};
    size_t rows = record->count - MIN(fitter->max_lag, record->count);
    size_t length = (size_t)(fitter->task->settings.holdout * (double)rows);
    size_t end = record->count - (size_t)fold * length;
    return (struct part){end - length, end};
}

bool training_objective(struct fitter *fitter, struct predictor *predictor,
                        const struct record *record, struct objective *objective,
                        struct arena *arena)
{
    if (!objective_init(objective, predictor, fitter->ranges, &fitter->budget, arena)) {
        fitter->arena.failed = true;
        return false;
    }
    objective->record = *record;
    objective->segment = objective->depth ? fitter->segment : 1;
    return true;
}

static double validation_error(struct trainer *trainer)
{
    struct objective *objective = &trainer->objective;
    struct part fitted = objective->part;
    if (trainer->training->fold != NO_FOLD)
        objective->part = trainer->held_out;
    bool finite = isfinite(objective_evaluate(objective, trainer->weights, NULL, NULL));
    objective->part = fitted;
    const struct robustness_probe *probe = trainer->fitter->probe;
    if (!finite || objective->tally.clamped)
        return INFINITY;
    return objective_error(objective) *
           (probe ? robustness_penalty(probe, objective, trainer->weights) : 1);
}

// False once more rounds are of no use.
static bool run_round(struct trainer *trainer, size_t *iterations_left, double deadline)
{
    struct optimizer *optimizer = &trainer->optimizer;
    bool exact = trainer->training->exact;
    objective_evaluate(&trainer->objective, trainer->weights, NULL, NULL);
    double before = objective_balance(&trainer->objective);
    optimizer->up_to_date = false;
    for (size_t i = 0; i < ROUND * optimizer->method->pace; i++) {
        trainer->fitter->result->iterations++;
        if (!optimizer->method->step(optimizer) || --*iterations_left == 0 ||
            (!exact && trainer->fitter->budget.spent > deadline))
            return false;
    }
    // Heavy damping also slows a round down, but wears off.
    return exact || optimizer->cost < before * (1 - trainer->training->tolerance) ||
           optimizer->steps++ == 0;
}

static void begin_stage(struct trainer *trainer, size_t segment)
{
    const struct hyperparameters *hyper = trainer->training->hyper;
    // The errors of short segments are less alike from row to row, so they need less
    // regularisation.
    double share =
        segment < trainer->last_segment ? fmin(1, sqrt((double)segment / FULL_PENALTY_SEGMENT)) : 1;
    objective_regularize(&trainer->objective, share * hyper->regularization, hyper->outer_penalty);
    trainer->objective.segment = segment;
    trainer->optimizer.reach = 0;
    trainer->optimizer.steps = 0;
}

// A long free run from a poor model says little about how to improve it, so segments grow.
static void train_on_segments(struct trainer *trainer, double deadline)
{
    const struct budget *budget = &trainer->fitter->budget;
    size_t last = trainer->last_segment, rows = trainer->objective.record.count;
    for (size_t segment = 1; segment < MIN(last, rows / 4);
         segment = segment == 1 ? FIRST_SEGMENT : segment * SEGMENT_GROWTH) {
        size_t left = (segment == 1 ? 2 : 1) * SEGMENT_ITERATIONS * trainer->optimizer.method->pace;
        double stage_deadline = budget->spent + (deadline - budget->spent) / 5;
        if (segment > 1 && budget->spent > deadline && !trainer->training->exact)
            return;
        begin_stage(trainer, segment);
        while (run_round(trainer, &left, stage_deadline))
            continue;
    }
}

static double finish(struct trainer *trainer, double deadline)
{
    const struct training *training = trainer->training;
    size_t bytes = trainer->optimizer.size * sizeof(double);
    size_t left = training->iterations * (training->exact ? 1 : trainer->optimizer.method->pace);
    begin_stage(trainer, trainer->last_segment);
    double least = training->from_start ? INFINITY : validation_error(trainer);
    memcpy(trainer->best, trainer->weights, bytes);
    bool going = true;
    for (size_t idle_rounds = 0; going && idle_rounds < PATIENCE;) {
        going = run_round(trainer, &left, deadline);
        if (going && training->fold == NO_FOLD && !trainer->fitter->probe)
            continue;
        double error = validation_error(trainer);
        idle_rounds = error < least ? 0 : idle_rounds + 1;
        if (error < least || isinf(least)) {
            least = error;
            memcpy(trainer->best, trainer->weights, bytes);
        }
    }
    memcpy(trainer->objective.predictor->weights, trainer->best, bytes);
    return least;
}

double training_run(struct fitter *fitter, struct predictor *predictor,
                    const struct training *training)
{
    struct arena arena = {0};
    size_t parameters = predictor->model.parameters;
    struct trainer trainer = {
        fitter, training, .held_out = training_held_out(fitter, training->record, training->fold),
        .weights = arena_doubles(&arena, parameters), .best = arena_doubles(&arena, parameters)};
    struct objective *objective = &trainer.objective;
    double error = INFINITY, deadline = fitter->budget.spent + training->work;
    if (training_objective(fitter, predictor, training->record, objective, &arena) &&
        optimizer_init(&trainer.optimizer, training->method, objective, trainer.weights,
                       &fitter->task->learner, &fitter->random, &arena)) {
        memcpy(trainer.weights, predictor->weights, parameters * sizeof(double));
        objective->part = (struct part){trainer.held_out.first, trainer.held_out.end, true};
        trainer.last_segment = objective->segment;
        objective->thrifty = true;
        if (training->from_start && training->method != FIT_ONLINE)
            train_on_segments(&trainer, deadline);
        error = finish(&trainer, deadline);
    }
    fitter->arena.failed |= arena.failed;
    estimator_free(trainer.optimizer.estimator);
    arena_free(&arena);
    return error;
}
