#include "daemon/core/learn/drift.h"

#include <math.h>
#include <string.h>

// A walk's variance for each sample at a gain of 1, as a share of the noise.
static const double INNER_WALK = 7e-7;
static const double OUTER_WALK = 5e-4;
static const double LINEAR_WALK = 7e-5;
static const double CONSTANT_WALK = 3e-5;
// And as a share of the parameter's own variance.
static const double RELATIVE_WALK = 5e-5;

static const double LEAST_GAIN = 0.03;
static const double MOST_GAIN = 8000;
static const double GAIN_AFTER_CHANGE = 50;
static const double ADAPTATION = 0.08;
static const double PULL_TO_ONE = 0.03;
static const double TREND_FADE = 0.003;
static const double POWER_FADE = 0.08;

static bool is_constant(const struct parameter *about)
{
    return about->role == PARAMETER_LINEAR && about->threshold;
}

static bool starts_group(const struct model *model, size_t parameter)
{
    const struct parameter *about = &model->about[parameter];
    return parameter == 0 || about->role != about[-1].role ||
           is_constant(about) != is_constant(about - 1);
}

bool drift_init(struct drift *drift, const struct model *model, struct arena *arena)
{
    *drift = (struct drift){.model = model};
    for (size_t i = 0; i < model->parameters; i++)
        drift->group_count += starts_group(model, i);
    drift->group_start = arena_take(arena, drift->group_count + 1, sizeof *drift->group_start);
    drift->groups = arena_take(arena, drift->group_count, sizeof *drift->groups);
    drift->trend = arena_doubles(arena, model->parameters);
    drift->travel = arena_doubles(arena, model->parameters);
    if (arena->failed)
        return false;
    for (size_t i = 0, group = 0; i <= model->parameters; i++)
        if (i == model->parameters || starts_group(model, i))
            drift->group_start[group++] = i;
    return true;
}

void drift_reset(struct drift *drift)
{
    memset(drift->trend, 0, drift->model->parameters * sizeof *drift->trend);
    memset(drift->travel, 0, drift->model->parameters * sizeof *drift->travel);
}

double drift_travelled(const struct drift *drift, const double *psi)
{
    return drift->model->kernel->dot(psi, drift->travel, drift->model->parameters);
}

void drift_observe(struct drift *drift, const struct covariance *covariance, const double *psi,
                   double innovation, double total, double noise)
{
    const struct kernel *kernel = drift->model->kernel;
    double foreseen = 0, weight = 1 / total;
    for (size_t g = 0; g < drift->group_count; g++) {
        size_t first = drift->group_start[g];
        double share =
            kernel->dot(psi + first, drift->trend + first, drift->group_start[g + 1] - first);
        if (share == 0) // the group belongs to another output
            continue;
        struct drift_group *group = &drift->groups[g];
        double agreement = share * innovation * weight;
        group->agreement += agreement;
        group->power += agreement * agreement;
        group->noise = 0.5 * (group->noise + noise);
        foreseen += share;
    }
    kernel->add_scaled(drift->trend, covariance->scale * (innovation - foreseen) * weight,
                       covariance->direction, kernel_padded(drift->model->parameters));
    kernel->add_scaled(drift->travel, covariance->scale * innovation * weight,
                       covariance->direction, kernel_padded(drift->model->parameters));
}

static void adjust(struct drift_group *group, double samples)
{
    group->usual_power +=
        (group->power - group->usual_power) * (group->usual_power > 0 ? POWER_FADE : 1);
    double agreement =
        group->usual_power > 0 ? group->agreement / sqrt(group->usual_power / samples) : 0;
    group->log_gain += ADAPTATION * (agreement - PULL_TO_ONE * samples * group->log_gain);
    group->log_gain = fmax(log(LEAST_GAIN), fmin(log(MOST_GAIN), group->log_gain));
    group->agreement = group->power = 0;
}

static double walk_of(const struct model *model, const struct parameter *about)
{
    if (about->role == PARAMETER_OUTER)
        return OUTER_WALK;
    if (is_constant(about))
        return CONSTANT_WALK;
    return (about->role == PARAMETER_INNER ? INNER_WALK : LINEAR_WALK) / (double)model->regressors;
}

void drift_apply(struct drift *drift, struct covariance *covariance, const double *ceilings,
                 double samples, double mobility)
{
    const struct model *model = drift->model;
    for (size_t g = 0; g < drift->group_count; g++) {
        struct drift_group *group = &drift->groups[g];
        adjust(group, samples);
        double steps = mobility * samples * exp(group->log_gain);
        double walk = steps * group->noise * walk_of(model, &model->about[drift->group_start[g]]);
        for (size_t i = drift->group_start[g]; i < drift->group_start[g + 1]; i++) {
            double variance = covariance_variance(covariance, i);
            if (variance < ceilings[i])
                covariance_add(covariance, i, walk + steps * RELATIVE_WALK * variance);
        }
    }
    model->kernel->scale(drift->trend, 1 - TREND_FADE * samples, drift->trend, model->parameters);
    model->kernel->scale(drift->travel, 1 - TREND_FADE * samples, drift->travel, model->parameters);
}

void drift_expect_change(struct drift *drift)
{
    for (size_t g = 0; g < drift->group_count; g++)
        drift->groups[g].log_gain = fmax(drift->groups[g].log_gain, log(GAIN_AFTER_CHANGE));
}

static void archive_group(struct drift_group *group, const struct archive *archive)
{
    ARCHIVE(archive, group, log_gain);
    ARCHIVE(archive, group, noise);
    ARCHIVE(archive, group, agreement);
    ARCHIVE(archive, group, power);
    ARCHIVE(archive, group, usual_power);
}

void drift_archive(struct drift *drift, const struct archive *archive)
{
    ARCHIVE_STRUCTS(archive, drift, groups, drift->group_count, archive_group);
    ARCHIVE_ARRAY(archive, drift, trend, drift->model->parameters);
    ARCHIVE_ARRAY(archive, drift, travel, drift->model->parameters);
}
