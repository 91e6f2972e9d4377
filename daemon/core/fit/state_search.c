#include "daemon/core/fit/state_search.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/base/knob.h"

// Output lags and input lags, from the simplest up.
static const struct rung {
    size_t na, nb;
} ladder[] = {{1, 1}, {2, 1}, {2, 2}, {3, 3}, {4, 4}, {6, 6}, {8, 8}, {12, 12}};

enum { RUNGS = sizeof ladder / sizeof *ladder, DELAY_RUNGS = 3, ROWS_PER_PARAMETER = 6 };
enum { FEW_NODES = 4, MANY_NODES = 8 };

static const struct model_shape LINEAR = {.family = FAMILY_LINEAR};

struct state_contest {
    const struct state_task *task;
    struct likelihood likelihood;
    struct state_model rungs[RUNGS];
    size_t best; // rung
    struct state_model curved;
};

static void show(const char *what, const struct state_model *m, const struct state_contest *s)
{
    if (KNOB(SHOW, 0) && m->predictor)
        fprintf(
            stderr,
            "  %-8s n=%zu na=%d nb=%d nk=%d P=%zu crit %.1f noise %.1f %.1f %.1f  work %.0fms\n",
            what, s->likelihood.record.count,
            m->predictor->lags.of[m->predictor->lags.inputs].count, m->predictor->lags.of[0].count,
            m->predictor->lags.of[0].first, m->predictor->model.parameters, m->criterion,
            m->noise[0], m->noise[1], m->noise[2], s->task->meter->spent / 2e7);
}

static bool has_time(const struct state_contest *contest)
{
    return contest->task->meter->spent < contest->task->meter->budget;
}

static bool is_allowed(const struct state_contest *contest, const struct lags *lags,
                       const struct model_shape *shape)
{
    size_t regressors = lags_regressors(lags), order = lags->of[lags->inputs].count;
    size_t parameters = model_count_parameters(shape, regressors, 1);
    return order >= 1 && order <= OBSERVER_ORDER_LIMIT && regressors > order &&
           regressors <= LINEAR_TERM_LIMIT && lags_span(lags) <= LAG_LIMIT &&
           parameters <= contest->task->most_parameters &&
           (double)(parameters * ROWS_PER_PARAMETER) <= contest->likelihood.rows;
}

// With the least delays.
static struct lags rung_lags(const struct state_task *task, size_t rung)
{
    struct lags lags = lags_uniform(task->series->inputs, 1, ladder[rung].na, ladder[rung].nb, 1);
    for (size_t i = 0; i < lags.inputs; i++)
        if (task->immediate[i])
            lags.of[i] = (struct lag_range){0, ladder[rung].nb + (rung > 0)};
    lag_limits_impose(&task->limits, &lags);
    return lags;
}

static bool offer(struct state_contest *contest, struct state_model *best,
                  const struct linear_model *linear, const struct state_model *like)
{
    struct state_model model = likelihood_from_linear(&contest->likelihood, linear, like);
    return state_model_keep_better(best, &model);
}

