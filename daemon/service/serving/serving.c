#include "daemon/service/serving/serving.h"

#include "daemon/service/feeds/feed.h"
#include "daemon/service/serving/publish.h"
#include "daemon/service/serving/refit.h"
#include "daemon/service/serving/searches.h"
#include "daemon/service/state/registry.h"

void serving_absorb(struct hosted_session *hosted, struct effects *effects)
{
    publish_effects(hosted, effects);
    if (hosted->facts.refit_every)
        refit_consider(hosted);
    if (hosted->facts.has_search)
        searches_consider(hosted);
}

void serving_end(struct hosted_session *hosted)
{
    registry_remove(hosted);
    feed_detach(hosted);
    refit_cancel(hosted);
    hosted_release(hosted);
}
