#include "daemon/core/select/blend.h"

#include <math.h>
#include <sys/param.h>

// Of the shares, at each end.
static const double TRIMMED = 0.2;
#define KEPT (1 - TRIMMED - TRIMMED)

void blend_add(struct blend *blend, double share, double value, size_t source)
{
    if (!blend_heeds(share) || !(fabs(value) < 1e100) || blend->count == BLEND_LIMIT)
        return;
    size_t place = blend->count++;
    for (; place > 0 && blend->entries[place - 1].value > value; place--)
        blend->entries[place] = blend->entries[place - 1];
    blend->entries[place] = (struct blend_entry){value, share, source};
}

struct blended blend_finish(struct blend *blend)
{
    struct blend_entry *end = blend->entries + blend->count;
    double total = 0, below = 0, low = NAN, high = NAN, sum = 0, squares = 0;
    for (const struct blend_entry *entry = blend->entries; entry < end; entry++)
        total += entry->share;
    for (struct blend_entry *entry = blend->entries; entry < end; entry++) {
        double above = below + entry->share / total;
        double kept = MAX(0, MIN(above, 1 - TRIMMED) - MAX(below, TRIMMED));
        below = above;
        entry->share = kept / KEPT;
        if (kept == 0)
            continue;
        // Sums are taken about the lowest, so that an offset costs no digits.
        low = isnan(low) ? entry->value : low;
        high = entry->value - low;
        sum += entry->share * high;
        squares += entry->share * high * high;
    }
    // The winsorized variance: what was trimmed counts as if it lay at the nearer end.
    double within = KEPT * MAX(0, squares - sum * sum);
    return (struct blended){low + sum,
                            within + TRIMMED * (sum * sum + (high - sum) * (high - sum))};
}
