#include "daemon/core/session/relearn.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/model/scaling.h"

enum { FIRST_AGE = 16, PASSES = 4, LESSON_ROWS = 2048, LONGEST_INTERVAL = 256 * LESSON_ROWS };

// A young model is challenged each time its age grows by the first factor, an old one by the
// second.
static const double YOUNG_GROWTH = 1.5;
static const double OLD_GROWTH = 3;
static const double OUTGROWN = 2.5; // times a channel's width when it was scaled

// The regressors are scaled to a mean square of 1. Staying this far above it makes the scaling
// stale.
static const double STALE_NOVELTY = 30;
static const double MOST_NOVELTY = 100;
static const double NOVELTY_FADE = 1.0 / 64;

static const double BLUR = 1e-11; // next to none, so the regressors are fully decorrelated
// Factors on the starting weights of the first layer.
static const double GENTLEST_NODE = 0.2;
static const double NODE_VARIETY = 6;
static const double THRESHOLD_REACH = 1.2;
static const double WORSE_THAN_LINEAR = 1.1; // times the linear base's squared error
static const double LATER_PASS_DOUBT = 0.7;  // of the starting covariance
// Rows are replayed for about this long for each live sample.
static const double REPLAY_NS = 25000;
static const double FEWEST_REPLAYED = 8;

static const double TRIAL_SHARE = 0.1; // of the age
static const double LONGEST_TRIAL = 400;
// The challenger's squared error may be up to this share of the other's.
static const double YOUNG_MARGIN = 1.05;
static const double OLD_MARGIN = 0.85;

void relearn_init(struct relearn *relearn, const struct spec *spec, const struct kernel *kernel,
                  struct arena *arena)
{
    *relearn = (struct relearn){.spec = spec, .kernel = kernel, .rate_share = 1};
    relearn->losses = arena_doubles(arena, 2 * spec->layout.outputs);
    relearn->widths = arena_doubles(arena, spec->layout.inputs + spec->layout.outputs);
}

static void dismiss(struct relearn *relearn)
{
    estimator_free(relearn->challenger);
    relearn->challenger = NULL;
}

void relearn_restart(struct relearn *relearn)
{
    dismiss(relearn);
    relearn->age = 0;
    relearn->due = MAX(FIRST_AGE, 3 * lags_regressors(&relearn->spec->lags));
    for (size_t c = 0; c < relearn->spec->layout.inputs + relearn->spec->layout.outputs; c++)
        relearn->widths[c] = INFINITY;
}

void relearn_rest(struct relearn *relearn)
{
    relearn_restart(relearn);
    relearn->age = LESSON_ROWS;
    relearn->due = 4 * relearn->age;
    relearn->knows_more = true;
}

// The nodes that suited the old plant can be a poor start for the new one.
void relearn_hasten(struct relearn *relearn)
{
    if (relearn->age <= LESSON_ROWS)
        return;
    relearn->age = LESSON_ROWS;
    relearn->due = 2 * relearn->age;
}

static bool is_stale(struct relearn *relearn, double novelty)
{
    relearn->novelty +=
        NOVELTY_FADE * ((novelty < MOST_NOVELTY ? novelty : MOST_NOVELTY) - relearn->novelty);
    return relearn->novelty > STALE_NOVELTY;
}

bool relearn_is_due(struct relearn *relearn, const struct history *history,
                    const struct screen *screen, const struct estimator *in_use)
{
    if (!history_is_instructive(history_back(history, 0), history->stride))
        return false;
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++)
        if (screen->channels[c].high - screen->channels[c].low > OUTGROWN * relearn->widths[c])
            relearn_restart(relearn);
    if (in_use && is_stale(relearn, in_use->novelty) &&
        history->total > relearn->first + (uint64_t)2 * LESSON_ROWS)
        relearn->due = 0;
    return ++relearn->age >= relearn->due && !relearn->challenger;
}

struct record relearn_lesson(const struct history *history)
{
    return history_latest(history, LESSON_ROWS);
}

