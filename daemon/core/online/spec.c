#include "daemon/core/online/spec.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/learn/estimator.h"
#include "daemon/core/model/document.h"
#include "daemon/core/online/sink.h"

enum { COLUMN_NAME_SIZE = CHANNEL_NAME_SIZE + 8, COSTLY_STEP_NS = 60000 };

// A lone name stands for a list of one.
static size_t name_count(const msgpack_object *list)
{
    return value_is_type(list, MSGPACK_OBJECT_ARRAY) ? value_count(list) : list != NULL;
}

static bool read_names(const msgpack_object *list, const char *path, const char **names,
                       struct arena *arena, struct error *error)
{
    static const struct field text = {.type = FIELD_TEXT, .size = CHANNEL_NAME_SIZE};
    for (size_t i = 0; i < name_count(list); i++) {
        const msgpack_object *value = value_count(list) ? value_at(list, i) : list;
        char *name = arena_take(arena, 1, CHANNEL_NAME_SIZE);
        if (!name)
            return error_no_memory(error);
        if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
            snprintf(name, CHANNEL_NAME_SIZE, "%llu", (unsigned long long)value->via.u64);
        else if (!schema_read_value(&text, value, name, path, error))
            return false;
        names[i] = name;
    }
    return true;
}

static const char *column_name(const struct spec *spec, size_t column, char name[COLUMN_NAME_SIZE])
{
    static const char *const own[] = {"seq", "state", "flags"};
    const struct row_layout *layout = &spec->layout;
    const char *const *outputs = spec->channels.names + layout->inputs;
    size_t first_output = layout_output_column(layout, 0),
           first_ahead = layout_ahead_column(layout, 0);
    if (column < first_output)
        return column < RESULT_STAMP ? own[column] : spec->fields[column - RESULT_STAMP];
    if (column < first_ahead)
        snprintf(name, COLUMN_NAME_SIZE, "%s%s",
                 outputs[(column - first_output) / RESULT_OUTPUT_COLUMNS],
                 result_output_suffixes[(column - first_output) % RESULT_OUTPUT_COLUMNS]);
    else
        snprintf(name, COLUMN_NAME_SIZE, "%s%s", outputs[column - first_ahead],
                 RESULT_AHEAD_SUFFIX);
    return name;
}

// Results travel as maps by column too, so no two columns may share a name.
static bool check_names(const struct spec *spec, const msgpack_object *map, struct error *error)
{
    size_t count = layout_result_width(&spec->layout);
    struct arena arena = {0};
    char(*columns)[COLUMN_NAME_SIZE] = arena_take(&arena, count, COLUMN_NAME_SIZE);
    bool valid = columns || error_no_memory(error);
    for (size_t i = 0; valid && i < count; i++) {
        char buffer[COLUMN_NAME_SIZE];
        const char *name = column_name(spec, i, buffer), *end = name;
        while (*end && !iscntrl((unsigned char)*end))
            end++;
        valid =
            (*name && !*end) ||
            error_at(error, map, "a channel's name must not be empty or hold a control character");
        for (size_t earlier = 0; valid && earlier < i; earlier++)
            valid = strcmp(columns[earlier], name) != 0 ||
                    error_at(error, map,
                             "\"%s\" would name two columns of a result; rename a channel", name);
        memcpy(columns[i], name, (size_t)(end - name));
    }
    arena_free(&arena);
    return valid;
}

static bool read_channels(struct spec *spec, const msgpack_object *map, struct error *error)
{
    const struct settings *settings = &spec->settings;
    struct row_layout *layout = &spec->layout;
    *layout = (struct row_layout){name_count(settings->inputs), name_count(settings->outputs),
                                  *settings->counter || *settings->time, settings->ahead > 0};
    if (layout->outputs == 0)
        return error_at(error, settings->outputs, "outputs must name at least one channel");
    if (layout->inputs + layout->outputs > CHANNEL_LIMIT)
        return error_set(error, ERROR_LIMIT, "a session has at most %d inputs and outputs together",
                         CHANNEL_LIMIT);
    spec->fields = arena_take(&spec->arena, layout_sample_width(layout), sizeof *spec->fields);
    spec->units = arena_take(&spec->arena, layout->inputs + layout->outputs, CHANNEL_UNIT_SIZE);
    if (spec->arena.failed)
        return error_no_memory(error);
    spec->fields[0] = *settings->counter ? settings->counter : settings->time;
    const char **names = spec->fields + layout->stamped;
    spec->channels = (struct channel_names){layout->inputs, layout->outputs, names};
    return read_names(settings->inputs, "a name in inputs", names, &spec->arena, error) &&
           read_names(settings->outputs, "a name in outputs", names + layout->inputs, &spec->arena,
                      error) &&
           check_names(spec, map, error);
}

