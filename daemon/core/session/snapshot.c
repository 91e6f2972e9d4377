// A session's whole state as one map, and copies made through it.
#include <sys/param.h>

#include "daemon/core/online/events.h"
#include "daemon/core/online/learning.h"
#include "daemon/core/session/format_1.h"
#include "daemon/core/session/session.h"

enum { SNAPSHOT_VERSION = 2 };

#define ARCHIVE_PART(archive, key, owner, part)                                                    \
    do {                                                                                           \
        struct archive nested = archive_enter(archive, key);                                       \
        part##_archive(&(owner)->part, &nested);                                                   \
        archive_leave(&nested);                                                                    \
    } while (0)

static void archive_counts(struct session_counts *counts, const struct archive *archive)
{
    ARCHIVE(archive, counts, learnt);
    ARCHIVE(archive, counts, missing);
    ARCHIVE(archive, counts, idle);
    ARCHIVE(archive, counts, out_of_range);
    ARCHIVE(archive, counts, gaps);
    ARCHIVE(archive, counts, lost);
    ARCHIVE(archive, counts, recoveries);
    ARCHIVE(archive, counts, plant_changes);
}

static void archive_output(struct output_state *state, const struct archive *archive)
{
    ARCHIVE_PART(archive, "watch", state, residuals);
    ARCHIVE(archive, state, variance);
    ARCHIVE_ENUM(archive, state, announced, VERDICT_COUNT);
    ARCHIVE_ENUM(archive, state, proposed, VERDICT_COUNT);
    ARCHIVE(archive, state, own_error);
    ARCHIVE(archive, state, last_value_error);
}

static void archive_learning(struct session *session, const struct archive *archive)
{
    const struct row_layout *layout = &session->spec.layout;
    struct document_context context = session_document_context(session);
    ARCHIVE_PART(archive, "screen", session, screen);
    struct archive nested = archive_enter(archive, "excitation");
    excitation_archive(&session->excitation, layout->inputs + layout->outputs, &nested);
    archive_leave(&nested);
    nested = archive_enter(archive, "ensemble");
    ensemble_archive(&session->ensemble, &context, &nested);
    archive_leave(&nested);
    nested = archive_enter(archive, "monitor");
    monitor_archive(&session->monitor, &context, &nested);
    archive_leave(&nested);
    ARCHIVE(archive, &session->counts, alarms);
    ARCHIVE_ITEMS(archive, session, outputs, layout->outputs, archive_output);
    ARCHIVE_ARRAY(archive, session, scaled_widths, layout->inputs + layout->outputs);
    ARCHIVE(archive, session, rest_rows);
    session_archive_events(session, archive);
}

static void archive_session(struct session *session, const struct archive *archive, int version)
{
    if (session->spec.layout.stamped)
        ARCHIVE_PART(archive, "order", session, reorder);
    if (session->spec.settings.decimate > 1)
        ARCHIVE_PART(archive, "decimator", session, decimator);
    ARCHIVE_PART(archive, "history", session, history);
    (version == 1 ? session_load_format_1 : archive_learning)(session, archive);
    ARCHIVE(archive, session, seq);
    ARCHIVE(archive, session, samples);
    ARCHIVE(archive, session, warm_up);
    ARCHIVE(archive, session, next_check);
    ARCHIVE(archive, session, uneven_checked);
    ARCHIVE(archive, session, uneven_counted);
    archive_counts(&session->counts, archive);
    ARCHIVE_ENUM(archive, session, state, RESULT_STATE_COUNT);
    ARCHIVE(archive, session, recovering);
    ARCHIVE(archive, session, after_gap);
    archive_require(archive, "leader",
                    ensemble_is_ready(&session->ensemble) || !session->ensemble.frozen);
}

void session_save(const struct session *session, const char *key, struct writer *writer)
{
    writer_map(writer, key);
    writer_integer(writer, "version", SNAPSHOT_VERSION);
    spec_write(&session->spec, "settings", writer);
    // Saving changes nothing; it only shares its description of the state with loading.
    archive_session((struct session *)session, &(struct archive){.writer = writer},
                    SNAPSHOT_VERSION);
    writer_end(writer);
}

struct session *session_load(const msgpack_object *snapshot, const struct session_limits *limits,
                             struct error *error)
{
    double version = value_number(value_get(snapshot, "version"));
    if (version != 1 && version != SNAPSHOT_VERSION) {
        if (version > SNAPSHOT_VERSION)
            error_record(error, ERROR_INVALID, NULL,
                         "the snapshot has format %g and this narxd reads %d; upgrade narxd",
                         version, SNAPSHOT_VERSION);
        else
            error_record(error, ERROR_INVALID, NULL, "this is not a session's snapshot");
        return NULL;
    }
    struct session *session = session_open(value_get(snapshot, "settings"), limits, error);
    if (!session)
        return NULL;
    error->code = ERROR_NONE;
    archive_session(session, &(struct archive){.map = snapshot, .error = error}, (int)version);
    session_follow_ensemble(session);
    if (error->code == ERROR_NONE)
        return session;
    session_free(session);
    return NULL;
}

struct session *session_copy(const struct session *session, const struct session_command *command,
                             struct error *error)
{
    struct writer saved = {0};
    struct session needed = *session;
    size_t rows = MAX(command->rows, MAX(session->span, session->spec.settings.validation.window));
    needed.history.kept = MIN(session->history.kept, rows);
    needed.ensemble.search = NULL;
    session_save(&needed, NULL, &saved);
    msgpack_unpacked tree = {0};
    const msgpack_object *snapshot = writer_decode(&saved, &tree);
    struct session *copy = NULL;
    if (snapshot || error_no_memory(error))
        copy = session_load(snapshot, &(struct session_limits){SIZE_MAX, SIZE_MAX}, error);
    msgpack_unpacked_destroy(&tree);
    writer_free(&saved);
    return copy;
}