// Some nodes start nearly straight and others sharply bent, so that both kinds of curve are near.
static void vary_nodes(struct predictor *predictor)
{
    const struct model *model = &predictor->model;
    for (size_t i = 0; model->shape.family == FAMILY_MLP && i < model->parameters; i++) {
        const struct parameter *about = &model->about[i];
        size_t nodes = model->shape.hidden.nodes[0];
        if (about->node < nodes)
            predictor->weights[i] *=
                about->threshold
                    ? THRESHOLD_REACH
                    : GENTLEST_NODE * pow(NODE_VARIETY, (double)about->node / (double)nodes);
    }
}

static struct predictor *scaled_predictor(struct relearn *relearn, const struct lags *lags,
                                          const struct model_shape *shape,
                                          const struct record *lesson)
{
    struct predictor *predictor = predictor_create(lags, shape, relearn->kernel);
    struct arena arena = {0};
    struct moments moments;
    if (predictor && moments_measure(&moments, predictor, lesson, history_is_instructive, &arena) &&
        moments.rows >= FIRST_AGE / 2 && scaling_choose(predictor, &moments, BLUR, &arena)) {
        struct random random = {(relearn->spec->settings.seed << 32) + relearn->attempts++};
        predictor->model.family->start(&predictor->model, &random, predictor->weights);
        vary_nodes(predictor);
    } else {
        predictor_free(predictor);
        predictor = NULL;
    }
    arena_free(&arena);
    return predictor;
}

void relearn_start(struct relearn *relearn, const struct lags *lags,
                   const struct model_shape *shape, const struct history *history,
                   const struct screen *screen)
{
    double age = (double)relearn->age;
    double growth = age < LESSON_ROWS ? YOUNG_GROWTH : OLD_GROWTH;
    relearn->due = (uint64_t)fmin(age * growth, age + LONGEST_INTERVAL);
    struct record lesson = relearn_lesson(history);
    relearn->challenger = estimator_create(scaled_predictor(relearn, lags, shape, &lesson),
                                           &relearn->spec->settings.learner);
    if (!relearn->challenger) {
        relearn->due = MIN(relearn->due, relearn->age + LESSON_ROWS / 8);
        return;
    }
    estimator_configure(relearn->challenger, relearn->rate_share);
    relearn->cursor = relearn->first = history->total - lesson.count;
    relearn->knows_more |= history->total > (uint64_t)2 * LESSON_ROWS;
    relearn->pass = 0;
    relearn->novelty = 0;
    relearn->trial = (uint64_t)fmin(TRIAL_SHARE * age + 4, LONGEST_TRIAL);
    memset(relearn->losses, 0, 2 * screen->outputs * sizeof *relearn->losses);
    for (size_t c = 0; c < screen->inputs + screen->outputs; c++)
        relearn->widths[c] = screen->channels[c].high - screen->channels[c].low;
}

static size_t rows_replayed(double step_ns)
{
    return (size_t)fmax(FEWEST_REPLAYED, REPLAY_NS / step_ns);
}

double relearn_step_ns(const struct relearn *relearn, double step_ns)
{
    return step_ns * (double)(relearn->pass < PASSES ? rows_replayed(step_ns) : 1);
}

// True if it predicted the row.
static bool learn_next_row(struct relearn *relearn, const struct history *history)
{
    size_t back = history->total - 1 - relearn->cursor++;
    const double *row = history_back(history, back);
    return history_is_instructive(row, history->stride) &&
           estimator_step(relearn->challenger, row, history->stride, true);
}

static void prepare_next_pass(struct relearn *relearn)
{
    struct estimator *challenger = relearn->challenger;
    relearn->cursor = relearn->first;
    // Only the first pass predicts rows that it has not seen. If it fell short of the linear base,
    // there is no curve to be found yet, and more passes would only fit the noise.
    bool straight = relearn->pass == 1;
    for (size_t o = 0; o < challenger->predictor->model.outputs; o++)
        straight = straight && challenger->noise[o].variance > WORSE_THAN_LINEAR;
    if (straight) {
        estimator_straighten(challenger);
        relearn->pass = PASSES - 1;
    } else {
        // Earlier passes linearised about poor weights, so their certainty is not kept.
        estimator_reset(challenger, LATER_PASS_DOUBT);
    }
}

