#include "daemon/service/serving/health.h"

#include <math.h>
#include <sys/param.h>

#include "daemon/service/base/counter.h"
#include "daemon/service/durable/journal.h"
#include "daemon/service/serving/publish.h"
#include "proto/base/now.h"

static const double DAY_S = 86400, JUMP_S = 60;

COUNTER(damaged_entries, "Times that the store's own check has found damage")
COUNTER(store_checks, "Passes of that check over the whole store")

// A clock that is far ahead makes every entry look old. So ages count only once the clock has kept
// pace for a day, or for as long as entries are kept if that is less.
static double oldest_kept_s(struct journal *journal, double age_s)
{
    double now_s = now_unix_s(), running_s = (double)now_ns(CLOCK_BOOTTIME) / 1e9;
    double jump_s = now_s - running_s - journal->clock_offset_s;
    journal->clock_offset_s += jump_s;
    if (journal->clock_set_s && fabs(jump_s) > JUMP_S)
        log_warning("the clock has jumped by %.0f s; no history expires until it has kept pace for "
                    "%.0f s",
                    jump_s, MIN(DAY_S, age_s));
    if (!journal->clock_set_s || fabs(jump_s) > JUMP_S)
        journal->clock_set_s = running_s;
    return running_s - journal->clock_set_s >= MIN(DAY_S, age_s) ? now_s - age_s : -INFINITY;
}

static void report_damage(struct service *service, const struct findings *findings)
{
    struct hosted_session *hosted = NULL;
    for (size_t i = 0; i < service->session_count; i++)
        if (service->sessions[i]->journal.id == findings->session)
            hosted = service->sessions[i];
    log_error("%s: %s", hosted ? hosted->name : "the store", findings->error.text);
    if (hosted)
        publish_event(hosted, "damaged", "%s", findings->error.text);
}

void health_check_store(struct service *service)
{
    struct journal *journal = service->journal;
    if (!journal->store)
        return;
    const struct config *config = service->config;
    store_set_retention(journal->store,
                        (struct retention){(int64_t)config->journal.bytes,
                                           oldest_kept_s(journal, config->journal.days * DAY_S)});
    struct store_state state = store_state(journal->store);
    if (state.obstacle.code && !journal->obstacle.code && !journal->failure.code)
        log_error("%s", state.obstacle.text);
    journal->obstacle = state.obstacle;
    if (state.findings.damaged > journal->damage_reported)
        report_damage(service, &state.findings);
    damaged_entries_counter.value = journal->damage_reported = state.findings.damaged;
    store_checks_counter.value = state.findings.passes;
}

const char *health_trouble(const struct service *service)
{
    const char *trouble = journal_trouble(service->journal);
    return trouble || LIST_EMPTY(&service->unavailable)
               ? trouble
               : LIST_FIRST(&service->unavailable)->trouble.text;
}
