#include "proto/value/yaml.h"

#include <errno.h>
#include <math.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "proto/base/number.h"

enum { DEPTH_LIMIT = 16, ANCHOR_LIMIT = 1024, VALUE_LIMIT = 1 << 20, BYTE_LIMIT = 16 << 20 };

struct node {
    msgpack_object value;
    yaml_mark_t mark;
    size_t height;
    size_t children; // where the first is in `places`
    bool is_merge_key;
};

struct located_value {
    const msgpack_object *value;
    struct node node;
};

struct yaml {
    msgpack_zone *zone;
    char *name;
    struct node root;
    msgpack_sbuffer places;
};

struct anchor {
    const char *name;
    struct node node;
    size_t values, bytes;
};

struct loader {
    struct yaml *yaml;
    yaml_parser_t parser;
    yaml_event_t event;
    msgpack_sbuffer anchors;
    size_t values, bytes; // with every alias written out
    struct error *error;
};

static bool locate(const struct yaml *yaml, yaml_mark_t mark, struct error *error)
{
    return error_within(error, "%s:%zu:%zu", yaml->name, mark.line + 1, mark.column + 1);
}

#define refuse(loader, mark, ...)                                                                  \
    (error_record((loader)->error, ERROR_INVALID, NULL, __VA_ARGS__),                              \
     locate((loader)->yaml, mark, (loader)->error), error_failed())

static bool advance(struct loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;
    yaml_event_delete(&loader->event);
    if (yaml_parser_parse(&loader->parser, &loader->event))
        return true;
    if (parser->error == YAML_MEMORY_ERROR)
        return error_no_memory(loader->error);
    if (parser->error == YAML_READER_ERROR)
        return error_set(loader->error, ERROR_INVALID, "%s: %s at byte %zu; it must be UTF-8 text",
                         loader->yaml->name, parser->problem, parser->problem_offset);
    bool tab = parser->buffer.pointer < parser->buffer.last && *parser->buffer.pointer == '\t';
    return refuse(loader, parser->problem_mark, "%s%s%s; %s", parser->problem,
                  parser->context ? " " : "", parser->context ? parser->context : "",
                  tab ? "indent with spaces, not tabs" : "check indentation, brackets and quotes");
}