// Returns the kind of noise that gave the best start.
static enum linear_noise start_rung(struct state_contest *contest, size_t rung)
{
    const struct state_task *task = contest->task;
    const struct state_model *like = &contest->rungs[contest->best];
    struct state_model best = {.criterion = INFINITY};
    struct linear_model earlier, linear = {rung_lags(task, rung)};
    struct linear_request request = {.earlier = like->predictor ? &earlier : NULL};
    bool open[CHANNEL_LIMIT];
    enum linear_noise winner = LINEAR_SENSOR_NOISE;
    if (like->predictor)
        earlier = state_model_linear(like);
    for (size_t i = 0; i < linear.lags.inputs; i++)
        open[i] = !task->limits.fixed[i].first;
    for (; request.noise < LINEAR_NOISE_COUNT; request.noise++) {
        linear.lags = rung_lags(task, rung);
        request.seek_delay = rung < DELAY_RUNGS ? open : NULL;
        for (size_t i = 0; !request.seek_delay && request.earlier && i < linear.lags.inputs; i++)
            if (open[i] && earlier.lags.of[i].first > 1)
                linear.lags.of[i].first = MAX(
                    1,
                    earlier.lags.of[i].first -
                        (ladder[rung].nb - MIN(ladder[rung].nb, earlier.lags.of[i].count) + 1) / 2);
        if (linear_start(&linear, task->series, &request) && offer(contest, &best, &linear, like))
            winner = request.noise;
    }
    struct lags least = rung_lags(task, rung);
    // A lower order takes a lag for part of the delay.
    for (size_t less = 2, failures = 0; request.earlier && failures < 3 && ladder[rung].na <= 3 &&
                                        ladder[rung].na > earlier.lags.of[least.inputs].count;
         less *= 2) {
        linear.lags = least;
        for (size_t i = 0; i < least.inputs; i++)
            if (open[i] && earlier.lags.of[i].first > less + 1)
                linear.lags.of[i].first = earlier.lags.of[i].first - less;
        if (lags_equal(&linear.lags, &least))
            break;
        failures +=
            !linear_start(&linear, task->series, &(struct linear_request){winner, &earlier}) ||
            !offer(contest, &best, &linear, like);
    }
    if (rung && best.predictor && !lags_equal(&best.predictor->lags, &least)) {
        linear.lags = least;
        if (linear_start(&linear, task->series, &(struct linear_request){winner, request.earlier}))
            offer(contest, &best, &linear, like);
    }
    contest->rungs[rung] = best;
    return winner;
}

static void train(struct state_contest *contest, struct state_model *model, size_t rounds,
                  size_t iterations, double step)
{
    for (; rounds > 0; rounds--) {
        double before = model->criterion;
        likelihood_fit_weights(&contest->likelihood, model, iterations);
        likelihood_fit_noise(&contest->likelihood, model, step);
        if (!(model->criterion < before - log(contest->likelihood.rows)) || !has_time(contest))
            return;
    }
}

// The first starts can take a controller's or a disturbance's delay for the plant's. With the noise
// known, the search for it is that of maximum likelihood.
static void seek_delays_again(struct state_contest *contest, size_t rung)
{
    const struct state_task *task = contest->task;
    struct state_model *model = &contest->rungs[rung];
    struct linear_model linear = {rung_lags(task, rung)};
    bool open[CHANNEL_LIMIT];
    for (size_t i = 0; i < linear.lags.inputs; i++)
        open[i] = !task->limits.fixed[i].first;
    if (!isfinite(model->criterion) ||
        !linear_start(&linear, task->series,
                      &(struct linear_request){.seek_delay = open,
                                               .observer = &model->predictor->observer}) ||
        lags_equal(&linear.lags, &model->predictor->lags))
        return;
    struct state_model other = likelihood_from_linear(&contest->likelihood, &linear, model);
    train(contest, &other, 2, 3, 1);
    state_model_keep_better(model, &other);
}

static void climb_ladder(struct state_contest *contest)
{
    struct lags last = {0};
    for (size_t rung = 0, failures = 0; rung < RUNGS && failures < 2 + (rung <= DELAY_RUNGS);
         rung++) {
        struct lags lags = rung_lags(contest->task, rung);
        if (!is_allowed(contest, &lags, &LINEAR) || (rung && lags_equal(&lags, &last)))
            continue;
        last = lags;
        start_rung(contest, rung);
        struct state_model *model = &contest->rungs[rung];
        show("start", model, contest);
        train(contest, model, KNOB(LROUNDS, 2), 3, 1);
        if (rung < DELAY_RUNGS)
            seek_delays_again(contest, rung);
        show("rung", model, contest);
        bool better = model->criterion < contest->rungs[contest->best].criterion;
        contest->best = better ? rung : contest->best;
        failures = better || rung == 0 ? 0 : failures + 1;
    }
}

