#include "daemon/core/model/document.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Version 2 adds `observer`, `parts` and `record`. A model that needs none is written as version 1.
enum { DOCUMENT_VERSION = 2, MOST_FILTERS = 16 };

static const char *const format_names[] = {"narxd-model", NULL};

struct document {
    int format;
    size_t version, filters;
    const msgpack_object *inputs, *outputs, *lags, *scaling, *observer, *parts, *record;
    struct model_settings model;
};

#define AT(member) FIELD_AT(struct document, member)

#define FORMAT_FIELDS                                                                              \
    {"format", FIELD_CHOICE, AT(format), .choices = format_names, .required = true},               \
        {"version", FIELD_INTEGER,           AT(version),                                          \
         .min = 1,  .max = DOCUMENT_VERSION, .required = true},                                    \
        {"inputs", FIELD_VALUE, AT(inputs)},                                                       \
        {"outputs", FIELD_VALUE, AT(outputs), .required = true},                                   \
    {                                                                                              \
        "record", FIELD_VALUE, AT(record)                                                          \
    }

static const struct field document_fields[] = {
    FORMAT_FIELDS,
    {"lags", FIELD_VALUE, AT(lags), .required = true},
    {"model", FIELD_GROUP, AT(model), .fields = model_fields, .required = true},
    {"scaling", FIELD_VALUE, AT(scaling)},
    {"observer", FIELD_VALUE, AT(observer)},
    {"filters", FIELD_INTEGER, AT(filters), .max = MOST_FILTERS},
    {0},
};

struct observer_settings {
    struct observer observer;
    const msgpack_object *coefficients;
};

#define VARIANCE(member, least)                                                                    \
    {                                                                                              \
#member, FIELD_NUMBER, FIELD_AT(struct observer_settings, observer.member),                \
            .min = (least), .max = 1e200, .required = true                                         \
    }

static const struct field observer_fields[] = {
    VARIANCE(sensor, 1e-200),
    VARIANCE(process, 0),
    VARIANCE(load, 0),
    VARIANCE(forcing, 0),
    {"load_memory", FIELD_NUMBER, FIELD_AT(struct observer_settings, observer.load_memory),
     .max = 1, .required = true},
    {"coefficients", FIELD_VALUE, FIELD_AT(struct observer_settings, coefficients),
     .required = true},
    {0},
};

struct record_settings {
    double period;
    size_t decimate;
    const msgpack_object *units, *low, *high, *noise;
};

#define RECORD_AT(member) FIELD_AT(struct record_settings, member)

static const struct field record_fields[] = {
    {"period", FIELD_NUMBER, RECORD_AT(period), .max = 1e13},
    {"decimate", FIELD_INTEGER, RECORD_AT(decimate), .min = 1, .max = DECIMATION_LIMIT},
    {"units", FIELD_VALUE, RECORD_AT(units)},
    {"low", FIELD_VALUE, RECORD_AT(low), .required = true},
    {"high", FIELD_VALUE, RECORD_AT(high), .required = true},
    {"noise", FIELD_VALUE, RECORD_AT(noise), .required = true},
    {0},
};

struct channel_names document_channels(const struct channel_names *channels, size_t first_output,
                                       size_t outputs, const char *names[CHANNEL_LIMIT])
{
    memcpy(names, channels->names, channels->inputs * sizeof *names);
    memcpy(names + channels->inputs, channels->names + channels->inputs + first_output,
           outputs * sizeof *names);
    return (struct channel_names){channels->inputs, outputs, names};
}

static void write_scaling(const struct predictor *predictor, struct writer *writer)
{
    const struct model *model = &predictor->model;
    size_t width = model->regressors + model->outputs;
    writer_map(writer, "scaling");
    writer_numbers(writer, "center", predictor->scaling.center, model->regressors);
    writer_list(writer, "matrix");
    for (size_t i = 0; i <= model->regressors; i++)
        writer_numbers(writer, NULL, predictor->scaling.matrix + i * width, width);
    writer_end(writer);
    writer_numbers(writer, "gain", predictor->scaling.gain, model->outputs);
    writer_end(writer);
}

