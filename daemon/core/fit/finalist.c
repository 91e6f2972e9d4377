#include "daemon/core/fit/finalist.h"

#include <sys/param.h>

#include "daemon/core/fit/measure.h"

// Shares of the work: for one model on all its folds, and for one that then learns from all rows.
static const double TRIAL_SHARE = 0.03, FINISH_SHARE = 0.1;

// A short record's held-out rows are too few to go by alone. So there the fitted rows have this
// share of a say, and can make up for so many times another's error, but less against a linear
// model.
static const double FITTED_SHARE = 0.5, HOPELESS = 2, LINEAR_MARGIN = 1.4;

enum { TRIAL_ITERATIONS = 30 };

// Each model with state is tried as it is likeliest, and retrained for its free run.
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

struct finalist finalist_from_member(struct fitter *fitter, struct member member)
{
    if (!member.model)
        return NO_FINALIST;
    if (fitter->task->scaled && !member.model->observer.order)
        state_fit_observe(fitter, member.model);
    // An unstable model can be tuned to the one start that it was trained from, so it gets a
    // second.
    size_t rows = fitter->record.count;
    double fitted = fmax(measure(fitter, member.model, (struct part){0, rows}),
                         measure(fitter, member.model, (struct part){rows / 8, rows}));
    fitted = member_runs_away(fitter, &member, &fitter->record) ? INFINITY : fitted;
    double error = fmax(member.score, fitted), share = fitter->is_short ? FITTED_SHARE : 0;
    return (struct finalist){member, {error, pow(error, 1 - share) * pow(fitted, share)}, INFINITY};
}

static struct member enter(struct fitter *fitter, const struct predictor *model, int fold,
                           double work)
{
    struct member member = {predictor_copy(model),
                            recipe_default(fitter, model->model.shape.family), fold, INFINITY};
    fitter->arena.failed |= !member.model;
    fitter->result->starts++;
    if (member.model)
        state_fit_train(fitter, member.model, fold, work);
    return member;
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
    double work = TRIAL_SHARE * fitter->share * fitter->meter.budget / fitter->folds;
    struct member member = enter(fitter, model, fold, work / 2);
    if (!member.model)
        return;
    struct part part = fold == NO_FOLD ? (struct part){0, fitter->record.count}
                                       : training_held_out(fitter, &fitter->record, fold);
    double error = measure(fitter, member.model, part);
    member.model->observer = (struct observer){0};
    add_fold(fitter, &variants[LIKELIEST], member_weigh(fitter, member.model, error), error);
    if (fitter->segment > 1)
        member_train(fitter, &member,
                     (struct training){&fitter->record, .method = FIT_LM,
                                       .iterations = TRIAL_ITERATIONS,
                                       .tolerance = TOLERANCE_COARSE, .work = work});
    add_fold(fitter, &variants[RETRAINED], member.score, measure(fitter, member.model, part));
    member_free(&member);
}

static struct finalist finish_variant(struct fitter *fitter, const struct predictor *model,
                                      struct variant variant, bool retrained)
{
    double work = FINISH_SHARE * fitter->share * fitter->meter.budget;
    struct member member = enter(fitter, model, NO_FOLD, work / 4);
    if (member.model && retrained) {
        member.model->observer = (struct observer){0};
        member_learn_all(fitter, &member, FIT_LM, work);
    }
    member.score = member.model ? variant.score : INFINITY;
    if (fitter->most_folds && (member.held_out = arena_doubles(&fitter->arena, 1)))
        *member.held_out = variant.error;
    return finalist_from_member(fitter, member);
}

struct finalist finalist_from_state(struct fitter *fitter,
                                    struct predictor *const models[STATE_KINDS], double rival_error)
{
    struct finalist best = NO_FINALIST;
    for (size_t kind = 0; kind < STATE_KINDS; kind++) {
        if (!models[kind])
            continue;
        struct variant variants[VARIANTS] = {{1, 1}, {1, 1}};
        fitter->result->structures++;
        for (int turn = 0; turn < fitter->folds && !fitter_halted(fitter); turn++)
            try_fold(fitter, models[kind], fitter_fold(fitter, (size_t)turn), variants);
        for (size_t v = VARIANTS; v-- > 0 && !fitter_halted(fitter);) {
            if (!(variants[v].score <
                  (fitter->is_short ? HOPELESS : 1) * fmin(best.merit.error, rival_error)))
                continue;
            struct finalist next =
                finish_variant(fitter, models[kind], variants[v], v == RETRAINED);
            double allowed =
                fmin(best.allowed_error,
                     kind == STATE_LINEAR ? LINEAR_MARGIN * next.merit.error : INFINITY);
            bool better = merit_beats(next.merit, &best);
            member_free(better ? &best.member : &next.member);
            best = better ? next : best;
            best.allowed_error = allowed;
        }
    }
    return best;
}