static bool read_units(struct spec *spec, struct error *error)
{
    static const struct field text = {.type = FIELD_TEXT, .size = CHANNEL_UNIT_SIZE};
    const msgpack_object *map = spec->settings.units;
    if (map && map->type != MSGPACK_OBJECT_MAP)
        return error_at(error, map, "units must be a map, as in {speed: rpm}");
    for (size_t i = 0, channel = 0; map && i < map->via.map.size; i++) {
        char path[sizeof "units." + CHANNEL_NAME_SIZE];
        if (!channel_find(&map->via.map.ptr[i].key, spec->channels.names,
                          spec->layout.inputs + spec->layout.outputs, "units", &channel, error))
            return false;
        snprintf(path, sizeof path, "units.%s", spec->channels.names[channel]);
        if (!schema_read_value(&text, &map->via.map.ptr[i].val, spec->units[channel], path, error))
            return false;
    }
    return true;
}

static bool read_alarm_limits(struct spec *spec, struct error *error)
{
    size_t count = spec->layout.inputs + spec->layout.outputs;
    if (!(spec->alarm_limits = arena_take(&spec->arena, count, sizeof *spec->alarm_limits)))
        return error_no_memory(error);
    for (size_t c = 0; c < count; c++)
        spec->alarm_limits[c] = NO_ALARM_LIMITS;
    return alarm_limits_read(spec->alarm_limits, spec->settings.alarms.limits, &spec->channels,
                             error);
}

static bool read_origin(struct spec *spec, size_t most_parameters, const struct kernel *kernel,
                        struct error *error)
{
    struct settings *settings = &spec->settings;
    if (!document_read(&spec->origin, settings->from,
                       &(struct document_context){&spec->channels, most_parameters, kernel}, error))
        return error_within(error, "from");
    spec->origin_fitted = true;
    struct lags lags = composite_lags(&spec->origin, spec->layout.outputs);
    // Parts with delays far apart have no one set of lags.
    if (spec->origin.count == 1)
        spec->limits = lag_limits_exactly(&lags);
    else
        (void)lag_limits_read(NULL, &spec->channels, &spec->limits, error);
    struct model_shape *shape = &spec->origin.parts[0]->model.shape;
    if (spec->origin.count > 1) {
        settings->model.shape = shape_default();
        return true;
    }
    shape->any_family = shape->hidden.automatic = shape->terms.automatic = false;
    settings->model.shape = *shape;
    return true;
}

static bool read_model(struct spec *spec, size_t most_parameters, const struct kernel *kernel,
                       struct error *error)
{
    const struct settings *settings = &spec->settings;
    const struct model_shape *shape = &settings->model.shape;
    bool asked = value_is_text(settings->lags, "auto");
    bool can_change = settings->learner.guards && !settings->model.weights && !shape->terms.count;
    if (asked && !can_change)
        return error_at(error, settings->lags,
                        "lags: auto needs learner.guards, and no model.weights or model.terms");
    if (!lag_limits_read(asked ? NULL : settings->lags, &spec->channels, &spec->limits, error) ||
        !document_check_size(&spec->limits.lags, shape, most_parameters, error))
        return false;
    if (!can_change)
        spec->limits = lag_limits_exactly(&spec->limits.lags);
    if (!settings->model.weights)
        return true;
    struct predictor *origin = predictor_create(&spec->limits.lags, shape, kernel);
    spec->origin = (struct composite){origin != NULL, {origin}};
    return origin ? document_read_weights(settings->model.weights, origin, error)
                  : error_no_memory(error);
}

