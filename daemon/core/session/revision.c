#include "daemon/core/session/revision.h"

#include <math.h>
#include <sys/param.h>

#include "daemon/core/learn/structure.h"

// A model may always grow to the first size, and past the second only for having many channels.
enum { USUAL_REGRESSORS = 16, REGRESSORS_PER_CHANNEL = 3, USUAL_PARAMETERS = 320 };
// A plant that no lag explains would otherwise be challenged at every check.
enum { FIRST_WAIT = 250, WAIT_GROWTH = 3, LONGEST_WAIT = 500000 };

void revision_init(struct revision *revision, const struct spec *spec, size_t most_parameters,
                   struct arena *arena)
{
    const struct model_shape *shape = &spec->settings.model.shape;
    size_t outputs = spec->layout.outputs, channels = spec->layout.inputs + outputs;
    size_t starting = lags_regressors(&spec->lags);
    size_t most = MIN(REGRESSOR_LIMIT, MAX(USUAL_REGRESSORS, REGRESSORS_PER_CHANNEL * channels));
    while (most > starting &&
           model_count_parameters(shape, most, outputs) > MIN(most_parameters, USUAL_PARAMETERS))
        most--;
    *revision =
        (struct revision){spec, most, arena_take(arena, channels, sizeof *revision->proven)};
}

void revision_reset(struct revision *revision)
{
    for (size_t c = 0; c < revision->spec->layout.inputs + revision->spec->layout.outputs; c++)
        revision->proven[c][0] = revision->proven[c][1] = NAN;
    revision->asked = revision->trying = false;
    revision->wait = FIRST_WAIT;
    revision->not_before = 0;
}

bool revision_hear(struct revision *revision, const struct judgement *judgement, uint64_t row)
{
    if (judgement->verdict == VERDICT_ADEQUATE && row > revision->not_before)
        revision->wait = MAX(FIRST_WAIT, revision->wait / 2);
    if (!judgement->lacks_lag || judgement->lacking.lag > LAG_LIMIT || row < revision->not_before)
        return false;
    revision->asked = true;
    revision->trying = false;
    revision->channel = judgement->lacking.channel;
    revision->lag = judgement->lacking.lag;
    revision->not_before = row + revision->wait;
    revision->wait = MIN(WAIT_GROWTH * revision->wait, LONGEST_WAIT);
    return true;
}

// False, with nothing changed, if the model would grow too large.
static bool widen(const struct revision *revision, struct lags *lags, size_t channel, double lag)
{
    struct lag_range before = lags->of[channel];
    if (!(lag >= (channel >= lags->inputs) && lag <= LAG_LIMIT))
        return false;
    structure_include(&lags->of[channel], (size_t)lag);
    if (lags_regressors(lags) <= revision->most_regressors)
        return true;
    lags->of[channel] = before;
    return false;
}

struct lags revision_propose(struct revision *revision, const struct lags *in_use,
                             const struct record *lesson, const struct kernel *kernel)
{
    struct lags lags = *in_use;
    structure_search(&lags, lesson, history_is_instructive, revision->most_regressors, kernel);
    for (size_t c = 0; c < lags.inputs + lags.outputs; c++)
        for (size_t end = 0; end < 2; end++)
            widen(revision, &lags, c, revision->proven[c][end]);
    revision->trying = revision->asked && !lags_include(&lags, revision->channel, revision->lag);
    revision->asked = false;
    if (revision->trying && !widen(revision, &lags, revision->channel, (double)revision->lag) &&
        revision->channel < lags.inputs)
        lags.of[revision->channel] = (struct lag_range){revision->lag, 1}; // a delay far from here
    return lags;
}

void revision_confirm(struct revision *revision)
{
    if (!revision->trying)
        return;
    double *proven = revision->proven[revision->channel];
    proven[0] = fmin(proven[0], (double)revision->lag);
    proven[1] = fmax(proven[1], (double)revision->lag);
    revision->trying = false;
    revision->wait = FIRST_WAIT;
    revision->not_before = 0;
}

void revision_archive(struct revision *revision, const struct archive *archive)
{
    size_t channels = revision->spec->layout.inputs + revision->spec->layout.outputs;
    ARCHIVE_ARRAY(archive, revision, proven, channels);
    archive_bounded(archive, "channel", &revision->channel, channels - 1);
    archive_bounded(archive, "lag", &revision->lag, LAG_LIMIT);
    ARCHIVE(archive, revision, asked);
    ARCHIVE(archive, revision, trying);
    ARCHIVE(archive, revision, wait);
    ARCHIVE(archive, revision, not_before);
}
