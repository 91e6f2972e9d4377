#include "daemon/core/export/c_source.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "proto/base/embed.h"

#define EMBED(symbol, name) EMBED_TEXT(symbol, "daemon/core/export/templates/" name ".in")

EMBED(opening_c, "opening");
EMBED(interface_c, "interface");
// These are for each part of the model. It gets one scale() and one advance() of the two.
EMBED(part_state_c, "part_state");
EMBED(scaled_c, "scaled");
EMBED(unscaled_c, "unscaled");
EMBED(advance_measured_c, "advance_measured");
EMBED(advance_observer_c,
      "advance_observer"); // the same arithmetic as model/observer.c and state.c
EMBED(stepping_c, "stepping");

void c_source_put(const struct c_source *source, const char *template)
{
    for (const char *mark; (mark = strchr(template, '@')); template = mark + 1) {
        text_add(source->text, template, (size_t)(mark - template));
        text_put(source->text, source->prefix);
    }
    text_put(source->text, template);
}

static void put_double(struct text *text, double number)
{
    if (isfinite(number))
        text_number(text, number);
    else
        text_put(text, "NAN");
}

void c_source_array(const struct c_source *source, const char *declaration, const double *numbers,
                    size_t count)
{
    c_source_put(source, declaration);
    text_put(source->text, "[] = {");
    for (size_t i = 0; i < count; i++) {
        text_put(source->text, i % 4 ? " " : "\n    ");
        put_double(source->text, numbers[i]);
        text_put(source->text, ",");
    }
    text_put(source->text, "\n};\n");
}

void c_source_number(const struct c_source *source, const char *declaration, double number)
{
    c_source_put(source, declaration);
    text_put(source->text, " = ");
    put_double(source->text, number);
    text_put(source->text, ";\n");
}

static void put_constant(const struct c_source *source, const char *name, size_t value)
{
    text_print(source->text, "    %s_%s = %zu,\n", source->prefix, name, value);
}

// Only letters, digits and a few marks appear as themselves, so no text can end the string.
static void put_string(struct text *text, const char *string)
{
    text_put(text, "    \"");
    for (const unsigned char *byte = (const unsigned char *)string; *byte; byte++) {
        bool plain = *byte < 128 && (isalnum(*byte) || strchr(" _-.()[]/%", *byte));
        text_print(text, plain ? "%c" : "\\%03o", *byte);
    }
    text_put(text, "\",\n");
}

static void put_channels(const struct c_source *whole, const struct exported *exported)
{
    const struct fitted_record *record = exported->model->record;
    size_t count = exported->channels->inputs + exported->channels->outputs;
    c_source_number(whole, "const double @_period", record->period);
    c_source_put(whole, "const char *const @_names[] = {\n");
    for (size_t c = 0; c < count; c++)
        put_string(whole->text, exported->channels->names[c]);
    c_source_put(whole, "};\nconst char *const @_units[] = {\n");
    for (size_t c = 0; c < count; c++)
        put_string(whole->text, record->units[c]);
    c_source_put(whole, "};\n");
    c_source_array(whole, "const double @_low", record->low, count);
    c_source_array(whole, "const double @_high", record->high, count);
}

static void put_observer(const struct c_source *part, const struct observer *observer)
{
    c_source_put(part, "\n");
    c_source_array(part, "static const double @_coefficients", observer->coefficients,
                   observer->order);
    c_source_number(part, "static const double @_sensor", observer->sensor);
    c_source_number(part, "static const double @_process", observer->process);
    c_source_number(part, "static const double @_load", observer->load);
    c_source_number(part, "static const double @_load_memory", observer->load_memory);
    c_source_number(part, "static const double @_forcing", observer->forcing);
    c_source_put(part, advance_observer_c);
}

static void put_part(const struct c_source *part, const struct predictor *predictor, bool at_point)
{
    const struct model *model = &predictor->model;
    const struct scaling *scaling = &predictor->scaling;
    size_t channels = predictor->lags.inputs + model->outputs;
    double levels[CHANNEL_LIMIT] = {0};
    c_source_put(part,
                 "\n/* Each regressor's channel and lag. */\nstatic const int @_taps[][2] = {\n");
    for (const struct tap *tap = predictor->taps; tap < predictor->taps + model->regressors; tap++)
        text_print(part->text, "    {%u, %u},\n", tap->channel, tap->lag);
    c_source_put(part, "};\n");
    for (size_t i = predictor->measured; i-- > 0;) // so that each channel's nearest lag counts
        levels[predictor->taps[i].channel] = at_point ? predictor->raw[i] : scaling->center[i];
    c_source_array(part, "static const double @_levels", levels, channels);
    model_list_weights(model, predictor->weights, predictor->by_weights);
    c_source_array(part, "static const double @_weights", predictor->by_weights, model->parameters);
    c_source_array(part, "static const double @_gain", scaling->gain, model->outputs);
    if (!scaling->identity) {
        c_source_array(part, "static const double @_center", scaling->center, model->regressors);
        c_source_array(part, "static const double @_matrix", scaling->matrix,
                       (model->regressors + 1) * (model->regressors + model->outputs));
    }
    c_source_put(part, scaling->identity ? unscaled_c : scaled_c);
    c_source_put(part, "\nstatic void @_family(const double *w, const double *x, double *y)\n{\n");
    model->family->write_c(model, part->text);
    c_source_put(part, "}\n");
    if (predictor->observer.order)
        put_observer(part, &predictor->observer);
    else
        c_source_put(part, advance_measured_c);
    c_source_put(part, stepping_c);
}

