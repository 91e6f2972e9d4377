#include "daemon/core/model/shape.h"

#include "daemon/core/model/lags.h"

enum { DEFAULT_NODES = 8 };

static const struct hidden_layers automatic_hidden = {1, {DEFAULT_NODES}, true};

static const char *const family_names[] = {"auto", "mlp",          "linear",      "polynomial",
                                           "rbf",  "higher-order", "neuro-fuzzy", NULL};

// The member is the whole shape. The families follow `auto` in their enum's order.
static bool read_family(const msgpack_object *value, void *member, const char *path,
                        struct error *error)
{
    static const struct field name = {.type = FIELD_CHOICE, .choices = family_names};
    struct model_shape *shape = member;
    int choice = 0;
    if (!schema_read_value(&name, value, &choice, path, error))
        return false;
    shape->any_family = choice == 0;
    shape->family = choice ? choice - 1 : FAMILY_MLP;
    return true;
}

static void write_family(const void *member, const char *key, struct writer *writer)
{
    const struct model_shape *shape = member;
    writer_text(writer, key, family_names[shape->any_family ? 0 : shape->family + 1]);
}

static bool read_hidden(const msgpack_object *value, void *member, const char *path,
                        struct error *error)
{
    static const struct field nodes = {.type = FIELD_INTEGER, .min = 1, .max = SHAPE_NODE_LIMIT};
    struct hidden_layers *hidden = member;
    if (value_is_text(value, "auto")) {
        *hidden = automatic_hidden;
        return true;
    }
    bool listed = value->type == MSGPACK_OBJECT_ARRAY;
    size_t count = listed ? value_count(value) : 1;
    if (count < 1 || count > SHAPE_LAYER_LIMIT)
        return error_at(
            error, value,
            "%s must list 1 to %d layers, as in [8]; for none, set the family to linear", path,
            SHAPE_LAYER_LIMIT);
    *hidden = (struct hidden_layers){.count = count};
    for (size_t i = 0; i < count; i++)
        if (!schema_read_value(&nodes, listed ? value_at(value, i) : value, &hidden->nodes[i], path,
                               error))
            return false;
    return true;
}

static void write_hidden(const void *member, const char *key, struct writer *writer)
{
    const struct hidden_layers *hidden = member;
    if (hidden->automatic) {
        writer_text(writer, key, "auto");
        return;
    }
    writer_list(writer, key);
    for (size_t i = 0; i < hidden->count; i++)
        writer_integer(writer, NULL, (int64_t)hidden->nodes[i]);
    writer_end(writer);
}

void term_multiply(struct term *term, size_t factor)
{
    size_t at = term->degree++;
    for (; at > 0 && term->factors[at - 1] > factor; at--)
        term->factors[at] = term->factors[at - 1];
    term->factors[at] = (uint16_t)factor;
}

static bool read_term(const msgpack_object *value, struct term *term, const char *path,
                      struct error *error)
{
    static const struct field place = {.type = FIELD_INTEGER, .max = REGRESSOR_LIMIT - 1};
    if (!value_is_type(value, MSGPACK_OBJECT_ARRAY) || value_count(value) > SHAPE_DEGREE_LIMIT)
        return error_at(error, value, "%s must hold lists of up to %d regressors, as in [0, 2]",
                        path, SHAPE_DEGREE_LIMIT);
    while (term->degree < value_count(value)) {
        size_t factor = 0;
        if (!schema_read_value(&place, value_at(value, term->degree), &factor, path, error))
            return false;
        term_multiply(term, factor);
    }
    return true;
}

static bool read_terms(const msgpack_object *value, void *member, const char *path,
                       struct error *error)
{
    struct terms *terms = member;
    size_t count = value_count(value);
    *terms = (struct terms){.automatic = value_is_text(value, "auto")};
    if (terms->automatic || value_is_text(value, "all"))
        return true;
    if (count < 1 || count > SHAPE_TERM_LIMIT)
        return error_at(error, value,
                        "%s must be auto, all, or 1 to %d products of regressors, as in "
                        "[[], [0], [0, 2]]",
                        path, SHAPE_TERM_LIMIT);
    for (; terms->count < count; terms->count++)
        if (!read_term(value_at(value, terms->count), &terms->list[terms->count], path, error))
            return false;
    return true;
}

static void write_terms(const void *member, const char *key, struct writer *writer)
{
    const struct terms *terms = member;
    if (!terms->count) {
        writer_text(writer, key, terms->automatic ? "auto" : "all");
        return;
    }
    writer_list(writer, key);
    for (const struct term *term = terms->list; term < terms->list + terms->count; term++) {
        writer_list(writer, NULL);
        for (size_t i = 0; i < term->degree; i++)
            writer_integer(writer, NULL, term->factors[i]);
        writer_end(writer);
    }
    writer_end(writer);
}

static const char *const activation_names[] = {"sigmoid", "tanh", NULL};

#define AT(member) FIELD_AT(struct model_settings, member)

const struct field model_fields[] = {
    {"family", FIELD_CUSTOM, AT(shape), .read = read_family, .write = write_family,
     .choices = family_names, .initial_text = "auto",
     .help = "The kind of function from lagged values to the prediction; auto is mlp, and a fit "
             "may prefer polynomial"},
    {"hidden", FIELD_CUSTOM, AT(shape.hidden), .read = read_hidden, .write = write_hidden,
     .initial_text = "auto",
     .help = "Nodes in each hidden layer, or fuzzy rules; auto is [8], and a fit may change it"},
    {"activation", FIELD_CHOICE, AT(shape.activation), .choices = activation_names,
     .initial = ACTIVATION_TANH, .help = "The function of a hidden node"},
    {"bypass", FIELD_FLAG, AT(shape.bypass), .initial = true,
     .help = "Adds a linear path and a constant to each output"},
    {"constant", FIELD_FLAG, AT(shape.constant),
     .help = "Gives each output a constant even without the bypass"},
    {"degree", FIELD_INTEGER, AT(shape.degree), .min = 1, .max = SHAPE_DEGREE_LIMIT, .initial = 3,
     .help = "The most factors in a term of a polynomial"},
    {"terms", FIELD_CUSTOM, AT(shape.terms), .read = read_terms, .write = write_terms,
     .initial_text = "auto",
     .help = "A polynomial's terms: all, a list, or auto, which is all until a fit selects some"},
    {"weights", FIELD_VALUE, AT(weights), .initial_text = "random",
     .help = "Starting parameters, in the order of a model document"},
    {0},
};

struct model_shape shape_default(void)
{
    struct model_settings settings = {
        .shape = {.any_family = true, .hidden = automatic_hidden, .terms.automatic = true}};
    schema_defaults(model_fields, &settings);
    return settings.shape;
}

bool shape_check(const struct model_shape *shape, size_t regressors, struct error *error)
{
    if (shape_has_nodes(shape) && shape->family != FAMILY_MLP && shape->hidden.count != 1)
        return error_set(error, ERROR_INVALID,
                         "the %s family has one hidden layer; give model.hidden one number",
                         family_names[shape->family + 1]);
    for (size_t i = 0; i < shape->terms.count; i++) {
        const struct term *term = &shape->terms.list[i];
        if (term->degree && term->factors[term->degree - 1] >= regressors)
            return error_set(error, ERROR_INVALID,
                             "model.terms names regressor %d, but the lags give only 0 to %zu",
                             term->factors[term->degree - 1], regressors - 1);
    }
    return true;
}
