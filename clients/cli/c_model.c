#include "clients/cli/c_model.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "clients/cli/c_text.h"
#include "clients/cli/model_parts.h"
#include "proto/number.h"

// The whole model, or one of its parts.
struct c_file {
    FILE *file;
    char prefix[C_PREFIX_SIZE + 32];
    const msgpack_object *inputs, *outputs, *lags, *model, *scaling, *observer;
    char family[32];
    bool has_nodes;
    size_t regressors;
};

static void put(const struct c_file *out, const char *text)
{
    for (; *text; text++)
        if (*text == '@')
            fputs(out->prefix, out->file);
        else
            fputc(*text, out->file);
}

static void put_constant(const struct c_file *out, const char *name, size_t value)
{
    fprintf(out->file, "    %s_%s = %zu,\n", out->prefix, name, value);
}

static size_t count_of(const msgpack_object *value)
{
    return value_is_number(value) ? (size_t)value_number(value) : 0;
}

// A document's lags list the channels in their order.
static size_t order_of(const struct c_file *out, const char *order, size_t channel)
{
    const msgpack_object *map = value_get(out->lags, order);
    bool listed = value_is_type(map, MSGPACK_OBJECT_MAP) && channel < map->via.map.size;
    return listed ? count_of(&map->via.map.ptr[channel].val) : 0;
}

// Counts the regressors, and with a file lists each one's channel and lag.
static void walk_taps(struct c_file *out, FILE *file)
{
    size_t inputs = value_count(out->inputs), outputs = value_count(out->outputs);
    out->regressors = 0;
    for (size_t channel = 0; channel < inputs + 2 * outputs; channel++) {
        size_t first = channel < inputs ? order_of(out, "nk", channel) : 1;
        size_t count = channel < inputs ? order_of(out, "nb", channel)
                       : channel < inputs + outputs
                           ? order_of(out, "na", channel - inputs)
                           : order_of(out, "nc", channel - inputs - outputs);
        for (size_t lag = first; lag < first + count; lag++, out->regressors++)
            if (file)
                fprintf(file, "    {%zu, %zu},\n", channel, lag);
    }
}

// Only letters, digits and a few marks appear as themselves, so no name can end the string.
static void put_names(const struct c_file *out, const msgpack_object *names)
{
    for (size_t i = 0; i < value_count(names); i++) {
        const msgpack_object_str *name = &value_at(names, i)->via.str;
        put(out, "    \"");
        for (size_t at = 0; at < name->size; at++) {
            unsigned char byte = name->ptr[at];
            bool plain = byte < 128 && (isalnum(byte) || (byte && strchr(" _-.()[]", byte)));
            fprintf(out->file, plain ? "%c" : "\\%03o", byte);
        }
        put(out, "\",\n");
    }
}

static void put_number(const struct c_file *out, const msgpack_object *number)
{
    char text[NUMBER_TEXT_SIZE];
    *number_format(text, value_number(number)) = '\0';
    fprintf(out->file, "%s%s", text, strpbrk(text, ".eE") ? "" : ".0");
}

static void put_numbers(const struct c_file *out, const msgpack_object *list)
{
    for (size_t i = 0; i < value_count(list); i++) {
        put(out, i % 4 ? " " : "\n    ");
        put_number(out, value_at(list, i));
        put(out, ",");
    }
}

static void put_array(const struct c_file *out, const char *name, const msgpack_object *list)
{
    fprintf(out->file, "static const double %s_%s[] = {", out->prefix, name);
    if (value_is_number(value_at(list, 0)))
        put_numbers(out, list);
    else
        for (size_t row = 0; row < value_count(list); row++)
            put_numbers(out, value_at(list, row));
    put(out, "\n};\n");
}

// Each list ends in `end`.
static void put_integers(const struct c_file *out, const msgpack_object *list, const char *end)
{
    for (size_t i = 0; i < value_count(list); i++)
        fprintf(out->file, "%zu, ", count_of(value_at(list, i)));
    put(out, end);
}

static void put_sizes(const struct c_file *out)
{
    const msgpack_object *hidden = value_get(out->model, "hidden");
    size_t layers = out->has_nodes ? value_count(hidden) : 0, features = 0;
    size_t widest = out->regressors;
    bool polynomial = strcmp(out->family, "polynomial") == 0;
    for (size_t layer = 0; layer < layers; layer++) {
        features = count_of(value_at(hidden, layer));
        widest = MAX(widest, features);
    }
    if (strcmp(out->family, "neuro-fuzzy") == 0)
        features *= out->regressors + 1;
    if (polynomial)
        features = value_count(value_get(out->model, "weights")) / value_count(out->outputs);
    put(out, "\nenum {\n");
    put_constant(out, "regressors", out->regressors);
    put_constant(out, "layers", layers);
    put_constant(out, "feature_count", features);
    put_constant(out, "widest", MAX(widest, features));
    put_constant(out, "tanh", value_is_text(value_get(out->model, "activation"), "tanh"));
    put_constant(out, "bypass",
                 out->has_nodes ? value_is_true(value_get(out->model, "bypass")) : !polynomial);
    put_constant(out, "constant",
                 out->has_nodes && value_is_true(value_get(out->model, "constant")));
    put(out, "};\n\n");
    if (layers) {
        put(out, "static const int @_hidden[] = {");
        put_integers(out, hidden, "};\n");
    }
}

static void put_scaling(const struct c_file *out)
{
    if (out->scaling) {
        put_array(out, "center", value_get(out->scaling, "center"));
        put_array(out, "matrix", value_get(out->scaling, "matrix"));
        put_array(out, "gain", value_get(out->scaling, "gain"));
    } else {
        put(out, "static const double @_gain[] = {");
        for (size_t o = 0; o < value_count(out->outputs); o++)
            put(out, "1, ");
        put(out, "};\n");
    }
    put(out, out->scaling ? c_text_scaled : c_text_unscaled);
}

