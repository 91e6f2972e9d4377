// The lists of subscriptions.
#pragma once

#include "daemon/service/feeds/feed.h"

// Takes one from malloc, which has its client and no feeds yet.
void subscription_add(struct subscription *subscription);
// Closes its feeds, and frees it.
void subscription_end(struct subscription *subscription);
void subscription_end_all(struct client *client);
// NULL if the client has no such subscription.
struct subscription *subscription_find(const struct client *client, uint64_t number);
