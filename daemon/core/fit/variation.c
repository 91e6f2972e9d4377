// The recipe that a search starts from, and its steps away from it.
#include <sys/param.h>

#include "daemon/core/fit/recipe.h"
#include "daemon/core/fit/terms.h"

enum { FIRST_NODES = 4, FIRST_TERMS = 32 };

struct freedom recipe_freedom(const struct fit_task *task, enum family family)
{
    struct model_shape shape = task->shape;
    shape.family = family;
    bool nodes = shape_has_nodes(&shape);
    return (struct freedom){.size = nodes ? shape.hidden.automatic
                                          : family == FAMILY_POLYNOMIAL && shape.terms.automatic,
                            .regularization = task->settings.regularization == FIT_AUTO &&
                                              family != FAMILY_LINEAR && !terms_are_sparse(&shape),
                            .nodes = nodes};
}

// Errors that last many rows pull on the weights many times over, and the penalty must match them.
// Outer weights are held loosely: large ones on gentle nodes give smooth curves.
struct recipe recipe_default(const struct fitter *fitter, enum family family)
{
    const struct fit_task *task = fitter->task;
    const struct fit_settings *settings = &task->settings;
    struct freedom open = recipe_freedom(task, family);
    struct recipe recipe = {task->limits.lags, family, .blur = 1, .spread = 1, .outer_penalty = 1};
    if (open.nodes)
        recipe.outer_penalty = fitter->is_short ? 0.02 : 0.001;
    if (open.size)
        recipe.size = open.nodes ? FIRST_NODES : FIRST_TERMS;
    if (settings->regularization != FIT_AUTO)
        recipe.regularization = settings->regularization;
    else if (open.regularization && !task->start)
        recipe.regularization = fmin(fmax(0.3 * fitter->memory, 1), 40);
    if (settings->spread != FIT_AUTO)
        recipe.spread = settings->spread;
    return recipe;
}

static bool one_in(struct random *random, uint64_t count)
{
    return random_bits(random) % count == 0;
}

// One more or less; for a large count, about a third.
static size_t nudge(size_t count, bool up)
{
    return up ? count + MAX(1, count / 2) : count - MIN(count, MAX(1, count / 3));
}

// Changes all the inputs or outputs alike, or one of them.
static void change_lags(struct lags *lags, struct random *random)
{
    enum { OUTPUT_LAGS, INPUT_LAGS, NEAREST_LAG, DELAY, KINDS };
    uint64_t kind = lags->inputs ? random_bits(random) % KINDS : OUTPUT_LAGS;
    struct lag_range *range = lags->of + (kind == OUTPUT_LAGS ? lags->inputs : 0);
    size_t count = kind == OUTPUT_LAGS ? lags->outputs : lags->inputs;
    bool up = one_in(random, 2);
    if (one_in(random, 2)) {
        range += random_bits(random) % count;
        count = 1;
    }
    for (; count > 0; count--, range++) {
        if (kind == OUTPUT_LAGS || kind == INPUT_LAGS) {
            range->count = (uint16_t)nudge(range->count, up);
        } else if (up ? range->count > 1 || kind == DELAY : range->first > 0) {
            range->first = (uint16_t)(range->first + (up ? 1 : -1));
            if (kind == NEAREST_LAG)
                range->count = (uint16_t)(range->count + (up ? -1 : 1));
        }
    }
}

static double scale_within(double value, double factor, bool up, double low, double high)
{
    return fmin(fmax(up ? value * factor : value / factor, low), high);
}

void recipe_change(const struct fit_task *task, struct recipe *recipe, struct random *random)
{
    struct freedom open = recipe_freedom(task, recipe->family);
    bool up = one_in(random, 2);
    uint64_t pick = random_bits(random) % 12;
    if (pick < 5 && lag_limits_leave_choice(&task->limits))
        change_lags(&recipe->lags, random);
    else if ((pick == 5 || pick == 6) && open.size)
        recipe->size = MAX(1, nudge(recipe->size, up));
    else if ((pick == 7 || pick == 8) && open.regularization)
        recipe->regularization = scale_within(recipe->regularization, 8, up, 1e-6, 1e6);
    else if (pick == 9 && open.nodes && open.regularization)
        recipe->outer_penalty = scale_within(recipe->outer_penalty, 20, up, 1e-4, 1);
    else if (pick == 10 && open.nodes && task->scaled)
        recipe->blur = scale_within(recipe->blur, 100, up, 1e-8, 1);
    else if (pick == 11 && open.nodes && task->settings.spread == FIT_AUTO)
        recipe->spread = scale_within(recipe->spread, 2.5, up, 0.4, 6.25);
    lag_limits_impose(&task->limits, &recipe->lags);
}

bool recipe_equal(const struct recipe *a, const struct recipe *b)
{
    return lags_equal(&a->lags, &b->lags) && a->family == b->family && a->size == b->size &&
           a->blur == b->blur && a->regularization == b->regularization && a->spread == b->spread &&
           a->outer_penalty == b->outer_penalty;
}