static void begin_document(size_t version, const struct channel_names *channels, const char *key,
                           struct writer *writer)
{
    writer_map(writer, key);
    writer_text(writer, "format", format_names[0]);
    writer_integer(writer, "version", (int64_t)version);
    writer_texts(writer, "inputs", channels->names, channels->inputs);
    writer_texts(writer, "outputs", channels->names + channels->inputs, channels->outputs);
}

static void write_units(const struct fitted_record *record, size_t count, struct writer *writer)
{
    writer_list(writer, "units");
    for (size_t c = 0; c < count; c++)
        writer_text(writer, NULL, record->units[c]);
    writer_end(writer);
}

static void end_document(const struct fitted_record *record, const struct channel_names *channels,
                         struct writer *writer)
{
    if (record) {
        writer_map(writer, "record");
        writer_number(writer, "period", record->period);
        if (record->decimate)
            writer_integer(writer, "decimate", (int64_t)record->decimate);
        write_units(record, channels->inputs + channels->outputs, writer);
        writer_numbers(writer, "low", record->low, channels->inputs + channels->outputs);
        writer_numbers(writer, "high", record->high, channels->inputs + channels->outputs);
        writer_numbers(writer, "noise", record->noise, channels->outputs);
        writer_end(writer);
    }
    writer_end(writer);
}

static void write_part(const struct predictor *predictor, const struct fitted_record *record,
                       const struct channel_names *all, const char *key, struct writer *writer)
{
    const struct model *model = &predictor->model;
    const struct observer *observer = &predictor->observer;
    const char *names[CHANNEL_LIMIT];
    struct channel_names own =
        document_channels(all, predictor->first_output, model->outputs, names);
    begin_document(observer->order || record ? 2 : 1, &own, key, writer);
    lags_write(&predictor->lags, &own, "lags", writer);
    if (predictor->lags.filters)
        writer_integer(writer, "filters", (int64_t)predictor->lags.filters);
    writer_map(writer, "model");
    // A search's linear models leave the other keys empty, which no reader would accept.
    struct model_settings resolved = {model->shape.hidden.count ? model->shape : shape_default()};
    resolved.shape.family = model->shape.family;
    resolved.shape.any_family = resolved.shape.hidden.automatic = resolved.shape.terms.automatic =
        false;
    schema_write(model_fields, &resolved, writer);
    model_list_weights(model, predictor->weights, predictor->by_weights);
    writer_numbers(writer, "weights", predictor->by_weights, model->parameters);
    writer_end(writer);
    if (!predictor->scaling.identity)
        write_scaling(predictor, writer);
    if (observer->order) {
        writer_map(writer, "observer");
        schema_write(observer_fields, &(struct observer_settings){*observer}, writer);
        writer_numbers(writer, "coefficients", observer->coefficients, observer->order);
        writer_end(writer);
    }
    end_document(record, all, writer);
}

void document_write(const struct composite *composite, const struct channel_names *channels,
                    const char *key, struct writer *writer)
{
    if (composite->count == 1) {
        write_part(composite->parts[0], composite->record, channels, key, writer);
        return;
    }
    begin_document(2, channels, key, writer);
    writer_list(writer, "parts");
    for (size_t p = 0; p < composite->count; p++)
        write_part(composite->parts[p], NULL, channels, NULL, writer);
    writer_end(writer);
    end_document(composite->record, channels, writer);
}

static bool check_names(const msgpack_object *list, const char *const *names, size_t count,
                        const char *kind, struct error *error)
{
    if (value_count(list) != count)
        return error_at(error, list, "the model has %zu %ss and the session has %zu",
                        value_count(list), kind, count);
    for (size_t i = 0; i < count; i++)
        if (!value_is_text(value_at(list, i), names[i]))
            return error_at(error, value_at(list, i),
                            "the model's %s %zu must be \"%s\", as in the session", kind, i + 1,
                            names[i]);
    return true;
}

static bool read_finite(const msgpack_object *list, double *numbers, size_t count, const char *path,
                        struct error *error)
{
    bool valid = value_doubles(list, numbers, count);
    for (size_t i = 0; valid && i < count; i++)
        valid = isfinite(numbers[i]);
    return valid || error_at(error, list, "%s must be a list of %zu finite numbers (it has %zu)",
                             path, count, value_doubles_count(list));
}