static char *keep_text(struct yaml *yaml, const void *text, size_t length)
{
    char *copy = msgpack_zone_malloc_no_align(yaml->zone, length + 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

static bool is_word(const char *text, const char *word)
{
    return strcasecmp(text, word) == 0;
}

static bool resolve_number(const char *text, msgpack_object *value)
{
    char *end;
    errno = 0;
    long long integer = strtoll(text, &end, 10);
    if (!*end && !errno) {
        value->type =
            integer < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER : MSGPACK_OBJECT_POSITIVE_INTEGER;
        value->via.i64 = integer;
        return true;
    }
    double number = *text == '-' ? -INFINITY : INFINITY;
    if (is_word(text, ".nan"))
        number = NAN;
    else if (!is_word(text + (*text == '-' || *text == '+'), ".inf") &&
             !number_parse(text, strlen(text), '.', &number))
        return false;
    *value = (msgpack_object){.type = MSGPACK_OBJECT_FLOAT64, .via.f64 = number};
    return true;
}

static bool resolve_plain(const char *text, msgpack_object *value)
{
    if (!*text || is_word(text, "~") || is_word(text, "null"))
        *value = (msgpack_object){.type = MSGPACK_OBJECT_NIL};
    else if (is_word(text, "true") || is_word(text, "false"))
        *value = (msgpack_object){MSGPACK_OBJECT_BOOLEAN, .via.boolean = is_word(text, "true")};
    else
        return resolve_number(text, value);
    return true;
}

static bool load_scalar(struct loader *loader, struct node *node, bool is_key)
{
    const char *text = (const char *)loader->event.data.scalar.value;
    size_t length = loader->event.data.scalar.length;
    loader->bytes += length;
    bool is_plain = loader->event.data.scalar.plain_implicit;
    node->is_merge_key = is_key && is_plain && strcmp(text, "<<") == 0;
    if (!is_key && is_plain && resolve_plain(text, &node->value))
        return true;
    node->value.type = MSGPACK_OBJECT_STR;
    node->value.via.str = (msgpack_object_str){length, keep_text(loader->yaml, text, length)};
    return node->value.via.str.ptr || error_no_memory(loader->error);
}

static bool load_alias(struct loader *loader, struct node *node)
{
    const char *name = (const char *)loader->event.data.alias.anchor;
    const struct anchor *anchors = (const struct anchor *)loader->anchors.data;
    for (size_t i = loader->anchors.size / sizeof *anchors; i-- > 0;) {
        if (strcmp(anchors[i].name, name) == 0) {
            node->value = anchors[i].node.value;
            node->height = anchors[i].node.height;
            node->children = anchors[i].node.children;
            loader->values += anchors[i].values;
            loader->bytes += anchors[i].bytes;
            return true;
        }
    }
    return refuse(loader, node->mark, "*%s must come after the whole of &%s", name, name);
}

static int compare_keys(const void *left, const void *right)
{
    const struct node *a = left, *b = right;
    int order = value_compare_texts(&a->value, &b->value);
    return order ? order : a->mark.index < b->mark.index ? -1 : 1;
}

// Keys and values alternate in `nodes`, which this reorders.
static bool check_keys(struct loader *loader, struct node *nodes, size_t count)
{
    for (size_t i = 0; i < count; i += 2)
        if (nodes[i].value.type != MSGPACK_OBJECT_STR)
            return refuse(loader, nodes[i].mark, "a key must be a name");
    if (count)
        qsort(nodes, count / 2, 2 * sizeof *nodes, compare_keys);
    for (size_t i = 2; i < count; i += 2)
        if (value_compare_texts(&nodes[i - 2].value, &nodes[i].value) == 0)
            return refuse(loader, nodes[i].mark, "\"%.*s\" is also given on line %zu; remove one",
                          VALUE_TEXT(&nodes[i].value), nodes[i - 2].mark.line + 1);
    return true;
}

static bool store_children(struct loader *loader, struct node *node, struct node *children,
                           size_t count)
{
    _Static_assert(sizeof(msgpack_object_kv) == 2 * sizeof(msgpack_object), "a key, then a value");
    msgpack_object *values = msgpack_zone_malloc(loader->yaml->zone, count * sizeof *values);
    if (!values)
        return error_no_memory(loader->error);
    node->children = loader->yaml->places.size / sizeof(struct located_value);
    for (size_t i = 0; i < count; i++) {
        values[i] = children[i].value;
        if (children[i].height >= node->height)
            node->height = children[i].height + 1;
        struct located_value place = {&values[i], children[i]};
        if (msgpack_sbuffer_write(&loader->yaml->places, (const char *)&place, sizeof place))
            return error_no_memory(loader->error);
    }
    if (node->value.type == MSGPACK_OBJECT_ARRAY) {
        node->value.via.array = (msgpack_object_array){count, values};
        return true;
    }
    node->value.via.map = (msgpack_object_map){count / 2, (msgpack_object_kv *)values};
    return check_keys(loader, children, count);
}

static bool append(struct loader *loader, msgpack_sbuffer *nodes, const struct node *node)
{
    return msgpack_sbuffer_write(nodes, (const char *)node, sizeof *node) == 0 ||
           error_no_memory(loader->error);
}

static const struct located_value *child_of(const struct loader *loader, const struct node *node,
                                            size_t index)
{
    return (const struct located_value *)loader->yaml->places.data + node->children + index;
}

// Appends the entries whose keys are not yet in the search tree `keys`.
static bool inherit(struct loader *loader, const struct node *map, void **keys,
                    msgpack_sbuffer *entries)
{
    if (map->value.type != MSGPACK_OBJECT_MAP)
        return refuse(loader, map->mark, "<< takes a map or a list of maps, as in <<: *common");
    for (size_t i = 0; i < map->value.via.map.size; i++) {
        const struct located_value *key = child_of(loader, map, 2 * i);
        if (tfind(key->value, keys, value_compare_texts))
            continue;
        if (!tsearch(key->value, keys, value_compare_texts))
            return error_no_memory(loader->error);
        if (!append(loader, entries, &key[0].node) || !append(loader, entries, &key[1].node))
            return false;
    }
    return true;
}

static void keep_key(void *key)
{
    (void)key;
}

// Replaces each `<<` with the entries that it stands for. The map's own win, and then the earlier.
static bool merge(struct loader *loader, msgpack_sbuffer *entries)
{
    const struct node *own = (struct node *)entries->data, *end = own + entries->size / sizeof *own;
    msgpack_sbuffer merged = {0};
    void *keys = NULL;
    bool valid = true;
    for (const struct node *key = own; valid && key < end; key += 2)
        valid = key->value.type != MSGPACK_OBJECT_STR ||
                tsearch(&key->value, &keys, value_compare_texts) || error_no_memory(loader->error);
    for (const struct node *key = own; valid && key < end; key += 2) {
        if (!key->is_merge_key)
            valid = append(loader, &merged, key) && append(loader, &merged, key + 1);
        else if (key[1].value.type != MSGPACK_OBJECT_ARRAY)
            valid = inherit(loader, key + 1, &keys, &merged);
        for (size_t i = 0; valid && key->is_merge_key && i < value_count(&key[1].value); i++)
            valid = inherit(loader, &child_of(loader, key + 1, i)->node, &keys, &merged);
    }
    tdestroy(keys, keep_key);
    msgpack_sbuffer_destroy(entries);
    *entries = merged;
    return valid;
}

static bool load_node(struct loader *loader, struct node *node, size_t depth, bool is_key);

static bool load_collection(struct loader *loader, struct node *node, size_t depth)
{
    bool is_map = loader->event.type == YAML_MAPPING_START_EVENT, merges = false, loaded;
    yaml_event_type_t end = is_map ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
    node->value.type = is_map ? MSGPACK_OBJECT_MAP : MSGPACK_OBJECT_ARRAY;
    msgpack_sbuffer children = {0};
    size_t count = 0;
    while ((loaded = advance(loader)) && loader->event.type != end) {
        struct node child;
        loaded = load_node(loader, &child, depth + 1, is_map && count++ % 2 == 0) &&
                 append(loader, &children, &child);
        if (!loaded)
            break;
        merges |= child.is_merge_key;
    }
    loaded = loaded && (!merges || merge(loader, &children));
    loaded = loaded && store_children(loader, node, (struct node *)children.data,
                                      children.size / sizeof(struct node));
    msgpack_sbuffer_destroy(&children);
    return loaded;
}

static const char *anchor_name(const yaml_event_t *event)
{
    if (event->type == YAML_ALIAS_EVENT)
        return NULL;
    return (const char *)(event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                          : event->type == YAML_MAPPING_START_EVENT
                              ? event->data.mapping_start.anchor
                              : event->data.sequence_start.anchor);
}

static bool load_node(struct loader *loader, struct node *node, size_t depth, bool is_key)
{
    *node = (struct node){.mark = loader->event.start_mark};
    const char *name = anchor_name(&loader->event);
    struct anchor anchor = {.values = loader->values++, .bytes = loader->bytes};
    if (name && !(anchor.name = keep_text(loader->yaml, name, strlen(name))))
        return error_no_memory(loader->error);
    yaml_event_type_t type = loader->event.type;
    if (depth <= DEPTH_LIMIT &&
        !(type == YAML_SCALAR_EVENT  ? load_scalar(loader, node, is_key)
          : type == YAML_ALIAS_EVENT ? load_alias(loader, node)
                                     : load_collection(loader, node, depth)))
        return false;
    if (depth + node->height > DEPTH_LIMIT)
        return refuse(loader, node->mark, "nested more than %d deep", DEPTH_LIMIT);
    if (loader->values > VALUE_LIMIT || loader->bytes > BYTE_LIMIT)
        return refuse(loader, node->mark, "more than %d values or %d bytes, counting aliases",
                      VALUE_LIMIT, BYTE_LIMIT);
    if (!anchor.name)
        return true;
    if (loader->anchors.size / sizeof anchor == ANCHOR_LIMIT)
        return refuse(loader, node->mark, "more than %d anchors", ANCHOR_LIMIT);
    anchor = (struct anchor){anchor.name, *node, loader->values - anchor.values,
                             loader->bytes - anchor.bytes};
    return msgpack_sbuffer_write(&loader->anchors, (const char *)&anchor, sizeof anchor) == 0 ||
           error_no_memory(loader->error);
}

static bool load_stream(struct loader *loader)
{
    struct node *root = &loader->yaml->root;
    while (advance(loader)) {
        if (loader->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (loader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        struct node node;
        if (!advance(loader) || !load_node(loader, &node, 0, false))
            return false;
        if (root->value.type == MSGPACK_OBJECT_NIL)
            *root = node;
        else if (node.value.type != MSGPACK_OBJECT_NIL)
            return refuse(loader, node.mark, "a second document; remove the --- before it");
    }
    return false;
}

// Reads `file`, or else `text`.
static struct yaml *load(FILE *file, const char *text, const char *name, struct error *error)
{
    struct yaml *yaml = calloc(1, sizeof *yaml);
    struct loader loader = {.yaml = yaml, .error = error};
    bool loaded = (yaml && (yaml->zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE)) &&
                   (yaml->name = keep_text(yaml, name, strlen(name))) &&
                   yaml_parser_initialize(&loader.parser)) ||
                  error_no_memory(error);
    if (loaded) {
        if (file)
            yaml_parser_set_input_file(&loader.parser, file);
        else
            yaml_parser_set_input_string(&loader.parser, (const unsigned char *)text, strlen(text));
        loaded = load_stream(&loader);
        yaml_event_delete(&loader.event);
        yaml_parser_delete(&loader.parser);
    }
    msgpack_sbuffer_destroy(&loader.anchors);
    if (loaded)
        return yaml;
    yaml_free(yaml);
    return NULL;
}

struct yaml *yaml_from_file(const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    struct yaml *yaml = file ? load(file, NULL, path, error) : NULL;
    if (!file || ferror(file))
        error_record(error, ERROR_IO, NULL, "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return yaml;
}

struct yaml *yaml_from_text(const char *text, const char *name, struct error *error)
{
    return load(NULL, text, name, error);
}

void yaml_free(struct yaml *yaml)
{
    if (!yaml)
        return;
    msgpack_zone_free(yaml->zone);
    msgpack_sbuffer_destroy(&yaml->places);
    free(yaml);
}

const msgpack_object *yaml_root(const struct yaml *yaml)
{
    return &yaml->root.value;
}

msgpack_zone *yaml_zone(struct yaml *yaml)
{
    return yaml->zone;
}

bool yaml_locate(const struct yaml *yaml, struct error *error)
{
    const msgpack_object *where = error->where;
    error->where = NULL;
    if (where == &yaml->root.value)
        return locate(yaml, yaml->root.mark, error);
    const struct located_value *places = (const struct located_value *)yaml->places.data;
    for (size_t i = 0; i < yaml->places.size / sizeof *places; i++)
        if (places[i].value == where)
            return locate(yaml, places[i].node.mark, error);
    return error_within(error, "%s", yaml->name);
}
