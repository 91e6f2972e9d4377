// The `model` command: the selected models as a document, or in a form that other tools open.
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/export/export.h"
#include "daemon/core/model/document.h"
#include "daemon/core/model/equation.h"
#include "daemon/core/online/learning.h"
#include "daemon/core/online/sampling.h"
#include "daemon/core/query/queries.h"

static bool export_document(const struct exported *exported, struct writer *reply,
                            struct error *error)
{
    (void)error;
    document_write(exported->model, exported->channels, "model", reply);
    equation_write(exported->model, exported->channels, reply);
    return true;
}

static bool export_bare_document(const struct exported *exported, struct writer *reply,
                                 struct error *error)
{
    struct composite model = *exported->model;
    model.record = NULL;
    return export_document(&(struct exported){&model, exported->channels}, reply, error);
}

enum point_use { POINT_NEVER, POINT_IF_GIVEN, POINT_ALWAYS };

#define FORMATS(X)                                                                                 \
    X("bare", export_bare_document, POINT_NEVER)                                                   \
    X("json", export_document, POINT_NEVER)                                                        \
    X("c", export_c, POINT_NEVER)                                                                  \
    X("fmu", export_fmu, POINT_IF_GIVEN)                                                           \
    X("mat", export_mat, POINT_ALWAYS)                                                             \
    X("m", export_m, POINT_ALWAYS)                                                                 \
    X("state-space", export_state_space, POINT_ALWAYS)
#define FORMAT_NAME(name, write, point) name,
#define FORMAT_ROW(name, write, point) {write, point},

static const char *const format_names[] = {FORMATS(FORMAT_NAME) NULL};
static const struct model_format {
    export_format *write;
    enum point_use point;
} formats[] = {FORMATS(FORMAT_ROW)};

struct model_request {
    int format;
    char name[256];
    const msgpack_object *at;
};

const struct field model_query_fields[] = {
    {"format", FIELD_CHOICE, FIELD_AT(struct model_request, format), .choices = format_names,
     .help = "A document without or with its record, C source, an FMI unit, or the linearised "
             "model as a MAT-file, a MATLAB script or a map"},
    {"name", FIELD_TEXT, FIELD_AT(struct model_request, name), .initial_text = "model",
     .help = "The file's name, with which the names in C start"},
    {"at", FIELD_VALUE, FIELD_AT(struct model_request, at), .initial_text = "the present",
     .help = "Where to linearise, as for linearize, or where an FMI unit starts at rest"},
    {0},
};

static void make_identifier(const char *name, char identifier[EXPORT_NAME_SIZE])
{
    size_t length = 0;
    name = isalpha((unsigned char)*name) ? name : "model";
    for (; name[length] && name[length] != '.' && length + 1 < EXPORT_NAME_SIZE; length++)
        identifier[length] = isalnum((unsigned char)name[length]) ? name[length] : '_';
    identifier[length] = '\0';
}

// What the session's settings leave unsaid is taken from the document that it was opened from.
static void describe_record(const struct session *session, struct fitted_record *record)
{
    const struct spec *spec = &session->spec;
    record->period = fmax(session_result_period(session), 0);
    record->decimate = spec_decimation(spec);
    for (size_t c = 0; c < spec->layout.inputs + spec->layout.outputs; c++) {
        record->low[c] = session->screen.channels[c].learnt_low;
        record->high[c] = session->screen.channels[c].learnt_high;
        memcpy(record->units[c], spec_unit(spec, c), CHANNEL_UNIT_SIZE);
    }
    for (size_t o = 0; o < spec->layout.outputs; o++)
        record->noise[o] = sqrt(session->outputs[o].variance);
}

bool model_query(struct session *session, const msgpack_object *parameters,
                 struct session_sink *sink, struct writer *reply, struct error *error)
{
    (void)sink;
    struct model_request request;
    struct composite model;
    struct fitted_record record;
    struct exported exported = {&model, &session->spec.channels, .range_margin = SCREEN_MARGIN};
    double point[CHANNEL_LIMIT];
    schema_defaults(model_query_fields, &request);
    if (!schema_read(model_query_fields, parameters, &request, "", error) ||
        !session_need_whole_model(session, &model, error))
        return false;
    const struct model_format *format = &formats[request.format];
    if (request.at && format->point == POINT_NEVER)
        return error_at(error, request.at,
                        "the format %s holds the whole model, so it takes no operating point",
                        format_names[request.format]);
    if (request.at || format->point == POINT_ALWAYS) {
        if (!linearize_find_point(session, request.at, point, &exported.out_of_range, error))
            return false;
        exported.point = point;
        writer_flag(reply, "out_of_range", exported.out_of_range);
    }
    make_identifier(request.name, exported.name);
    describe_record(session, model.record = &record);
    return format->write(&exported, reply, error);
}
