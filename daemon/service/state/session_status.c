#include "daemon/service/state/session_status.h"

#include "daemon/service/state/arrivals.h"
#include "daemon/service/state/service_state.h"

enum { BRIEF_AGE_MS = 250 };

void status_write_own(const struct hosted_session *hosted, struct writer *writer)
{
    const struct arrivals *arrivals = &hosted->arrivals;
    writer_text(writer, "session", hosted->name);
    writer_number(writer, "rate", arrivals->rate);
    writer_flag(writer, "silent", arrivals->is_silent);
    writer_flag(writer, "writer", hosted->writer);
    writer_number(writer, "idle_s", arrivals_idle_s(hosted));
    if (hosted->journal.is_replaying)
        writer_flag(writer, "replaying", true);
    if (hosted->undone.buffer.size)
        writer_encoded(writer, "rolled_back", hosted->undone.buffer.data,
                       hosted->undone.buffer.size);
}

void status_remember(struct hosted_session *hosted)
{
    uint64_t now_ms = uv_now(hosted->service->loop);
    if (!hosted->core || (hosted->brief.buffer.size && now_ms - hosted->brief_ms < BRIEF_AGE_MS))
        return;
    hosted->brief_ms = now_ms;
    writer_clear(&hosted->brief);
    writer_map(&hosted->brief, NULL);
    session_write_status(hosted->core, SESSION_BRIEF, &hosted->brief);
    writer_end(&hosted->brief);
}

void status_write_layout(const struct hosted_session *hosted, struct writer *writer)
{
    const struct row_layout *layout = &hosted->facts.layout;
    writer_integer(writer, "seq", (int64_t)hosted->facts.seq);
    wire_merge(writer, &hosted->layout);
    writer_integer(writer, "inputs", (int64_t)layout->inputs);
    writer_integer(writer, "outputs", (int64_t)layout->outputs);
    writer_flag(writer, "stamped", layout->stamped);
    writer_flag(writer, "ahead", layout->ahead);
}