static bool put_terms(const struct c_file *out)
{
    const msgpack_object *terms = value_get(out->model, "terms");
    if (strcmp(out->family, "polynomial") != 0 || !value_count(terms))
        return false;
    put(out, "/* Each term's regressors, ending in -1. */\nstatic const int @_terms[] = {\n");
    for (size_t i = 0; i < value_count(terms); i++) {
        put(out, "    ");
        put_integers(out, value_at(terms, i), "-1,\n");
    }
    put(out, "};\n");
    return true;
}

static void put_observer(const struct c_file *out)
{
    static const char *const keys[] = {"sensor", "process", "load", "load_memory", "forcing"};
    put(out, "\n");
    put_array(out, "coefficients", value_get(out->observer, "coefficients"));
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        fprintf(out->file, "static const double %s_%s = ", out->prefix, keys[i]);
        put_number(out, value_get(out->observer, keys[i]));
        put(out, ";\n");
    }
}

static void put_part(struct c_file *out)
{
    snprintf(out->family, sizeof out->family, "%.*s", VALUE_TEXT(value_get(out->model, "family")));
    out->has_nodes = strcmp(out->family, "linear") != 0 && strcmp(out->family, "polynomial") != 0;
    walk_taps(out, NULL);
    put_sizes(out);
    put(out, "/* Each regressor's channel and lag. */\nstatic const int @_taps[][2] = {\n");
    walk_taps(out, out->file);
    put(out, "};\n");
    bool listed = put_terms(out);
    put_array(out, "weights", value_get(out->model, "weights"));
    put_scaling(out);
    put(out, c_text_features(out->family, listed));
    if (out->observer)
        put_observer(out);
    put(out, out->observer ? c_text_observing : c_text_believing);
    put(out, c_text_stepping);
}

static struct c_file view(const msgpack_object *document, FILE *file)
{
    return (struct c_file){file,
                           .inputs = value_get(document, "inputs"),
                           .outputs = value_get(document, "outputs"),
                           .lags = value_get(document, "lags"),
                           .model = value_get(document, "model"),
                           .scaling = value_get(document, "scaling"),
                           .observer = value_get(document, "observer")};
}

static struct c_file view_part(const msgpack_object *document, size_t part, const char *prefix,
                               FILE *file)
{
    struct c_file out = view(model_part(document, part), file);
    snprintf(out.prefix, sizeof out.prefix, "%s_part%zu", prefix, part);
    return out;
}

static void put_dimensions(const struct c_file *out, const msgpack_object *document, bool is_part)
{
    put(out, "enum {\n");
    put_constant(out, "inputs", value_count(out->inputs));
    put_constant(out, "outputs", value_count(out->outputs));
    put_constant(out, "span", model_span(document));
    if (is_part)
        put_constant(out, "order", value_count(value_get(out->observer, "coefficients")));
    put(out, "};\n\n");
}

// Each of the public functions calls on every part.
static void put_functions(const struct c_file *out, const msgpack_object *document)
{
    size_t parts = model_part_count(document), outputs = value_count(out->outputs);
    put(out, "\nvoid @_reset(struct @_state *state)\n{\n");
    for (size_t p = 0; p < parts; p++)
        fprintf(out->file, "    %s_part%zu_reset(&state->part%zu);\n", out->prefix, p, p);
    put(out, "}\n\nvoid @_predict(struct @_state *state, const double *inputs, double *predicted)\n"
             "{\n    const double *y;\n");
    for (size_t o = 0; o < outputs; o++) {
        bool alone = value_count(value_get(model_part(document, o), "outputs")) == 1;
        if (o < parts)
            fprintf(out->file, "    y = %s_part%zu_predict(&state->part%zu, inputs);\n",
                    out->prefix, o, o);
        fprintf(out->file, "    predicted[%zu] = y[%zu];\n", o, alone ? 0 : o);
    }
    put(out, "}\n\nvoid @_observe(struct @_state *state, const double *measured)\n{\n");
    for (size_t p = 0; p < parts; p++)
        fprintf(out->file,
                "    memcpy(state->part%zu.measured, measured + %zu, sizeof "
                "state->part%zu.measured);\n",
                p, value_count(value_get(model_part(document, p), "outputs")) == 1 ? p : 0, p);
    put(out, "}\n#endif\n");
}

void c_model_write(const msgpack_object *document, const char *prefix, FILE *file)
{
    struct c_file out = view(document, file);
    size_t parts = model_part_count(document);
    snprintf(out.prefix, sizeof out.prefix, "%s", prefix);
    put(&out, c_text_opening);
    put_dimensions(&out, document, false);
    for (size_t p = 0; p < parts; p++) {
        struct c_file part = view_part(document, p, prefix, file);
        put_dimensions(&part, model_part(document, p), true);
        put(&part, c_text_part_state);
    }
    put(&out, "struct @_state {\n");
    for (size_t p = 0; p < parts; p++)
        fprintf(file, "    struct %s_part%zu_state part%zu;\n", prefix, p, p);
    put(&out, "};\n");
    put(&out, c_text_interface);
    put(&out, "const char *const @_names[] = {\n");
    put_names(&out, out.inputs);
    put_names(&out, out.outputs);
    put(&out, "};\n");
    for (size_t p = 0; p < parts; p++) {
        struct c_file part = view_part(document, p, prefix, file);
        put_part(&part);
    }
    put_functions(&out, document);
}
