#include "daemon/core/online/settings.h"

#include <sys/param.h>

#include "daemon/core/model/composite.h"
#include "daemon/core/model/lags.h"
#include "daemon/core/online/sink.h"
#include "daemon/core/select/search.h"

static const char *const preset_names[] = {"default", "textbook", NULL};

static const struct field validation_fields[] = {
    {"window", FIELD_INTEGER, FIELD_AT(struct validation_settings, window), .min = 50, .max = 1e6,
     .initial = 1000, .unit = "samples", .live = true,
     .help = "The latest residuals that the tests and fit figures cover"},
    {"horizon", FIELD_INTEGER, FIELD_AT(struct validation_settings, horizon), .min = 2, .max = 1000,
     .initial = 10, .unit = "samples", .live = true,
     .help = "How far ahead the multi-step fit looks"},
    {0},
};

#define AT(member) FIELD_AT(struct settings, member)

const struct field session_settings[] = {
    {"inputs", FIELD_VALUE, AT(inputs), .initial_text = "[]",
     .help = "The names of the inputs; none for a time series"},
    {"outputs", FIELD_VALUE, AT(outputs), .required = true,
     .help = "The names of the outputs, as in [speed]"},
    {"units", FIELD_VALUE, AT(units), .help = "A map from channel to unit, for display"},
    {"preset", FIELD_CHOICE, AT(preset), .choices = preset_names,
     .help = "The defaults of the other settings"},
    {"counter", FIELD_TEXT, AT(counter),
     .help = "The name of the rig's sample counter, if it sends one"},
    {"time", FIELD_TEXT, AT(time),
     .help = "The name of the rig's time in seconds, if it sends one"},
    {"reorder", FIELD_INTEGER, AT(reorder), .max = 1000, .initial = 4, .unit = "samples",
     .help = "With a counter or time: how many samples wait for a late one"},
    {"wrap", FIELD_NUMBER, AT(wrap), .max = 0x1p53,
     .help = "Where the counter returns to zero; 0 recognises the usual powers of two"},
    {"period", FIELD_NUMBER, AT(period), .max = 1e9, .unit = "s", .live = true,
     .help = "Between the rig's samples; 0 takes it from the time, if there is one"},
    {"decimate", FIELD_INTEGER, AT(decimate), .min = 1, .max = DECIMATION_LIMIT, .initial = 1,
     .help = "Filters, then keeps one sample in this many"},
    {"ahead", FIELD_INTEGER, AT(ahead), .max = 1000, .unit = "samples",
     .help = "Adds to each result the prediction from this many steps back; 0 for none"},
    {"history", FIELD_INTEGER, AT(history), .min = LEAST_HISTORY, .max = 1e8,
     .initial = LEAST_HISTORY, .unit = "samples",
     .help = "The latest samples kept for tests and fits; at least the window"},
    {"lags", FIELD_VALUE, AT(lags), .fields = lags_fields, .initial_text = "auto",
     .help = "auto, or the past values that the model uses"},
    {"model", FIELD_GROUP, AT(model), .fields = model_fields},
    {"from", FIELD_VALUE, AT(from),
     .help = "A model document to start from, in place of lags and model"},
    {"seed", FIELD_INTEGER, AT(seed), .max = 0x1p32, .initial = 1,
     .help = "For the starting weights"},
    {"learner", FIELD_GROUP, AT(learner), .fields = learner_fields},
    {"validation", FIELD_GROUP, AT(validation), .fields = validation_fields},
    {"alarms", FIELD_GROUP, AT(alarms), .fields = alarm_fields},
    {"fit", FIELD_GROUP, AT(fit), .fields = fit_fields},
    {0},
};

static void use_textbook(struct settings *settings)
{
    struct model_shape *shape = &settings->model.shape;
    shape->hidden = (struct hidden_layers){.count = 1, .nodes = {5}};
    shape->activation = ACTIVATION_SIGMOID;
    shape->bypass = shape->any_family = false;
    settings->learner = learner_settings_textbook();
    settings->alarms.automatic = false;
}

bool settings_read(struct settings *settings, const msgpack_object *map, struct error *error)
{
    *settings = (struct settings){.model.shape = shape_default(),
                                  .learner = learner_settings_default(),
                                  .fit = fit_settings_default()};
    schema_defaults(session_settings, settings);
    if (value_choice(value_get(map, "preset"), preset_names) == PRESET_TEXTBOOK)
        use_textbook(settings);
    if (!schema_read(session_settings, map, settings, "", error))
        return false;
    if (*settings->counter && *settings->time)
        return error_at(error, value_get(map, "time"), "give a counter or a time, not both");
    if (settings->history < settings->validation.window)
        settings->history = settings->validation.window;
    return true;
}

static bool check_live(const struct field *fields, const msgpack_object *map, const char *group,
                       struct error *error)
{
    for (const struct field *field = fields; field->name; field++) {
        const msgpack_object *value = value_get(map, field->name);
        if (!value || field->live)
            continue;
        if (field->type != FIELD_GROUP)
            return error_at(error, value,
                            "%s%s%s cannot change in a running session; open a new one", group,
                            *group ? "." : "", field->name);
        if (!check_live(field->fields, value, field->name, error))
            return false;
    }
    return true;
}

bool settings_change(struct settings *settings, const msgpack_object *map, struct error *error)
{
    struct field optional[sizeof session_settings / sizeof *session_settings];
    for (size_t i = 0; i < sizeof optional / sizeof *optional; i++) {
        optional[i] = session_settings[i];
        optional[i].required = false;
    }
    if (!check_live(session_settings, map, "", error) ||
        !schema_read(optional, map, settings, "", error))
        return false;
    return settings->validation.window <= settings->history ||
           error_set(error, ERROR_INVALID,
                     "validation.window cannot pass this session's history of %zu samples",
                     settings->history);
}

size_t settings_kept_rows(const struct settings *settings)
{
    return MAX(settings->history, search_rows(&settings->learner));
}