// The full RPE makes a pass over its whole covariance for each output, which with many of them
// would fall behind an ordinary rig.
static void choose_method(struct spec *spec)
{
    struct learner_settings *learner = &spec->settings.learner;
    size_t outputs = spec->layout.outputs;
    size_t parameters = model_count_parameters(&spec->settings.model.shape,
                                               lags_regressors(&spec->limits.lags), outputs);
    if (learner->guards && outputs > 1 &&
        estimator_step_ns(learner, parameters, outputs) > COSTLY_STEP_NS)
        learner->method = LEARNER_PARALLEL_RPE;
}

bool spec_read(struct spec *spec, const msgpack_object *map, size_t most_parameters,
               const struct kernel *kernel, struct error *error)
{
    struct settings *settings = &spec->settings;
    bool valid = settings_read(settings, map, error) && read_channels(spec, map, error) &&
                 read_units(spec, error) && read_alarm_limits(spec, error) &&
                 (settings->from ? read_origin : read_model)(spec, most_parameters, kernel, error);
    if (valid && !value_get(value_get(map, "learner"), "method"))
        choose_method(spec);
    if (valid && !value_get(map, "decimate"))
        settings->decimate = spec_decimation(spec);
    settings->inputs = settings->outputs = settings->units = settings->alarms.limits = NULL;
    settings->lags = settings->from = settings->model.weights = NULL;
    return valid;
}

const char *spec_unit(const struct spec *spec, size_t channel)
{
    const struct fitted_record *origin = spec->origin.record;
    return *spec->units[channel] || !origin ? spec->units[channel] : origin->units[channel];
}

size_t spec_decimation(const struct spec *spec)
{
    const struct fitted_record *origin = spec->origin.record;
    return spec->settings.decimate > 1 || !origin ? spec->settings.decimate
                                                  : MAX(origin->decimate, 1);
}

void spec_free(struct spec *spec)
{
    composite_free(&spec->origin);
    arena_free(&spec->arena);
}

void spec_write(const struct spec *spec, const char *key, struct writer *writer)
{
    const struct channel_names *channels = &spec->channels;
    writer_map(writer, key);
    writer_texts(writer, "inputs", channels->names, channels->inputs);
    writer_texts(writer, "outputs", channels->names + channels->inputs, channels->outputs);
    writer_map(writer, "units");
    for (size_t i = 0; i < channels->inputs + channels->outputs; i++)
        if (*spec->units[i])
            writer_text(writer, channels->names[i], spec->units[i]);
    writer_end(writer);
    if (lag_limits_are_open(&spec->limits))
        writer_text(writer, "lags", "auto");
    else
        lag_limits_write(&spec->limits, channels, "lags", writer);
    struct settings settings = spec->settings;
    msgpack_object weights = {.type = MSGPACK_OBJECT_ARRAY};
    struct arena arena = {0};
    if (spec->origin_fitted) {
        document_write(&spec->origin, channels, "from", writer);
    } else if (spec->origin.count) {
        const struct model *model = &spec->origin.parts[0]->model;
        msgpack_object *items = arena_take(&arena, model->parameters, sizeof *items);
        for (size_t i = 0; items && i < model->parameters; i++)
            items[model->about[i].listed] = (msgpack_object){
                MSGPACK_OBJECT_FLOAT64, {.f64 = spec->origin.parts[0]->weights[i]}};
        weights.via.array = (msgpack_object_array){items ? model->parameters : 0, items};
        settings.model.weights = &weights;
        writer->failed |= arena.failed;
    }
    struct writer limits = {0};
    msgpack_unpacked tree = {0};
    alarm_limits_write(spec->alarm_limits, channels, &limits);
    writer->failed |= !(settings.alarms.limits = writer_decode(&limits, &tree));
    schema_write(session_settings, &settings, writer);
    writer_end(writer);
    msgpack_unpacked_destroy(&tree);
    writer_free(&limits);
    arena_free(&arena);
}

void spec_write_layout(const struct spec *spec, struct writer *writer)
{
    writer_texts(writer, "fields", spec->fields, layout_sample_width(&spec->layout));
    writer_flag(writer, "timed", *spec->settings.time != '\0');
    writer_list(writer, "columns");
    for (size_t column = 0; column < layout_result_width(&spec->layout); column++) {
        char name[COLUMN_NAME_SIZE];
        writer_text(writer, NULL, column_name(spec, column, name));
    }
    writer_end(writer);
}
