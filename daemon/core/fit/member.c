#include "daemon/core/fit/member.h"

#include <stdlib.h>

#include "daemon/core/fit/measure.h"

// With nothing held out, training is brief unless there are ample rows for each parameter.
enum { BRIEF_ITERATIONS = 30, AMPLE_ITERATIONS = 200, AMPLE_ROWS_EACH = 10 };

static const double POLYNOMIAL_FAVOR = 0.92;

// Raises an error by what the model's size may have gained it by chance. Where the rows are many,
// a polynomial that is nearly as good wins: it is readable, and follows a law beyond the data.
static double handicap(const struct fitter *fitter, const struct predictor *model)
{
    double each_output = (double)model->model.parameters / (double)model->model.outputs;
    double size = pow(1 + each_output / fitter->independent_rows, fitter->folds > 1 ? 0.05 : 0.3);
    return model->model.shape.family == FAMILY_POLYNOMIAL && !fitter->is_short
               ? POLYNOMIAL_FAVOR * size
               : size;
}

bool member_runs_away(struct fitter *fitter, const struct member *member,
                      const struct record *record)
{
    bool stable = true;
    if (fitter->segment > 1)
        fitter->arena.failed |=
            !fit_check_stable(&(struct composite){1, {member->model}}, record, &stable);
    return !stable;
}

static void train(struct fitter *fitter, struct member *member, struct training *training)
{
    training->recipe = &member->recipe;
    member->score = member->model ? training_run(fitter, member->model, training) *
                                        handicap(fitter, member->model)
                                  : INFINITY;
    if (isfinite(member->score) && member_runs_away(fitter, member, training->record))
        member->score = INFINITY;
}

struct member member_create(struct fitter *fitter, const struct recipe *recipe,
                            struct training training)
{
    struct member member = {recipe_start(fitter, recipe), *recipe, training.fold};
    training.from_start = true;
    train(fitter, &member, &training);
    return member;
}

void member_train(struct fitter *fitter, struct member *member, struct training training)
{
    training.fold = member->fold;
    train(fitter, member, &training);
}

static void note_held_out(struct fitter *fitter, struct member *member)
{
    size_t outputs = member->model->lags.outputs;
    struct arena arena = {0};
    struct objective objective;
    member->held_out = arena_doubles(&fitter->arena, outputs);
    if (member->held_out &&
        training_objective(fitter, member->model, &fitter->record, &objective, &arena)) {
        objective.part = training_held_out(fitter, &fitter->record, member->fold);
        objective_evaluate(&objective, member->model->weights, NULL, NULL);
        for (size_t o = 0; o < outputs; o++)
            member->held_out[o] =
                sqrt(objective.tally.squares[o] / (double)objective.tally.rows[o]);
    }
    arena_free(&arena);
}

double member_weigh(struct fitter *fitter, struct predictor *model, double error)
{
    struct arena arena = {0};
    struct objective objective;
    if (fitter->probe && training_objective(fitter, model, &fitter->record, &objective, &arena))
        error *= fragility_factor(fitter->probe, &objective, model->weights);
    arena_free(&arena);
    return error * handicap(fitter, model);
}

void member_learn_all(struct fitter *fitter, struct member *member, enum fit_method method,
                      double work)
{
    bool ample =
        fitter->independent_rows > (double)(AMPLE_ROWS_EACH * member->model->model.parameters);
    train(fitter, member,
          &(struct training){&fitter->record, NO_FOLD, method,
                             .iterations = ample ? AMPLE_ITERATIONS : BRIEF_ITERATIONS,
                             .tolerance = ample ? TOLERANCE_FINE : TOLERANCE_COARSE, .work = work});
}

void member_polish(struct fitter *fitter, struct member *member, enum fit_method method,
                   double work)
{
    member->unpolished = member->score;
    if (!member->model || member->fold == NO_FOLD)
        return;
    note_held_out(fitter, member);
    member_learn_all(fitter, member, method, work);
}

void member_free(struct member *member)
{
    predictor_free(member->model);
    member->model = NULL;
}

static int by_score(const void *a, const void *b)
{
    double left = ((const struct member *)a)->score, right = ((const struct member *)b)->score;
    return (left > right) - (left < right);
}

void members_sort(struct member *members, size_t count)
{
    qsort(members, count, sizeof *members, by_score);
}