bool document_read_weights(const msgpack_object *list, struct predictor *predictor,
                           struct error *error)
{
    if (!read_finite(list, predictor->by_weights, predictor->model.parameters, "model.weights",
                     error))
        return false;
    model_place_weights(&predictor->model, predictor->by_weights, predictor->weights);
    return true;
}

static bool read_scaling(const msgpack_object *map, struct predictor *predictor,
                         struct error *error)
{
    struct scaling *scaling = &predictor->scaling;
    size_t regressors = predictor->model.regressors, outputs = predictor->model.outputs;
    scaling->identity = false;
    for (size_t i = 0; i <= regressors; i++)
        if (!read_finite(value_at(value_get(map, "matrix"), i),
                         scaling->matrix + i * (regressors + outputs), regressors + outputs,
                         "each row of scaling.matrix", error))
            return false;
    if (!read_finite(value_get(map, "center"), scaling->center, regressors, "scaling.center",
                     error) ||
        !read_finite(value_get(map, "gain"), scaling->gain, outputs, "scaling.gain", error))
        return false;
    for (size_t o = 0; o < outputs; o++)
        if (scaling->gain[o] <= 0)
            return error_at(error, value_get(map, "gain"), "scaling.gain must be above zero");
    return true;
}

bool document_check_size(const struct lags *lags, const struct model_shape *shape,
                         size_t most_parameters, struct error *error)
{
    size_t parameters = model_count_parameters(shape, lags_regressors(lags), lags->outputs);
    if (!shape_check(shape, lags_regressors(lags), error))
        return false;
    return parameters <= most_parameters ||
           error_set(error, ERROR_LIMIT,
                     "the model has %zu parameters, over the limit of %zu; use fewer nodes or "
                     "lags, or raise limits.parameters",
                     parameters, most_parameters);
}

static bool restore_weights(const msgpack_object *list, struct predictor *predictor,
                            struct error *error)
{
    if (!value_doubles(list, predictor->by_weights, predictor->model.parameters))
        return document_read_weights(list, predictor, error); // for its message
    model_place_weights(&predictor->model, predictor->by_weights, predictor->weights);
    return true;
}

static bool read_observer(const msgpack_object *map, struct predictor *predictor,
                          struct error *error)
{
    const struct lags *lags = &predictor->lags;
    struct observer_settings read = {.observer.order = lags->of[lags->inputs].count};
    if (lags->outputs != 1 || lags->filters || lags_noise_regressors(lags) ||
        read.observer.order < 1 || read.observer.order > OBSERVER_ORDER_LIMIT)
        return error_at(error, map,
                        "an observer needs one output, lags.na from 1 to %d, and no lags.nc",
                        OBSERVER_ORDER_LIMIT);
    if (!schema_read(observer_fields, map, &read, "observer", error) ||
        !read_finite(read.coefficients, read.observer.coefficients, read.observer.order,
                     "observer.coefficients", error))
        return false;
    predictor->observer = read.observer;
    return true;
}

static bool check_channels(const msgpack_object *document, const struct channel_names *channels,
                           struct error *error)
{
    return check_names(value_get(document, "inputs"), channels->names, channels->inputs, "input",
                       error) &&
           check_names(value_get(document, "outputs"), channels->names + channels->inputs,
                       channels->outputs, "output", error);
}

// The part has all of the context's outputs or, if `alone` is one of them, may have only that.
static struct predictor *read_part(const msgpack_object *document,
                                   const struct document_context *context, size_t alone,
                                   bool restoring, struct error *error)
{
    struct document read = {.model.shape = shape_default()};
    struct lags lags;
    const char *names[CHANNEL_LIMIT];
    bool single =
        alone < context->channels->outputs && value_count(value_get(document, "outputs")) == 1;
    struct channel_names own =
        single ? document_channels(context->channels, alone, 1, names) : *context->channels;
    if (!schema_read(document_fields, document, &read, "", error) ||
        !check_channels(document, &own, error) || !lags_read(read.lags, &own, &lags, error))
        return NULL;
    lags.filters = read.filters;
    if (!(restoring || !read.filters ||
          error_at(error, document, "a model document has no filters")) ||
        !document_check_size(&lags, &read.model.shape, context->most_parameters, error))
        return NULL;
    struct predictor *predictor = predictor_create(&lags, &read.model.shape, context->kernel);
    if (predictor)
        predictor->first_output = single ? alone : 0;
    if (predictor ? (restoring ? restore_weights : document_read_weights)(read.model.weights,
                                                                          predictor, error) &&
                        (!read.scaling || read_scaling(read.scaling, predictor, error)) &&
                        (!read.observer || read_observer(read.observer, predictor, error))
                  : error_no_memory(error))
        return predictor;
    predictor_free(predictor);
    return NULL;
}