static struct c_source part_of(const struct c_source *whole, size_t index)
{
    struct c_source part = {whole->text};
    snprintf(part.prefix, sizeof part.prefix, "%.*s_part%zu", EXPORT_NAME_SIZE, whole->prefix,
             index);
    return part;
}

static void put_dimensions(const struct c_source *source, size_t inputs, size_t outputs,
                           size_t span)
{
    c_source_put(source, "enum {\n");
    put_constant(source, "inputs", inputs);
    put_constant(source, "outputs", outputs);
    put_constant(source, "span", span);
}

static void put_types(const struct c_source *whole, const struct exported *exported)
{
    const struct composite *model = exported->model;
    size_t inputs = exported->channels->inputs;
    put_dimensions(whole, inputs, exported->channels->outputs, composite_span(model));
    put_constant(whole, "decimate", model->record->decimate);
    c_source_put(whole, "};\n\n");
    for (size_t p = 0; p < model->count; p++) {
        const struct predictor *predictor = model->parts[p];
        struct c_source part = part_of(whole, p);
        put_dimensions(&part, inputs, predictor->lags.outputs, predictor->span);
        put_constant(&part, "first_output", predictor->first_output);
        put_constant(&part, "regressors", predictor->model.regressors);
        put_constant(&part, "order", predictor->observer.order);
        c_source_put(&part, "};\n\n");
        c_source_put(&part, part_state_c);
    }
    c_source_put(whole, "struct @_state {\n");
    for (size_t p = 0; p < model->count; p++)
        text_print(whole->text, "    struct %s_part%zu_state part%zu;\n", whole->prefix, p, p);
    c_source_put(whole, "};\n");
}

static void call_parts(const struct c_source *whole, size_t parts, const char *function,
                       const char *arguments)
{
    for (size_t p = 0; p < parts; p++)
        text_print(whole->text, "    %s_part%zu_%s(&state->part%zu%s);\n", whole->prefix, p,
                   function, p, arguments);
}

static void put_functions(const struct c_source *whole, const struct exported *exported)
{
    const struct composite *model = exported->model;
    c_source_put(whole, "\nvoid @_reset(struct @_state *state)\n{\n");
    call_parts(whole, model->count, "reset", "");
    c_source_put(whole, "}\n\nvoid @_rest(struct @_state *state, const double *levels)\n{\n");
    call_parts(whole, model->count, "rest", ", levels");
    c_source_put(whole, "}\n\nvoid @_predict(struct @_state *state, const double *inputs, "
                        "double *predicted)\n{\n");
    call_parts(whole, model->count, "next", "");
    c_source_put(whole, "    @_revise(state, inputs, predicted);\n"
                        "}\n\nvoid @_revise(struct @_state *state, const double *inputs, "
                        "double *predicted)\n{\n    const double *y;\n");
    for (size_t o = 0; o < exported->channels->outputs; o++) {
        if (o < model->count)
            text_print(whole->text, "    y = %s_part%zu_evaluate(&state->part%zu, inputs);\n",
                       whole->prefix, o, o);
        text_print(whole->text, "    predicted[%zu] = y[%zu];\n", o,
                   o - composite_part(model, o)->first_output);
    }
    c_source_put(whole, "}\n\nvoid @_observe(struct @_state *state, const double *measured)\n{\n");
    for (size_t p = 0; p < model->count; p++)
        text_print(whole->text,
                   "    memcpy(state->part%zu.measured, measured + %zu, sizeof "
                   "state->part%zu.measured);\n",
                   p, model->parts[p]->first_output, p);
    c_source_put(whole, "}\n#endif\n");
}

struct c_source c_source_of_model(const struct exported *exported, struct text *text)
{
    struct c_source whole = {text};
    memcpy(whole.prefix, exported->name, sizeof exported->name);
    c_source_put(&whole, opening_c);
    put_types(&whole, exported);
    c_source_put(&whole, interface_c);
    put_channels(&whole, exported);
    for (size_t p = 0; p < exported->model->count; p++) {
        struct c_source part = part_of(&whole, p);
        put_part(&part, exported->model->parts[p], exported->point);
    }
    put_functions(&whole, exported);
    return whole;
}

bool export_c(const struct exported *exported, struct writer *reply, struct error *error)
{
    struct text text = {0};
    c_source_of_model(exported, &text);
    return export_text(&text, reply, error);
}
