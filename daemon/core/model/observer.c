#include "daemon/core/model/observer.h"

#include <math.h>
#include <string.h>

// A slow plant's speed sums the forcing of a hundred samples or so.
static const double START_FORCINGS = 1e4;
// Once the gains stand still, the covariance need not be worked out again.
static const double SETTLED_CHANGE = 1e-8;
enum { SETTLED_ROWS = 4 };

void kalman_init(struct kalman *kalman, const struct observer *observer, struct arena *arena)
{
    size_t size = observer->order + 1;
    *kalman = (struct kalman){arena_doubles(arena, size * size), arena_doubles(arena, size)};
}

static void find_gain(struct kalman *kalman, const struct observer *observer)
{
    double before = kalman->variance;
    kalman->variance = fmax(kalman->covariance[0], 0) + observer->sensor;
    double inverse = 1 / kalman->variance;
    for (size_t i = 0; i <= observer->order; i++)
        kalman->gain[i] = kalman->covariance[i] * inverse;
    kalman->settled = fabs(before * inverse - 1) < SETTLED_CHANGE ? kalman->settled + 1 : 0;
}

// P = F P F' + Q, where F is a companion matrix with the load added to its first row.
static void predict(struct kalman *kalman, const struct observer *observer)
{
    size_t order = observer->order, size = order + 1;
    double *p = kalman->covariance, with_new[OBSERVER_ORDER_LIMIT + 1] = {0};
    for (size_t j = 0; j < size; j++) {
        with_new[j] = p[j * size + order];
        for (size_t i = 0; i < order; i++)
            with_new[j] += observer->coefficients[i] * p[j * size + i];
    }
    double own = with_new[order] + observer->process, memory = observer->load_memory;
    for (size_t i = 0; i < order; i++)
        own += observer->coefficients[i] * with_new[i];
    for (size_t i = order; i-- > 1;) {
        p[i * size + order] = p[order * size + i] = memory * p[(i - 1) * size + order];
        for (size_t j = order; j-- > 1;)
            p[i * size + j] = p[(i - 1) * size + j - 1];
    }
    for (size_t i = 1; i < order; i++)
        p[i] = p[i * size] = with_new[i - 1];
    p[0] = own;
    p[order] = p[order * size] = memory * with_new[order];
    p[order * size + order] = memory * memory * p[order * size + order] + observer->load;
    find_gain(kalman, observer);
}

void kalman_start(struct kalman *kalman, const struct observer *observer)
{
    size_t order = observer->order, size = order + 1;
    double *p = kalman->covariance, memory = observer->load_memory;
    memset(p, 0, size * size * sizeof *p);
    for (size_t i = 0; i < order; i++)
        for (size_t j = 0; j < order; j++)
            p[i * size + j] =
                observer->sensor + (i && i == j ? START_FORCINGS * observer->forcing : 0);
    p[order * size + order] = fmin(observer->forcing, observer->load / (1 - memory * memory));
    kalman->variance = 0;
    predict(kalman, observer);
}

void kalman_lose_inputs(struct kalman *kalman, const struct observer *observer)
{
    // Inputs persist as a load does, so such a row must not be taken to show one.
    size_t order = observer->order, size = order + 1;
    for (size_t i = 0; i < order; i++)
        kalman->covariance[i * size + order] = kalman->covariance[order * size + i] = 0;
    kalman->covariance[0] += observer->forcing;
    find_gain(kalman, observer);
}

bool kalman_is_vague(const struct kalman *kalman, const struct observer *observer)
{
    return !kalman->settled &&
           kalman->variance >
               sqrt(START_FORCINGS) * (observer->forcing + observer->sensor + observer->process);
}

void kalman_advance(struct kalman *kalman, const struct observer *observer, bool measured)
{
    if (measured && kalman->settled >= SETTLED_ROWS)
        return;
    size_t size = observer->order + 1;
    for (size_t i = 0; measured && i < size; i++)
        for (size_t j = 0; j < size; j++)
            kalman->covariance[i * size + j] -=
                kalman->gain[i] * kalman->gain[j] * kalman->variance;
    predict(kalman, observer);
}

void kalman_copy(struct kalman *target, const struct kalman *source, size_t order)
{
    memcpy(target->covariance, source->covariance, (order + 1) * (order + 1) * sizeof(double));
    memcpy(target->gain, source->gain, (order + 1) * sizeof(double));
    target->variance = source->variance;
    target->settled = source->settled;
}

void kalman_archive(struct kalman *kalman, size_t order, const struct archive *archive)
{
    ARCHIVE_ARRAY(archive, kalman, covariance, (order + 1) * (order + 1));
    ARCHIVE_ARRAY(archive, kalman, gain, order + 1);
    ARCHIVE(archive, kalman, variance);
    ARCHIVE(archive, kalman, settled);
}
