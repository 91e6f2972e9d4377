#include "daemon/service/state/arrivals.h"

#include <math.h>
#include <sys/param.h>

#include "daemon/service/state/service_state.h"
#include "proto/base/now.h"

enum { SECOND_MS = 1000 };
// A rig is late once it has been quiet for this many of its usual gaps.
enum { SILENT_GAPS = 5, REORDER_GAPS = 3 };

static uint64_t patience_ms(const struct hosted_session *hosted, double least_s, double gaps)
{
    double gap_ms = MAX((double)hosted->arrivals.gap_ms, hosted->facts.period_s * SECOND_MS);
    return (uint64_t)MIN(MAX(least_s * SECOND_MS, gaps * gap_ms), 0x1p53);
}

static uint64_t silence_ms(const struct hosted_session *hosted)
{
    return patience_ms(hosted, hosted->service->config->silence_s, SILENT_GAPS);
}

double arrivals_idle_s(const struct hosted_session *hosted)
{
    const struct arrivals *arrivals = &hosted->arrivals;
    if (!arrivals->received && !arrivals->stored_arrival_s)
        return NAN;
    return arrivals->earlier_s +
           (double)(uv_now(hosted->service->loop) - arrivals->arrival_ms) / SECOND_MS;
}

void arrivals_write(const struct hosted_session *hosted, struct writer *snapshot)
{
    writer_map(snapshot, "rig");
    writer_flag(snapshot, "expected", hosted->arrivals.is_expected);
    writer_flag(snapshot, "silent", hosted->arrivals.is_silent);
    writer_number(snapshot, "arrival", now_unix_s() - arrivals_idle_s(hosted));
    writer_integer(snapshot, "gap_ms", (int64_t)hosted->arrivals.gap_ms);
    writer_end(snapshot);
}

void arrivals_read(struct hosted_session *hosted, const msgpack_object *snapshot)
{
    const msgpack_object *rig = value_get(snapshot, "rig");
    hosted->arrivals.is_expected = value_is_true(value_get(rig, "expected"));
    hosted->arrivals.is_silent = value_is_true(value_get(rig, "silent"));
    hosted->arrivals.stored_arrival_s = fmax(value_number(value_get(rig, "arrival")), 0);
    hosted->arrivals.gap_ms =
        (uint64_t)fmin(fmax(value_number(value_get(rig, "gap_ms")), 0), 0x1p53);
}

// A rig that was sending gets its usual time to come back, counted from now.
void arrivals_restore(struct hosted_session *hosted)
{
    struct arrivals *arrivals = &hosted->arrivals;
    arrivals->arrival_ms = arrivals->rate_start_ms = uv_now(hosted->service->loop);
    arrivals->earlier_s =
        arrivals->stored_arrival_s ? fmax(now_unix_s() - arrivals->stored_arrival_s, 0) : 0;
    if (hosted->facts.held)
        hosted_revisit(hosted);
}

void arrivals_note(struct hosted_session *hosted, size_t count)
{
    struct arrivals *arrivals = &hosted->arrivals;
    uint64_t now_ms = uv_now(hosted->service->loop), gap_ms = now_ms - arrivals->arrival_ms;
    arrivals->received += count;
    if (!gap_ms && arrivals->is_expected && !arrivals->is_silent && !arrivals->stored_arrival_s)
        return;

    arrivals->stored_arrival_s = arrivals->earlier_s = 0;
    // The usual gap follows the longest of late. One outage raises it only so far.
    if (arrivals->is_expected)
        arrivals->gap_ms = MAX(MIN(gap_ms, 2 * silence_ms(hosted)), arrivals->gap_ms * 9 / 10);
    if (!arrivals->is_expected || arrivals->is_silent) {
        arrivals->rate_start = arrivals->received;
        arrivals->rate_start_ms = now_ms;
    }
    arrivals->arrival_ms = now_ms;
    arrivals->is_expected = true;
    arrivals->is_silent = false;
}

bool arrivals_check(struct hosted_session *hosted, uint64_t now_ms)
{
    struct arrivals *arrivals = &hosted->arrivals;
    if (arrivals->arrival_ms > arrivals->rate_start_ms) {
        arrivals->rate = (double)(arrivals->received - arrivals->rate_start) * SECOND_MS /
                         (double)(arrivals->arrival_ms - arrivals->rate_start_ms);
        arrivals->rate_start = arrivals->received;
        arrivals->rate_start_ms = arrivals->arrival_ms;
    }
    // A producer that is being held back has not fallen silent.
    bool falls_silent = arrivals->is_expected && !arrivals->is_silent && !hosted->holder &&
                        now_ms - arrivals->arrival_ms > silence_ms(hosted);
    arrivals->is_silent |= falls_silent;
    if (arrivals->is_silent || !arrivals->is_expected)
        arrivals->rate = 0;
    return falls_silent;
}

uint64_t arrivals_reorder_wait_ms(const struct hosted_session *hosted)
{
    return patience_ms(hosted, hosted->service->config->reorder_wait_s, REORDER_GAPS);
}
