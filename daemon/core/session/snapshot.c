// A session's whole state as one map.
#include "daemon/core/model/document.h"
#include "daemon/core/session/parts.h"

enum { SNAPSHOT_VERSION = 1 };

static struct predictor *archive_predictor(struct session *session, const struct archive *archive,
                                           struct predictor *predictor)
{
    const struct channel_names *channels = &session->spec.channels;
    if (!archive_loading(archive)) {
        document_write(predictor, channels, "model", archive->writer);
        return predictor;
    }
    if (archive_failed(archive))
        return NULL;
    predictor = document_restore(value_get(archive->map, "model"), channels,
                                 session->limits.parameters, session->kernel, archive->error);
    if (predictor &&
        session_check_bytes(session, &predictor->lags, &predictor->model.shape, archive->error))
        return predictor;
    predictor_free(predictor);
    return NULL;
}

static bool is_present(const struct archive *archive, const char *key, const void *part)
{
    return archive_loading(archive) ? value_get(archive->map, key) != NULL : part != NULL;
}

static struct estimator *archive_estimator(struct session *session, const struct archive *archive,
                                           const char *key, struct estimator *estimator)
{
    if (!is_present(archive, key, estimator))
        return NULL;
    struct archive nested = archive_enter(archive, key);
    struct predictor *predictor =
        archive_predictor(session, &nested, estimator ? estimator->predictor : NULL);
    if (archive_loading(archive) && predictor) {
        estimator = estimator_create(predictor, &session->spec.settings.learner);
        if (estimator)
            estimator_configure(estimator, session->relearn.rate_share);
        else
            archive_out_of_memory(archive);
    }
    if (estimator)
        estimator_archive(estimator, &nested);
    archive_leave(&nested);
    return estimator;
}

static void archive_models(struct session *session, const struct archive *archive)
{
    bool loading = archive_loading(archive);
    struct estimator *in_use =
        archive_estimator(session, archive, "estimator", loading ? NULL : session->estimator);
    if (loading && !session_install(session, in_use))
        archive_out_of_memory(archive);
    session->relearn.challenger =
        archive_estimator(session, archive, "challenger", session->relearn.challenger);
    if (is_present(archive, "reference", session->reference)) {
        struct archive nested = archive_enter(archive, "reference");
        session->reference = archive_predictor(session, &nested, session->reference);
        archive_leave(&nested);
    }
}

#define ARCHIVE_PART(archive, session, part)                                                       \
    do {                                                                                           \
        struct archive nested = archive_enter(archive, #part);                                     \
        part##_archive(&(session)->part, &nested);                                                 \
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

static void archive_session(struct session *session, const struct archive *archive)
{
    const struct row_layout *layout = &session->spec.layout;
    if (layout->stamped)
        ARCHIVE_PART(archive, session, order);
    if (session->spec.settings.decimate > 1)
        ARCHIVE_PART(archive, session, decimator);
    ARCHIVE_PART(archive, session, history);
    ARCHIVE_PART(archive, session, screen);
    ARCHIVE_PART(archive, session, relearn);
    ARCHIVE_PART(archive, session, revision);
    archive_models(session, archive);
    ARCHIVE_PART(archive, session, ahead);
    ARCHIVE_ARRAY(archive, &session->excitation, channels, layout->inputs + layout->outputs);
    ARCHIVE(archive, &session->excitation, quiet);
    ARCHIVE_ARRAY(archive, session, watches, layout->outputs);
    ARCHIVE_ARRAY(archive, session, outputs, layout->outputs);
    ARCHIVE(archive, session, seq);
    ARCHIVE(archive, session, samples);
    ARCHIVE(archive, session, warm_up);
    ARCHIVE(archive, session, next_check);
    ARCHIVE(archive, session, reference_seq);
    ARCHIVE(archive, session, uneven_checked);
    ARCHIVE(archive, session, uneven_counted);
    ARCHIVE_ARRAY(archive, session, quiet_until, EVENT_KIND_COUNT);
    archive_counts(&session->counts, archive);
    ARCHIVE_ENUM(archive, session, state, RESULT_STATE_COUNT);
    ARCHIVE(archive, session, frozen);
    ARCHIVE(archive, session, recovering);
    ARCHIVE(archive, session, after_gap);
    ARCHIVE(archive, session, fitted);
    archive_require(archive, "estimator",
                    session->estimator || !(session->frozen || session->fitted));
}

void session_save(const struct session *session, const char *key, struct writer *writer)
{
    writer_map(writer, key);
    writer_integer(writer, "version", SNAPSHOT_VERSION);
    spec_write(&session->spec, "settings", writer);
    // Saving changes nothing; it only shares its description of the state with loading.
    archive_session((struct session *)session, &(struct archive){.writer = writer});
    writer_end(writer);
}

struct session *session_load(const msgpack_object *snapshot, const struct session_limits *limits,
                             struct error *error)
{
    double version = value_number(value_get(snapshot, "version"));
    if (version != SNAPSHOT_VERSION) {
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
    archive_session(session, &(struct archive){.map = snapshot, .error = error});
    if (error->code == ERROR_NONE)
        return session;
    session_free(session);
    return NULL;
}