// True once it has caught up in its last pass.
static bool replay(struct relearn *relearn, const struct history *history)
{
    struct estimator *challenger = relearn->challenger;
    uint64_t oldest = history->total - history_count(history) + challenger->predictor->span;
    const struct model *model = &challenger->predictor->model;
    size_t budget =
        rows_replayed(estimator_step_ns(challenger->settings, model->parameters, model->outputs));
    for (; budget > 0; budget--) {
        relearn->cursor = MAX(relearn->cursor, oldest);
        if (relearn->cursor < history->total) {
            learn_next_row(relearn, history);
            continue;
        }
        if (++relearn->pass >= PASSES)
            return true;
        prepare_next_pass(relearn);
    }
    return false;
}

static void compare_on_newest(struct relearn *relearn, const struct history *history)
{
    const struct row_layout *layout = &relearn->spec->layout;
    const double *measured = history_back(history, 0) + layout->inputs;
    relearn->cursor = history->total - 1;
    if (history_count(history) <= relearn->challenger->predictor->span ||
        !learn_next_row(relearn, history))
        return;
    for (size_t o = 0; o < layout->outputs; o++) {
        double own = measured[o] - relearn->challenger->predicted[o];
        double other = measured[layout->outputs + o];
        if (isnan(other))
            continue;
        relearn->losses[o] += other * other;
        relearn->losses[layout->outputs + o] += own * own;
    }
    relearn->trial -= relearn->trial > 0;
}

static bool has_won(const struct relearn *relearn)
{
    size_t outputs = relearn->spec->layout.outputs;
    double log_ratio = 0, margin = relearn->knows_more ? OLD_MARGIN : YOUNG_MARGIN;
    // The limits keep one output that is fitted almost exactly from outvoting the rest.
    for (size_t o = 0; o < outputs; o++)
        if (relearn->widths[relearn->spec->layout.inputs + o] > 0)
            log_ratio +=
                fmax(-1, fmin(1, log(relearn->losses[outputs + o] / relearn->losses[o] / margin)));
    return log_ratio <= 0;
}

struct estimator *relearn_advance(struct relearn *relearn, const struct history *history,
                                  const struct estimator *in_use)
{
    struct estimator *challenger = relearn->challenger;
    if (relearn->pass >= PASSES)
        compare_on_newest(relearn, history);
    else if (!replay(relearn, history))
        return NULL;
    if (!challenger->broken && in_use && relearn->trial > 0)
        return NULL;
    if (challenger->broken)
        relearn->rate_share /= 2;
    if (challenger->broken || (in_use && !has_won(relearn))) {
        dismiss(relearn);
        return NULL;
    }
    relearn->challenger = NULL;
    relearn->knows_more = false;
    return challenger;
}

void relearn_archive(struct relearn *relearn, const struct archive *archive)
{
    const struct row_layout *layout = &relearn->spec->layout;
    ARCHIVE(archive, relearn, age);
    ARCHIVE(archive, relearn, due);
    ARCHIVE(archive, relearn, attempts);
    ARCHIVE(archive, relearn, first);
    ARCHIVE(archive, relearn, cursor);
    ARCHIVE(archive, relearn, pass);
    ARCHIVE(archive, relearn, trial);
    ARCHIVE_ARRAY(archive, relearn, losses, 2 * layout->outputs);
    ARCHIVE_ARRAY(archive, relearn, widths, layout->inputs + layout->outputs);
    ARCHIVE(archive, relearn, novelty);
    ARCHIVE(archive, relearn, rate_share);
    ARCHIVE(archive, relearn, knows_more);
}