// Merges an end of an input's lags into its neighbour.
static struct linear_model trimmed(struct linear_model linear, size_t input, bool front)
{
    struct lag_range *range = &linear.lags.of[input];
    double *end = linear.coefficients + lags_regressors(&linear.lags),
           *dropped = linear.coefficients;
    for (size_t i = 0; i < input; i++)
        dropped += linear.lags.of[i].count;
    dropped += front ? 0 : range->count - 1;
    dropped[front ? 1 : -1] += *dropped;
    memmove(dropped, dropped + 1, (size_t)(end - dropped - 1) * sizeof *dropped);
    *range = (struct lag_range){range->first + front, range->count - 1};
    return linear;
}

static bool trim(struct state_contest *contest, struct state_model *model, size_t input, bool front)
{
    const struct lag_limits *limits = &contest->task->limits;
    if (!isfinite(model->criterion) || model->predictor->lags.of[input].count < 2 ||
        limits->fixed[input].count || (front && limits->fixed[input].first) || !has_time(contest))
        return false;
    struct linear_model linear = trimmed(state_model_linear(model), input, front);
    struct state_model other = likelihood_from_linear(&contest->likelihood, &linear, model);
    likelihood_fit_weights(&contest->likelihood, &other, 2);
    return state_model_keep_better(model, &other);
}

static bool shift_delay(struct state_contest *contest, struct state_model *model, size_t input,
                        long step)
{
    if (!isfinite(model->criterion) || contest->task->limits.fixed[input].first ||
        !has_time(contest))
        return false;
    struct lag_range range = model->predictor->lags.of[input];
    long first = range.first + step;
    if (first < !contest->task->immediate[input] || first + range.count > LAG_LIMIT)
        return false;
    struct state_model other = state_model_copy(model);
    if (other.predictor)
        predictor_set_delay(other.predictor, input, (size_t)first);
    likelihood_score(&contest->likelihood, &other);
    likelihood_fit_weights(&contest->likelihood, &other, 2);
    return state_model_keep_better(model, &other);
}

static void refine_delays(struct state_contest *contest, struct state_model *model)
{
    for (size_t input = 0; input < contest->task->series->inputs; input++)
        for (long direction = -1; direction <= 1; direction += 2) {
            long step = direction;
            while (shift_delay(contest, model, input, step))
                step += direction;
            if (step != direction && step != 2 * direction)
                shift_delay(contest, model, input, -direction);
            if (step != direction)
                break;
        }
}

static void refine_linear(struct state_contest *contest, struct state_model *model)
{
    refine_delays(contest, model);
    for (size_t input = 0; input < contest->task->series->inputs; input++)
        for (int front = 0; front < 2; front++)
            while (trim(contest, model, input, front))
                continue;
    struct state_model rescaled = likelihood_reshape(&contest->likelihood, model, &LINEAR);
    train(contest, &rescaled, 3, 3, 0.5);
    rescaled.criterion -= 1; // a tie goes to the better scaled
    state_model_keep_better(model, &rescaled);
    show("linear", model, contest);
}

static void try_curve(struct state_contest *contest, const struct state_model *linear, size_t nodes)
{
    struct model_shape shape = contest->task->shape;
    if (shape.hidden.automatic)
        shape.hidden.nodes[0] = nodes;
    if (!isfinite(linear->criterion) || !is_allowed(contest, &linear->predictor->lags, &shape))
        return;
    struct state_model model = likelihood_reshape(&contest->likelihood, linear, &shape);
    train(contest, &model, KNOB(CROUNDS, 2), KNOB(CITER, 6), 1);
    show("curve", &model, contest);
    state_model_keep_better(&contest->curved, &model);
}

