#include "daemon/core/fit/rating.h"

#include <sys/param.h>

#include "daemon/core/fit/measure.h"

// Shares of the work: for one model on all its folds, and for one that then learns from all rows.
static const double FOLDS_SHARE = 0.03, FINISH_SHARE = 0.1;

// A short record's held-out rows are too few to go by alone. So there the fitted rows get this
// share of the weight, and can make up for so many times another's error, but less against a linear
// model.
static const double FITTED_SHARE = 0.5, CUTOFF = 2, LINEAR_MARGIN = 1.4;

enum { FOLD_ITERATIONS = 30 };

// Each model with state is tried at its maximum likelihood, and retrained for its free run.
enum { LIKELIEST, RETRAINED, VARIANTS };

// Geometric means over the folds.
struct variant {
    double score, error;
};

// The geometric mean over the outputs, or infinity.
static double measure(struct fitter *fitter, struct predictor *model, struct part part)
{
    size_t lead = MIN(part.first, model->span);
    struct record rows = {record_row(&fitter->record, part.first - lead),
                          part.end - part.first + lead, fitter->record.stride};
    struct fit_errors errors;
    if (!fit_measure(&(struct composite){1, {model}}, &rows, lead, fitter->result->objective,
                     &errors)) {
        fitter->arena.failed = true;
        return INFINITY;
    }
    double sum = 0, scored = 0;
    for (size_t o = 0; o < model->lags.outputs; o++) {
        sum += errors.rows[o] ? log(hypot(errors.rmse[o], fitter->ranges[o].floor)) : 0;
        scored += errors.rows[o] > 0;
    }
    return isnan(sum / scored) ? INFINITY : exp(sum / scored);
}

struct rated_model rate_trained_model(struct fitter *fitter, struct trained_model trained)
{
    if (!trained.predictor)
        return NO_RATED_MODEL;
    if (fitter->task->scaled && !trained.predictor->observer.order)
        state_fit_observe(fitter, trained.predictor);
    // An unstable model can be tuned to the one start that it was trained from, so it gets a
    // second.
    size_t rows = fitter->record.count;
    double fitted = fmax(measure(fitter, trained.predictor, (struct part){0, rows}),
                         measure(fitter, trained.predictor, (struct part){rows / 8, rows}));
    fitted = trained_is_unstable(fitter, &trained, &fitter->record) ? INFINITY : fitted;
    double error = fmax(trained.score, fitted), share = fitter->is_short ? FITTED_SHARE : 0;
    return (struct rated_model){
        trained, {error, pow(error, 1 - share) * pow(fitted, share)}, INFINITY};
}

static struct trained_model train_copy(struct fitter *fitter, const struct predictor *model,
                                       int fold, double work)
{
    struct trained_model trained = {predictor_copy(model),
                                    hyperparameters_default(fitter, model->model.shape.family),
                                    fold, INFINITY};
    fitter->arena.failed |= !trained.predictor;
    fitter->result->starts++;
    if (trained.predictor)
        state_fit_train(fitter, trained.predictor, fold, work);
    return trained;
}

static void add_fold(const struct fitter *fitter, struct variant *variant, double score,
                     double error)
{
    variant->score *= pow(score, 1.0 / fitter->folds);
    variant->error *= pow(error, 1.0 / fitter->folds);
}

static void try_fold(struct fitter *fitter, const struct predictor *model, int fold,
                     struct variant variants[VARIANTS])
{
    double work = FOLDS_SHARE * fitter->share * fitter->budget.limit / fitter->folds;
    struct trained_model trained = train_copy(fitter, model, fold, work / 2);
    if (!trained.predictor)
        return;
    struct part part = fold == NO_FOLD ? (struct part){0, fitter->record.count}
                                       : training_held_out(fitter, &fitter->record, fold);
    double error = measure(fitter, trained.predictor, part);
    trained.predictor->observer = (struct observer){0};
    add_fold(fitter, &variants[LIKELIEST], trained_penalize(fitter, trained.predictor, error),
             error);
    if (fitter->segment > 1)
        trained_continue(fitter, &trained,
                         (struct training){&fitter->record, .method = FIT_LM,
                                           .iterations = FOLD_ITERATIONS,
                                           .tolerance = TOLERANCE_COARSE, .work = work});
    add_fold(fitter, &variants[RETRAINED], trained.score, measure(fitter, trained.predictor, part));
    trained_free(&trained);
}

static struct rated_model finish_variant(struct fitter *fitter, const struct predictor *model,
                                         struct variant variant, bool retrained)
{
    double work = FINISH_SHARE * fitter->share * fitter->budget.limit;
    struct trained_model trained = train_copy(fitter, model, NO_FOLD, work / 4);
    if (trained.predictor && retrained) {
        trained.predictor->observer = (struct observer){0};
        trained_use_all_rows(fitter, &trained, FIT_LM, work);
    }
    trained.score = trained.predictor ? variant.score : INFINITY;
    if (fitter->most_folds && (trained.held_out = arena_doubles(&fitter->arena, 1)))
        *trained.held_out = variant.error;
    return rate_trained_model(fitter, trained);
}

struct rated_model rate_state_models(struct fitter *fitter,
                                     struct predictor *const models[STATE_KINDS],
                                     double rival_error)
{
    struct rated_model best = NO_RATED_MODEL;
    for (size_t kind = 0; kind < STATE_KINDS; kind++) {
        if (!models[kind])
            continue;
        struct variant variants[VARIANTS] = {{1, 1}, {1, 1}};
        fitter->result->structures++;
        for (int turn = 0; turn < fitter->folds && !fitter_halted(fitter); turn++)
            try_fold(fitter, models[kind], fitter_fold(fitter, (size_t)turn), variants);
        for (size_t v = VARIANTS; v-- > 0 && !fitter_halted(fitter);) {
            if (!(variants[v].score <
                  (fitter->is_short ? CUTOFF : 1) * fmin(best.rating.error, rival_error)))
                continue;
            struct rated_model next =
                finish_variant(fitter, models[kind], variants[v], v == RETRAINED);
            double allowed =
                fmin(best.allowed_error,
                     kind == STATE_LINEAR ? LINEAR_MARGIN * next.rating.error : INFINITY);
            bool better = rating_beats(next.rating, &best);
            trained_free(better ? &best.trained : &next.trained);
            best = better ? next : best;
            best.allowed_error = allowed;
        }
    }
    return best;
}
