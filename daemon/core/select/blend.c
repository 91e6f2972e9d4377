#include "daemon/core/select/blend.h"

#include <math.h>

static const double NEGLIGIBLE_SHARE = 1e-6;
static const double REACH = 1.3; // interquartile ranges from the median, where a weight is halved

void blend_add(struct blend *blend, double share, double value)
{
    if (!(share > NEGLIGIBLE_SHARE) || !(fabs(value) < 1e100) || blend->count == BLEND_LIMIT)
        return;
    size_t place = blend->count++;
    for (; place > 0 && blend->entries[place - 1].value > value; place--)
        blend->entries[place] = blend->entries[place - 1];
    blend->entries[place] = (struct blend_entry){value, share};
}

// Between neighbouring values it moves smoothly with the shares.
static double quantile(const struct blend *blend, double wanted)
{
    const struct blend_entry *entry = blend->entries;
    for (double below = entry->share / 2;
         entry + 1 < blend->entries + blend->count && wanted > below; entry++) {
        double next = below + (entry->share + entry[1].share) / 2;
        if (wanted < next)
            return entry->value +
                   (entry[1].value - entry->value) * (wanted - below) / (next - below);
        below = next;
    }
    return entry->value;
}

struct blended blend_finish(const struct blend *blend)
{
    if (blend->count < 2)
        return (struct blended){blend->count ? blend->entries[0].value : NAN};
    const struct blend_entry *end = blend->entries + blend->count;
    double total = 0, weight = 0, sum = 0, squares = 0;
    for (const struct blend_entry *entry = blend->entries; entry < end; entry++)
        total += entry->share;
    double middle = quantile(blend, total / 2);
    double reach = REACH * (quantile(blend, 0.75 * total) - quantile(blend, 0.25 * total)) + 1e-150;
    for (const struct blend_entry *entry = blend->entries; entry < end; entry++) {
        double offset = entry->value - middle, far = offset / reach;
        double share = entry->share / (1 + far * far);
        weight += share;
        sum += share * offset;
        squares += share * offset * offset;
    }
    if (!(weight > 0))
        return (struct blended){middle};
    return (struct blended){middle + sum / weight,
                            fmax(0, squares / weight - pow(sum / weight, 2))};
}
