#include "daemon/core/model/document.h"

#include <math.h>

enum { DOCUMENT_VERSION = 1 };

static const char *const format_names[] = {"narxd-model", NULL};

struct document {
    int format;
    size_t version;
    const msgpack_object *inputs, *outputs, *lags, *scaling;
    struct model_settings model;
};

#define AT(member) FIELD_AT(struct document, member)

static const struct field document_fields[] = {
    {"format", FIELD_CHOICE, AT(format), .choices = format_names, .required = true},
    {"version", FIELD_INTEGER, AT(version), .min = 1, .max = DOCUMENT_VERSION, .required = true},
    {"inputs", FIELD_VALUE, AT(inputs)},
    {"outputs", FIELD_VALUE, AT(outputs), .required = true},
    {"lags", FIELD_VALUE, AT(lags), .required = true},
    {"model", FIELD_GROUP, AT(model), .fields = model_fields, .required = true},
    {"scaling", FIELD_VALUE, AT(scaling)},
    {0},
};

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

void document_write(const struct predictor *predictor, const struct channel_names *channels,
                    const char *key, struct writer *writer)
{
    const struct model *model = &predictor->model;
    writer_map(writer, key);
    writer_text(writer, "format", format_names[0]);
    writer_integer(writer, "version", DOCUMENT_VERSION);
    writer_texts(writer, "inputs", channels->names, channels->inputs);
    writer_texts(writer, "outputs", channels->names + channels->inputs, channels->outputs);
    lags_write(&predictor->lags, channels, "lags", writer);
    writer_map(writer, "model");
    struct model_settings resolved = {.shape = model->shape};
    resolved.shape.any_family = resolved.shape.hidden.automatic = resolved.shape.terms.automatic =
        false;
    schema_write(model_fields, &resolved, writer);
    model_list_weights(model, predictor->weights, predictor->by_weights);
    writer_numbers(writer, "weights", predictor->by_weights, model->parameters);
    writer_end(writer);
    if (!predictor->scaling.identity)
        write_scaling(predictor, writer);
    writer_end(writer);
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

static struct predictor *read_document(const msgpack_object *document,
                                       const struct channel_names *channels, size_t most_parameters,
                                       const struct kernel *kernel, bool restoring,
                                       struct error *error)
{
    struct document read = {.model.shape = shape_default()};
    struct lags lags;
    if (!schema_read(document_fields, document, &read, "", error) ||
        !check_names(read.inputs, channels->names, channels->inputs, "input", error) ||
        !check_names(read.outputs, channels->names + channels->inputs, channels->outputs, "output",
                     error) ||
        !lags_read(read.lags, channels, &lags, error) ||
        !document_check_size(&lags, &read.model.shape, most_parameters, error))
        return NULL;
    struct predictor *predictor = predictor_create(&lags, &read.model.shape, kernel);
    if (predictor ? (restoring ? restore_weights : document_read_weights)(read.model.weights,
                                                                          predictor, error) &&
                        (!read.scaling || read_scaling(read.scaling, predictor, error))
                  : error_no_memory(error))
        return predictor;
    predictor_free(predictor);
    return NULL;
}

struct predictor *document_read(const msgpack_object *document,
                                const struct channel_names *channels, size_t most_parameters,
                                const struct kernel *kernel, struct error *error)
{
    return read_document(document, channels, most_parameters, kernel, false, error);
}

struct predictor *document_restore(const msgpack_object *document,
                                   const struct channel_names *channels, size_t most_parameters,
                                   const struct kernel *kernel, struct error *error)
{
    return read_document(document, channels, most_parameters, kernel, true, error);
}
