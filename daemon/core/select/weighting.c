// Each candidate's share in the blend, the selected models, and which candidates are dropped.
#include <sys/param.h>

#include "daemon/core/select/ensemble.h"

// In logarithms of the squared error: what the selected model gains for being so, and what a model
// with state gains for having few poles, all of them the plant's.
static const double INCUMBENCY = 0.1;
static const double PARSIMONY = 0.2;

static const double MOST_POWER = 6, MOST_LIKELIHOOD_RATIO = 4;
static const double LEAST_SHARE = 0.03;
// In an old session, where time counts for more, a candidate must beat the selected model by this
// factor.
static const double WORTHWHILE = 1.5;

enum { MOST_FOR_OUTPUT = 16, MATURE_AGE = 2 * SEARCH_ROWS };

static size_t last_band(const struct ensemble *ensemble, size_t output)
{
    return MIN(band_of(ensemble->plan.length),
               forecast_errors_last_band(&ensemble->selections[output].forecast_errors));
}

static double log_loss(const struct candidate *candidate, size_t output, size_t band)
{
    return log(candidate_losses(candidate, output)[band] + 1e-250);
}

// A model with state that beats the flexible ones a step ahead has the noise right too. The
// one-step likelihood is then the sharper test, and unlike forecasts it is not misled by a load or
// feedback. Returns that model, or NULL.
static const struct candidate *likeliest(const struct ensemble *ensemble, size_t output)
{
    const struct candidate *best = NULL;
    double least = INFINITY;
    for (size_t i = 0; ensemble->count > 1 && i < ensemble->count; i++) {
        const struct candidate *candidate = ensemble->candidates[i];
        if (!ensemble_is_weighted(ensemble, candidate, output))
            continue;
        double loss = candidate_losses(candidate, output)[LASTING_LOSS];
        best = loss < least ? candidate : best;
        least = loss < least ? loss : least;
    }
    bool proven =
        ensemble->schedule.age >= SEARCH_ROWS / 2 && !ensemble->selections[output].fails_tests;
    return proven && best && best->kind == CANDIDATE_STATE ? best : NULL;
}

static double memory_rows(const struct ensemble *ensemble)
{
    return fmin((double)ensemble->plan.interval / (1 - ensemble->plan.fade),
                (double)ensemble->schedule.age + 1);
}

// As a logarithm. It is bounded, so that forecasts can still overrule it.
static double likelihood_ratio(const struct ensemble *ensemble, const struct candidate *candidate,
                               const struct candidate *best, size_t output)
{
    if (!best)
        return 0;
    double worse = log_loss(candidate, output, LASTING_LOSS) - log_loss(best, output, LASTING_LOSS);
    return fmin(MOST_LIKELIHOOD_RATIO, memory_rows(ensemble) / 2 * worse);
}

// A share is the loss to a negative power, which is the higher the more forecasts that rests on.
void ensemble_shares(const struct ensemble *ensemble, size_t output, double steps, double *shares)
{
    double place = band_place(steps, last_band(ensemble, output)), least = INFINITY, total = 0;
    double power = fmin(
        MOST_POWER, 0.8 * sqrt(memory_rows(ensemble) / fmin(steps, (double)ensemble->plan.length)));
    size_t band = (size_t)(place + 1e-9);
    double beyond = place - (double)band;
    const struct candidate *best = likeliest(ensemble, output);
    for (size_t i = 0; i < ensemble->count; i++) {
        const struct candidate *candidate = ensemble->candidates[i];
        shares[i] = INFINITY;
        if (!ensemble_is_weighted(ensemble, candidate, output))
            continue;
        double loss = ensemble->count > 1 ? log_loss(candidate, output, band) : 0;
        if (beyond > 1e-9 && ensemble->count > 1)
            loss += beyond * (log_loss(candidate, output, band + 1) - loss);
        shares[i] =
            power * loss + fmin(1, place) * likelihood_ratio(ensemble, candidate, best, output);
        least = fmin(least, shares[i]);
    }
    for (size_t i = 0; i < ensemble->count; i++)
        total += shares[i] = isfinite(shares[i]) ? exp(least - shares[i]) : 0;
    for (size_t i = 0; total > 0 && i < ensemble->count; i++)
        shares[i] /= total;
}

double ensemble_selected_share(const struct ensemble *ensemble, size_t output, double steps)
{
    ensemble_shares(ensemble, output, steps, ensemble->shares);
    for (size_t i = 0; i < ensemble->count; i++)
        if (ensemble->candidates[i] == ensemble->selections[output].selected)
            return ensemble->shares[i];
    return 0;
}

