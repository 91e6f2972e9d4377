// The `model` verb: the leaders as a document, or in a form that other tools open.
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
static const struct format {
    export_format *write;
    enum point_use point;
} formats[] = {FORMATS(FORMAT_ROW)};

struct request {
    int format;
    char name[256];
    const msgpack_object *at;
};

const struct field model_query_fields[] = {
    {"format", FIELD_CHOICE, FIELD_AT(struct request, format), .choices = format_names,
     .help = "A document without or with its record, C source, an FMI unit, or the linearised "
             "model as a MAT-file, a MATLAB script or a map"},
    {"name", FIELD_TEXT, FIELD_AT(struct request, name), .initial_text = "model",
     .help = "The file's name, with which the names in C start"},
    {"at", FIELD_VALUE, FIELD_AT(struct request, at), .initial_text = "the present",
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

// The point is the one that `linearize` finds, which leaves each leader's `raw` there.
static bool find_point(struct session *session, const msgpack_object *at, double *point,
                       struct exported *exported, struct error *error)
{
    msgpack_object_kv entry = {{MSGPACK_OBJECT_STR, .via.str = {2, "at"}}};
    entry.val = at ? *at : entry.val;
    struct writer written = {0};
    msgpack_unpacked tree = {0};
    writer_map(&written, NULL);
    bool found =
        linearize_query(session, &(msgpack_object){MSGPACK_OBJECT_MAP, .via.map = {1, &entry}},
                        NULL, &written, error);
    error->where = NULL; // it may point at `entry`
    writer_end(&written);
    const msgpack_object *reply = found ? writer_decode(&written, &tree) : NULL;
    const struct channel_names *channels = exported->channels;
    for (size_t c = 0; c < channels->inputs + channels->outputs; c++)
        point[c] = value_number(value_get(value_get(reply, "point"), channels->names[c]));
    exported->point = point;
    exported->out_of_range = value_is_true(value_get(reply, "out_of_range"));
    msgpack_unpacked_destroy(&tree);
    writer_free(&written);
    return found && (reply || error_no_memory(error));
}

bool model_query(struct session *session, const msgpack_object *parameters,
                 struct session_sink *sink, struct writer *reply, struct error *error)
{
    (void)sink;
    struct request request;
    struct composite model;
    struct fitted_record record;
    struct exported exported = {&model, &session->spec.channels, .range_margin = SCREEN_MARGIN};
    double point[CHANNEL_LIMIT];
    schema_defaults(model_query_fields, &request);
    if (!schema_read(model_query_fields, parameters, &request, "", error) ||
        !session_need_whole_model(session, &model, error))
        return false;
    const struct format *format = &formats[request.format];
    if (request.at && format->point == POINT_NEVER)
        return error_at(error, request.at,
                        "the format %s holds the whole model, so it takes no operating point",
                        format_names[request.format]);
    if ((request.at || format->point == POINT_ALWAYS) &&
        !find_point(session, request.at, point, &exported, error))
        return false;
    if (exported.point)
        writer_flag(reply, "out_of_range", exported.out_of_range);
    make_identifier(request.name, exported.name);
    describe_record(session, model.record = &record);
    return format->write(&exported, reply, error);
}
