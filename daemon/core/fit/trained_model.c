#include "daemon/core/fit/trained_model.h"

#include <stdlib.h>

#include "daemon/core/fit/initial_model.h"
#include "daemon/core/fit/measure.h"

// With nothing held out, training is brief unless there are ample rows for each parameter.
enum { BRIEF_ITERATIONS = 30, AMPLE_ITERATIONS = 200, AMPLE_ROWS_EACH = 10 };

static const double POLYNOMIAL_FAVOR = 0.92;

// Raises an error by what the model's size may have gained it by chance. Where the rows are many,
// a polynomial that is nearly as good wins: it is readable, and follows a law beyond the data.
static double complexity_penalty(const struct fitter *fitter, const struct predictor *model)
{
    double each_output = (double)model->model.parameters / (double)model->model.outputs;
    double size = pow(1 + each_output / fitter->independent_rows, fitter->folds > 1 ? 0.05 : 0.3);
    return model->model.shape.family == FAMILY_POLYNOMIAL && !fitter->is_short
               ? POLYNOMIAL_FAVOR * size
               : size;
}

bool trained_is_unstable(struct fitter *fitter, const struct trained_model *trained,
                         const struct record *record)
{
    bool stable = true;
    if (fitter->segment > 1)
        fitter->arena.failed |=
            !fit_check_stable(&(struct composite){1, {trained->predictor}}, record, &stable);
    return !stable;
}

static void train(struct fitter *fitter, struct trained_model *trained, struct training *training)
{
    training->hyper = &trained->hyper;
    trained->score = trained->predictor ? training_run(fitter, trained->predictor, training) *
                                              complexity_penalty(fitter, trained->predictor)
                                        : INFINITY;
    if (isfinite(trained->score) && trained_is_unstable(fitter, trained, training->record))
        trained->score = INFINITY;
}

struct trained_model trained_create(struct fitter *fitter, const struct hyperparameters *hyper,
                                    struct training training)
{
    struct trained_model trained = {initial_model_create(fitter, hyper), *hyper, training.fold};
    training.from_start = true;
    train(fitter, &trained, &training);
    return trained;
}

void trained_continue(struct fitter *fitter, struct trained_model *trained,
                      struct training training)
{
    training.fold = trained->fold;
    train(fitter, trained, &training);
}

static void note_held_out(struct fitter *fitter, struct trained_model *trained)
{
    size_t outputs = trained->predictor->lags.outputs;
    struct arena arena = {0};
    struct objective objective;
    trained->held_out = arena_doubles(&fitter->arena, outputs);
    if (trained->held_out &&
        training_objective(fitter, trained->predictor, &fitter->record, &objective, &arena)) {
        objective.part = training_held_out(fitter, &fitter->record, trained->fold);
        objective_evaluate(&objective, trained->predictor->weights, NULL, NULL);
        for (size_t o = 0; o < outputs; o++)
            trained->held_out[o] =
                sqrt(objective.tally.squares[o] / (double)objective.tally.rows[o]);
    }
    arena_free(&arena);
}

double trained_penalize(struct fitter *fitter, struct predictor *model, double error)
{
    struct arena arena = {0};
    struct objective objective;
    if (fitter->probe && training_objective(fitter, model, &fitter->record, &objective, &arena))
        error *= robustness_penalty(fitter->probe, &objective, model->weights);
    arena_free(&arena);
    return error * complexity_penalty(fitter, model);
}

void trained_use_all_rows(struct fitter *fitter, struct trained_model *trained,
                          enum fit_method method, double work)
{
    bool ample =
        fitter->independent_rows > (double)(AMPLE_ROWS_EACH * trained->predictor->model.parameters);
    train(fitter, trained,
          &(struct training){&fitter->record, NO_FOLD, method,
                             .iterations = ample ? AMPLE_ITERATIONS : BRIEF_ITERATIONS,
                             .tolerance = ample ? TOLERANCE_FINE : TOLERANCE_COARSE, .work = work});
}

void trained_polish(struct fitter *fitter, struct trained_model *trained, enum fit_method method,
                    double work)
{
    trained->held_out_score = trained->score;
    if (!trained->predictor || trained->fold == NO_FOLD)
        return;
    note_held_out(fitter, trained);
    trained_use_all_rows(fitter, trained, method, work);
}

void trained_free(struct trained_model *trained)
{
    predictor_free(trained->predictor);
    trained->predictor = NULL;
}

static int by_score(const void *a, const void *b)
{
    double left = ((const struct trained_model *)a)->score,
           right = ((const struct trained_model *)b)->score;
    return (left > right) - (left < right);
}

void trained_sort(struct trained_model *models, size_t count)
{
    qsort(models, count, sizeof *models, by_score);
}
