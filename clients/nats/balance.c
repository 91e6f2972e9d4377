#include "clients/nats/balance.h"

#include <math.h>
#include <string.h>

// Loads are measured, so they waver. A move must be worth more than that.
static const double LEAST_IMBALANCE = 0.25, LARGEST_SHARE_OF_IMBALANCE = 2.0 / 3;

static const struct member *find_lightest(const struct roster *roster)
{
    const struct member *lightest = NULL;
    for (const struct member *each = roster->members; each < roster->members + roster->count;
         each++) {
        if (each->is_taking &&
            (!lightest || member_load(each) < member_load(lightest) ||
             (member_load(each) == member_load(lightest) && strcmp(each->id, lightest->id) < 0)))
            lightest = each;
    }
    return lightest;
}

// The shard that comes nearest to halving the imbalance.
static struct move choose_shard_to_give(const struct member *self, size_t shard_count,
                                        double imbalance)
{
    struct move move = {MOVE_NONE};
    for (size_t i = 0; imbalance > LEAST_IMBALANCE * member_load(self) && i < shard_count; i++) {
        double load = self->holdings[i].load;
        if (self->holdings[i].is_held && load <= LARGEST_SHARE_OF_IMBALANCE * imbalance &&
            (!move.kind ||
             fabs(load - imbalance / 2) < fabs(self->holdings[move.shard].load - imbalance / 2)))
            move = (struct move){MOVE_GIVE, i};
    }
    return move;
}

struct move balance_plan(const struct roster *roster, const struct member *self)
{
    const struct member *lightest = find_lightest(roster);
    struct move heaviest_vacant = {MOVE_NONE};
    bool is_settled = true;
    for (size_t i = 0; i < roster->shard_count; i++) {
        const struct member *owner = roster_owner(roster, i);
        is_settled = is_settled && owner && owner->holdings[i].is_settled;
        if (!owner && (!heaviest_vacant.kind ||
                       roster->last_heard[i].load > roster->last_heard[heaviest_vacant.shard].load))
            heaviest_vacant = (struct move){MOVE_TAKE, i};
    }
    if (lightest == self)
        return heaviest_vacant;
    if (!lightest || !is_settled)
        return (struct move){MOVE_NONE};
    return choose_shard_to_give(self, roster->shard_count,
                                member_load(self) - member_load(lightest));
}
