#include "daemon/core/model/shape.h"

enum { DEFAULT_NODES = 8 };

static bool read_hidden(const msgpack_object *value, void *member, const char *path,
                        struct error *error)
{
    static const struct field nodes = {.type = FIELD_INTEGER, .min = 1, .max = SHAPE_NODE_LIMIT};
    struct hidden_layers *hidden = member;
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
    writer_list(writer, key);
    for (size_t i = 0; i < hidden->count; i++)
        writer_integer(writer, NULL, (int64_t)hidden->nodes[i]);
    writer_end(writer);
}

static const char *const family_names[] = {"mlp", "linear", NULL};
static const char *const activation_names[] = {"sigmoid", "tanh", NULL};

#define AT(member) FIELD_AT(struct model_settings, member)

const struct field model_fields[] = {
    {"family", FIELD_CHOICE, AT(shape.family), .choices = family_names,
     .help = "The kind of function from lagged values to the prediction"},
    {"hidden", FIELD_CUSTOM, AT(shape.hidden), .read = read_hidden, .write = write_hidden,
     .initial_text = "[8]", .help = "Nodes in each hidden layer"},
    {"activation", FIELD_CHOICE, AT(shape.activation), .choices = activation_names,
     .initial = ACTIVATION_TANH, .help = "The function of a hidden node"},
    {"bypass", FIELD_FLAG, AT(shape.bypass), .initial = true,
     .help = "Adds a linear path and a constant to each output"},
    {"weights", FIELD_VALUE, AT(weights), .initial_text = "random",
     .help = "Starting parameters: each hidden node's weights and threshold, then each output's "
             "weights on the nodes, the regressors and the constant"},
    {0},
};

struct model_shape shape_default(void)
{
    struct model_settings settings = {.shape.hidden = {1, {DEFAULT_NODES}}};
    schema_defaults(model_fields, &settings);
    return settings.shape;
}
