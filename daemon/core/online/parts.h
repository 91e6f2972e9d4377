// The state of a session. Outside the core, session.h is the only way to it.
#pragma once

#include "daemon/core/intake/decimator.h"
#include "daemon/core/intake/excitation.h"
#include "daemon/core/intake/reorder.h"
#include "daemon/core/monitor/monitor.h"
#include "daemon/core/online/sink.h"
#include "daemon/core/online/spec.h"
#include "daemon/core/validate/residuals.h"
#include "daemon/core/validate/verdict.h"

enum event_kind {
    EVENT_READY,
    EVENT_VERDICT,
    EVENT_PLANT_CHANGED,
    EVENT_DRIFT,
    EVENT_DIVERGED,
    EVENT_RECOVERED,
    EVENT_LAGS,
    EVENT_IDLE,
    EVENT_EXCITED,
    EVENT_GAP,
    EVENT_RESTART,
    EVENT_UNEVEN,
    EVENT_COMMAND,
    EVENT_SPIKE,
    EVENT_ALARM,
    EVENT_ALARM_ENDED,
    EVENT_KIND_COUNT
};

struct output_state {
    struct residual_statistics residuals;
    double variance;        // of the latest prediction, or NaN
    enum verdict announced; // in the latest event
    enum verdict proposed;  // at the latest check
    // Running means of squared errors, to notice divergence.
    double own_error, last_value_error;
};

struct session_counts {
    uint64_t learnt, missing, idle, out_of_range, gaps, lost, recoveries, plant_changes, alarms;
};

struct session {
    struct arena arena;
    struct spec spec;
    const struct kernel *kernel;
    struct session_limits limits;
    struct session_sink *sink; // during a call

    struct reorder reorder;
    struct decimator decimator;
    struct history history;
    struct screen screen;
    struct excitation excitation;
    struct ensemble ensemble;
    struct monitor monitor;
    struct output_state *outputs;
    double *scaled_widths; // by channel: its range's, when the models last allowed for it

    uint64_t seq, samples;
    uint64_t warm_up;    // samples still to learn before the state is "learning"
    uint64_t next_check; // the row of history at which the verdict is checked
    uint64_t rest_rows;  // at the end of the history, in which nothing has moved
    uint64_t uneven_checked, uneven_counted;
    double quiet_until[EVENT_KIND_COUNT]; // by seq
    struct session_counts counts;
    enum result_state state;
    bool recovering, after_gap;
    bool plant_changed; // on this row

    // Not state: what follows from the ensemble at this revision.
    uint64_t revision;
    struct lags lags; // the model's, or those that the first starts with
    size_t span;      // the furthest lag of any candidate
    size_t parameters, bytes;
    // Nor are the verdicts in the last brief status, and the row that they were for.
    enum verdict *listed_verdicts;
    uint64_t listed_row;
};

static inline struct document_context session_document_context(const struct session *session)
{
    return (struct document_context){&session->spec.channels, session->limits.parameters,
                                     session->kernel};
}