// Each number that is not known becomes `unknown`.
static bool read_known(const msgpack_object *list, double *numbers, size_t count, double unknown,
                       const char *path, struct error *error)
{
    if (!value_doubles(list, numbers, count))
        return read_finite(list, numbers, count, path, error); // for its message
    for (size_t i = 0; i < count; i++)
        numbers[i] = isfinite(numbers[i]) ? numbers[i] : unknown;
    return true;
}

static bool read_record(const msgpack_object *map, const struct channel_names *channels,
                        struct fitted_record *record, struct error *error)
{
    static const struct field unit = {.type = FIELD_TEXT, .size = CHANNEL_UNIT_SIZE};
    struct record_settings read = {0};
    size_t count = channels->inputs + channels->outputs;
    if (!schema_read(record_fields, map, &read, "record", error) ||
        !read_known(read.low, record->low, count, INFINITY, "record.low", error) ||
        !read_known(read.high, record->high, count, -INFINITY, "record.high", error) ||
        !read_known(read.noise, record->noise, channels->outputs, NAN, "record.noise", error))
        return false;
    if (read.units && value_count(read.units) != count)
        return error_at(error, read.units, "record.units must list %zu texts", count);
    record->period = read.period;
    record->decimate = read.decimate;
    for (size_t c = 0; c < count; c++) {
        if (record->low[c] > record->high[c] &&
            (isfinite(record->low[c]) || isfinite(record->high[c])))
            return error_at(error, read.low, "record.low must not pass record.high");
        if (read.units && !schema_read_value(&unit, value_at(read.units, c), record->units[c],
                                             "each of record.units", error))
            return false;
    }
    return true;
}

// The keys of a document that has parts.
static bool check_whole(const msgpack_object *document, const struct channel_names *channels,
                        struct error *error)
{
    static const struct field fields[] = {
        FORMAT_FIELDS,
        {"parts", FIELD_VALUE, AT(parts)},
        {0},
    };
    struct document read = {0};
    return schema_read(fields, document, &read, "", error) &&
           check_channels(document, channels, error) &&
           (value_count(read.parts) == channels->outputs ||
            error_at(error, read.parts, "parts must list one model for each output"));
}

bool document_read(struct composite *composite, const msgpack_object *document,
                   const struct document_context *context, struct error *error)
{
    const msgpack_object *parts = value_get(document, "parts");
    const msgpack_object *record = value_get(document, "record");
    size_t wanted = parts ? context->channels->outputs : 1;
    bool valid = !parts || check_whole(document, context->channels, error);
    *composite = (struct composite){0};
    for (size_t p = 0; valid && p < wanted; composite->count = ++p)
        valid = (composite->parts[p] = read_part(parts ? value_at(parts, p) : document, context,
                                                 parts ? p : SIZE_MAX, false, error)) != NULL;
    if (valid && record)
        valid = (composite->record = calloc(1, sizeof *composite->record))
                    ? read_record(record, context->channels, composite->record, error)
                    : error_no_memory(error);
    if (!valid)
        composite_free(composite);
    return valid;
}

struct predictor *document_archive(struct predictor *predictor,
                                   const struct document_context *context,
                                   const struct archive *archive)
{
    size_t first_output = predictor ? predictor->first_output : 0;
    if (archive_has(archive, "first_output", first_output > 0))
        archive_bounded(archive, "first_output", &first_output, context->channels->outputs - 1);
    if (archive_loading(archive))
        return archive_failed(archive) ? NULL
                                       : read_part(value_get(archive->map, "model"), context,
                                                   first_output, true, archive->error);
    if (predictor)
        write_part(predictor, NULL, context->channels, "model", archive->writer);
    return predictor;
}