// Over the longest horizons that have been scored.
static double response_score(const struct ensemble *ensemble, const struct candidate *candidate,
                             size_t output)
{
    size_t last = last_band(ensemble, output), first = last - MIN(last, 2);
    double sum = 0;
    for (size_t band = first; band <= last; band++)
        sum += log_loss(candidate, output, band);
    return sum / (double)(last - first + 1) +
           likelihood_ratio(ensemble, candidate, likeliest(ensemble, output), output) / MOST_POWER -
           (candidate->kind == CANDIDATE_STATE ? PARSIMONY : 0) -
           (candidate == ensemble->selections[output].selected ? INCUMBENCY : 0);
}

// Filters have no place in a model document, so a model with them cannot be selected.
static void select_model(struct ensemble *ensemble, size_t output)
{
    struct candidate *best = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < ensemble->count; i++) {
        struct candidate *candidate = ensemble->candidates[i];
        if (!ensemble_is_weighted(ensemble, candidate, output) ||
            candidate->predictor->lags.filters)
            continue;
        double score = response_score(ensemble, candidate, output);
        if (!best || score <= least) {
            least = score;
            best = candidate;
        }
    }
    ensemble->revision += best != ensemble->selections[output].selected;
    ensemble->selections[output].selected = best;
}

// In place of any earlier one.
static void put_on_standby(struct ensemble *ensemble, struct candidate *candidate)
{
    for (size_t i = 0; i < ensemble->count; i++)
        ensemble->candidates[i]->standby &=
            ensemble->candidates[i]->predictor->first_output != candidate->predictor->first_output;
    candidate->standby = true;
    candidate->retired_at = ensemble->history->total;
}

// Marks the candidates that matter to one output: the selected model, those with the largest shares
// at any horizon, and the best of each kind, since the plant may yet come to suit it. An old
// session needs only the best linear one for that, and only on standby.
static void mark_useful(struct ensemble *ensemble, size_t output, double *use, bool *ahead,
                        bool *keep)
{
    bool mature = ensemble->schedule.age >= MATURE_AGE;
    bool kind_kept[CANDIDATE_KIND_COUNT] = {
        [CANDIDATE_LAGGED] = mature, [CANDIDATE_STATE] = mature};
    size_t selected = 0;
    for (size_t i = 0; i < ensemble->count; i++) {
        use[i] = -1;
        ahead[i] = false;
        selected = ensemble->candidates[i] == ensemble->selections[output].selected ? i : selected;
    }
    for (size_t band = 0; band <= last_band(ensemble, output); band++) {
        ensemble_shares(ensemble, output, band_middle(band), ensemble->shares);
        for (size_t i = 0; i < ensemble->count; i++)
            if (ensemble_is_weighted(ensemble, ensemble->candidates[i], output)) {
                use[i] = fmax(use[i], ensemble->shares[i]);
                ahead[i] |= ensemble->shares[i] >
                            fmax(WORTHWHILE * ensemble->shares[selected], 4 * LEAST_SHARE);
            }
    }
    for (size_t rank = 0;; rank++) {
        size_t best = 0;
        for (size_t i = 1; i < ensemble->count; i++)
            best = use[i] >= use[best] ? i : best;
        if (use[best] < 0)
            return;
        struct candidate *candidate = ensemble->candidates[best];
        bool wanted = mature ? ahead[best] : rank < MOST_FOR_OUTPUT && use[best] > LEAST_SHARE;
        wanted &= candidate->predictor->model.parameters <= USUAL_PARAMETERS;
        wanted |= candidate == ensemble->selections[output].selected;
        if (wanted || !kind_kept[candidate->kind]) {
            if (mature && !wanted)
                put_on_standby(ensemble, candidate);
            keep[best] = kind_kept[candidate->kind] = true;
        }
        use[best] = -1;
    }
}

static void retire_useless(struct ensemble *ensemble)
{
    struct arena arena = {0};
    double *use = arena_doubles(&arena, ensemble->count);
    bool *keep = arena_take(&arena, ensemble->count, sizeof *keep);
    bool *ahead = arena_take(&arena, ensemble->count, sizeof *ahead);
    for (size_t o = 0; !arena.failed && o < ensemble->outputs; o++)
        mark_useful(ensemble, o, use, ahead, keep);
    for (size_t i = 0; !arena.failed && i < ensemble->count; i++)
        if (candidate_is_active(ensemble->candidates[i]) && !keep[i])
            ensemble->candidates[i]->retired_at = ensemble->history->total;
    arena_free(&arena);
}

void ensemble_select(struct ensemble *ensemble, bool prune)
{
    for (size_t o = 0; o < ensemble->outputs; o++)
        select_model(ensemble, o);
    if (prune && ensemble->count > 1)
        retire_useless(ensemble);
}