// A curve that a linear model cannot follow makes it ask for too high an order, so low ones are
// tried as well.
static void seek_curve(struct state_contest *contest)
{
    const struct state_task *task = contest->task;
    struct state_model *rungs = contest->rungs, *curved = &contest->curved;
    size_t second = rungs[2].criterion < rungs[1].criterion ? 2 : 1;
    for (size_t rung = 0; rung <= contest->best; rung++)
        if (rung == 0 || rung == second || rung == contest->best)
            try_curve(contest, &rungs[rung], FEW_NODES);
    if (task->incumbent && task->incumbent->model.shape.family != FAMILY_LINEAR) {
        struct state_model model =
            likelihood_from_predictor(&contest->likelihood, predictor_copy(task->incumbent));
        train(contest, &model, 1, 4, 1);
        show("incumb", &model, contest);
        state_model_keep_better(curved, &model);
    }
    if (task->may_be_linear && !(curved->criterion < rungs[contest->best].criterion))
        return;
    refine_delays(contest, curved);
    train(contest, curved, KNOB(FROUNDS, 3), 6, 0.5);
    show("final", curved, contest);
    for (size_t rung = 0; curved->predictor && task->shape.hidden.automatic && rung < RUNGS;
         rung++) {
        struct state_model *linear = &rungs[rung];
        const struct lags *lags = &curved->predictor->lags;
        if (!linear->predictor || linear->predictor->model.regressors != lags_regressors(lags) ||
            !has_time(contest))
            continue;
        struct state_model moved = state_model_copy(linear);
        for (size_t i = 0; moved.predictor && i < lags->inputs; i++)
            predictor_set_delay(moved.predictor, i, lags->of[i].first);
        struct state_model small = *curved;
        *curved = (struct state_model){.criterion = INFINITY};
        try_curve(contest, &moved, MANY_NODES);
        train(contest, curved, KNOB(FROUNDS, 3), 6, 0.5);
        show("large", curved, contest);
        state_model_keep_better(curved, &small);
        state_model_free(&moved);
        break;
    }
}

// Every model is scored from the same row, which the longest delay in sight must allow.
static size_t first_row(const struct state_task *task)
{
    struct linear_model linear = {rung_lags(task, 1)};
    size_t first = lags_span(&linear.lags);
    bool open[CHANNEL_LIMIT];
    for (size_t i = 0; i < linear.lags.inputs; i++)
        open[i] = !task->limits.fixed[i].first;
    if (lags_regressors(&linear.lags) <= LINEAR_TERM_LIMIT &&
        linear.lags.of[linear.lags.inputs].count <= OBSERVER_ORDER_LIMIT &&
        linear_start(&linear, task->series,
                     &(struct linear_request){LINEAR_WANDERING_LOAD, .seek_delay = open}))
        first = lags_span(&linear.lags);
    return first + MIN(16, task->record.count / 16);
}

size_t state_search_horizon(const struct state_task *task, const struct state_found *found)
{
    size_t horizon = MIN(MAX(KNOB(SPMIN, 4), linear_time_scale(task->series)),
                         task->series->measured / KNOB(SPROWS, 20));
    return found->correction > KNOB(CORR, 0.25) && horizon > 1 ? horizon : 0;
}

struct state_found state_search(const struct state_task *task)
{
    struct state_contest contest = {task, .curved.criterion = INFINITY};
    struct state_found found = {.lags = rung_lags(task, 2)};
    for (size_t rung = 0; rung < RUNGS; rung++)
        contest.rungs[rung].criterion = INFINITY;
    likelihood_init(&contest.likelihood, &task->record, task->series->inputs, first_row(task),
                    task->series->kernel, task->meter);
    contest.likelihood.random = (struct random){task->seed};
    contest.likelihood.horizon = (double)task->horizon;
    climb_ladder(&contest);
    struct state_model *linear = &contest.rungs[contest.best];
    refine_linear(&contest, linear);
    if (task->shape.family != FAMILY_LINEAR)
        seek_curve(&contest);
    if (isfinite(linear->criterion))
        found.lags = linear->predictor->lags;
    const struct state_model *best =
        contest.curved.criterion < linear->criterion ? &contest.curved : linear;
    found.correction = best->predictor ? 1 - best->predictor->observer.sensor / best->variance : 0;
    if (contest.curved.criterion < (task->may_be_linear ? linear->criterion : INFINITY)) {
        found.curved = contest.curved.predictor;
        found.lags = found.curved->lags;
        contest.curved.predictor = NULL;
    }
    if (task->may_be_linear && isfinite(linear->criterion)) {
        found.linear = linear->predictor;
        linear->predictor = NULL;
    }
    state_model_free(&contest.curved);
    for (size_t rung = 0; rung < RUNGS; rung++)
        state_model_free(&contest.rungs[rung]);
    return found;
}
