#include "clients/cli/session/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clients/cli/base/model_document.h"
#include "clients/cli/output/print.h"
#include "proto/table/names.h"
#include "proto/table/split.h"
#include "proto/value/yaml.h"

enum { KEY_DEPTH = 8, ZONE_CHUNK = 4096 };

const struct command_option settings_options[] = {
    {"inputs", "A,B", "the plant's inputs, by name or by position from 1; none for a time series"},
    {"outputs", "C,D", "the plant's outputs"},
    {"time", "T", "the rig's time, to have gaps, repeats and restarts noticed"},
    {"lags", "NA,NB,NK", "use outputs at lags 1..NA and inputs at NK..NK+NB-1 (default: auto)"},
    {"spec", "FILE", "read settings from a YAML file", OPTION_READS},
    {"from", "FILE", "start from a JSON model, with its inputs, outputs and lags", OPTION_READS},
    {"set", "KEY=YAML", "one setting, such as model.hidden=[12]; may be repeated"},
    {0},
};

// The settings point into these.
struct settings_document {
    struct settings_document *next;
    struct yaml *yaml;
};

void settings_free(struct settings *settings)
{
    for (struct settings_document *document = settings->documents; document;
         document = document->next)
        yaml_free(document->yaml);
    msgpack_zone_free(settings->zone);
}

// Nothing has been started or written yet, so running out of memory here may just end the program.
static void *allocate(struct settings *settings, size_t size)
{
    settings->zone = settings->zone ? settings->zone : msgpack_zone_new(ZONE_CHUNK);
    void *memory = settings->zone ? msgpack_zone_malloc(settings->zone, size) : NULL;
    if (!memory) {
        fputs("narxctl: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memset(memory, 0, size);
}

// The copy is terminated.
static msgpack_object make_text(struct settings *settings, const char *text, size_t length)
{
    char *copy = memcpy(allocate(settings, length + 1), text, length);
    return (msgpack_object){MSGPACK_OBJECT_STR, .via.str = {(uint32_t)length, copy}};
}

static msgpack_object make_list(struct settings *settings, const char *const *texts, size_t count)
{
    msgpack_object *items = allocate(settings, (count + 1) * sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = make_text(settings, texts[i], strlen(texts[i]));
    return (msgpack_object){MSGPACK_OBJECT_ARRAY, .via.array = {(uint32_t)count, items}};
}

// The value under `key`, added as nil if need be. `map` becomes a map of our own, since a
// document's may be shared through an alias.
static msgpack_object *entry(struct settings *settings, msgpack_object *map, msgpack_object key)
{
    uint32_t count = map->type == MSGPACK_OBJECT_MAP ? map->via.map.size : 0, at = 0;
    msgpack_object_kv *entries = allocate(settings, (count + 1) * sizeof *entries);
    if (count)
        memcpy(entries, map->via.map.ptr, count * sizeof *entries);
    while (at < count && !msgpack_object_equal(entries[at].key, key))
        at++;
    entries[at].key = key;
    *map = (msgpack_object){MSGPACK_OBJECT_MAP, .via.map = {count + (at == count), entries}};
    return &entries[at].val;
}

static msgpack_object *named(struct settings *settings, msgpack_object *map, const char *key)
{
    return entry(settings, map, make_text(settings, key, strlen(key)));
}

static void merge(struct settings *settings, msgpack_object *target, const msgpack_object *value)
{
    if (target->type != MSGPACK_OBJECT_MAP || value->type != MSGPACK_OBJECT_MAP) {
        *target = *value;
        return;
    }
    for (uint32_t i = 0; i < value->via.map.size; i++)
        merge(settings, entry(settings, target, value->via.map.ptr[i].key),
              &value->via.map.ptr[i].val);
}

static const msgpack_object *keep(struct settings *settings, struct yaml *yaml)
{
    if (!yaml)
        return NULL;
    struct settings_document *document = allocate(settings, sizeof *document);
    *document = (struct settings_document){settings->documents, yaml};
    settings->documents = document;
    return yaml_root(yaml);
}

bool settings_assign(struct settings *settings, const char *assignment, struct error *error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment)
        return usage_error(error, "\"%s\" is not KEY=YAML, as in learner.forgetting=0.99",
                           assignment);
    const char *key = make_text(settings, assignment, (size_t)(equals - assignment)).via.str.ptr;
    const msgpack_object *value = keep(settings, yaml_from_text(equals + 1, key, error));
    if (!value) {
        error->code = ERROR_MALFORMED;
        return false;
    }
    msgpack_object *target = &settings->map;
    for (size_t depth = 1; *key; depth++) {
        size_t length = depth < KEY_DEPTH ? strcspn(key, ".") : strlen(key);
        struct span part = span_trim((struct span){key, length});
        target = entry(settings, target, make_text(settings, part.text, part.length));
        key += length + (key[length] == '.');
    }
    merge(settings, target, value);
    return true;
}

bool settings_assign_all(struct settings *settings, const char *const *assignments,
                         struct error *error)
{
    for (; *assignments; assignments++)
        if (!settings_assign(settings, *assignments, error))
            return false;
    return true;
}

static bool take_file(struct settings *settings, const char *path, struct error *error)
{
    const msgpack_object *root = keep(settings, yaml_from_file(path, error));
    if (!root)
        return false;
    if (root->type != MSGPACK_OBJECT_MAP)
        return error_set(error, ERROR_INVALID,
                         "%s must hold a map of settings, such as outputs: [speed]", path);
    settings->file = settings->documents->yaml;
    settings->map = *root;
    return true;
}

static void take_names(struct settings *settings, const struct arguments *arguments,
                       const char *key)
{
    if (!argument_text(arguments, key))
        return;
    struct span *cells = allocate(settings, (TABLE_COLUMN_LIMIT + 1) * sizeof *cells);
    const char *names[CHANNEL_LIMIT + 1];
    size_t count = 0, cursor = 0;
    for (const char *text; (text = argument_next(arguments, key, &cursor));) {
        size_t found = split_cells((struct span){text, strlen(text)}, ',', cells);
        for (size_t i = 0; i < found && count <= CHANNEL_LIMIT; i++)
            if (cells[i].length)
                names[count++] = make_text(settings, cells[i].text, cells[i].length).via.str.ptr;
    }
    *named(settings, &settings->map, key) = make_list(settings, names, count);
}

static bool take_lags(struct settings *settings, const char *text, struct error *error)
{
    static const char *const keys[] = {"na", "nb", "nk"};
    if (strcasecmp(text, "auto") == 0)
        return settings_assign(settings, "lags=auto", error);
    const char *at = text + strspn(text, "[ ");
    for (size_t i = 0; i < 3; i++) {
        char *end = NULL;
        unsigned long lag = strtoul(at, &end, 10);
        if (!is_digit(*at) || (i == 2 && end[strspn(end, "] ")]))
            return usage_error(error, "--lags must be NA,NB,NK, as in 2,3,1, or auto; not \"%s\"",
                               text);
        *named(settings, named(settings, &settings->map, "lags"), keys[i]) =
            (msgpack_object){MSGPACK_OBJECT_POSITIVE_INTEGER, .via.u64 = lag};
        at = end + (*end == ',');
        at += strspn(at, " ");
    }
    return true;
}

// Takes a name, a position or a list of them.
static bool list_names(struct settings *settings, const char *key, struct error *error)
{
    const msgpack_object *value = value_get(&settings->map, key);
    bool list = value_is_type(value, MSGPACK_OBJECT_ARRAY);
    size_t count = list ? value_count(value) : value && value->type != MSGPACK_OBJECT_NIL;
    if (count > CHANNEL_LIMIT ||
        settings->count + count > sizeof settings->names / sizeof *settings->names)
        return error_set(error, ERROR_LIMIT, "%s has more than %d columns", key, CHANNEL_LIMIT);
    for (size_t i = 0; i < count; i++) {
        const msgpack_object *item = list ? value_at(value, i) : value;
        char text[VALUE_DESCRIPTION_SIZE];
        value_describe(item, text);
        if (item->type != MSGPACK_OBJECT_STR && item->type != MSGPACK_OBJECT_POSITIVE_INTEGER)
            return error_set(error, ERROR_INVALID, "%s must hold names or positions, not %s", key,
                             text);
        msgpack_object name = item->type == MSGPACK_OBJECT_STR
                                  ? make_text(settings, item->via.str.ptr, item->via.str.size)
                                  : make_text(settings, text, strlen(text));
        settings->names[settings->count++] = name.via.str.ptr;
    }
    return true;
}

static void write_names(struct settings *settings)
{
    size_t first = settings->stamp != TABLE_UNSTAMPED, outputs = first + settings->inputs;
    if (settings->stamp)
        *named(settings, &settings->map, settings->stamp == TABLE_TIME ? "time" : "counter") =
            make_text(settings, *settings->names, strlen(*settings->names));
    *named(settings, &settings->map, "inputs") =
        make_list(settings, settings->names + first, settings->inputs);
    *named(settings, &settings->map, "outputs") =
        make_list(settings, settings->names + outputs, settings->count - outputs);
}

static bool find_names(struct settings *settings, struct error *error)
{
    if (!list_names(settings, "counter", error))
        return false;
    size_t counters = settings->count;
    if (!list_names(settings, "time", error))
        return false;
    if (settings->count > 1)
        return error_set(error, ERROR_INVALID, "give one column as counter or as time, not more");
    settings->stamp = counters ? TABLE_COUNTER : settings->count ? TABLE_TIME : TABLE_UNSTAMPED;
    size_t first = settings->count;
    if (!list_names(settings, "inputs", error))
        return false;
    settings->inputs = settings->count - first;
    if (!list_names(settings, "outputs", error))
        return false;
    if (settings->count == first + settings->inputs)
        return usage_error(error,
                           "no output is named; give --outputs, or outputs in the --spec file");
    write_names(settings);
    return true;
}

void settings_put(struct settings *settings, const char *key, const msgpack_object *value)
{
    *named(settings, &settings->map, key) = value ? *value : (msgpack_object){MSGPACK_OBJECT_NIL};
}

static bool take_model(struct settings *settings, const char *path, struct error *error)
{
    const msgpack_object *document = keep(settings, yaml_from_file(path, error));
    if (!document || !model_check(document, path, error))
        return false;
    settings_put(settings, "from", document);
    settings_put(settings, "inputs", value_get(document, "inputs"));
    settings_put(settings, "outputs", value_get(document, "outputs"));
    return true;
}

bool settings_from_arguments(const struct arguments *arguments, struct settings *settings,
                             struct error *error)
{
    const char *path = argument_text(arguments, "spec"), *lags = argument_text(arguments, "lags");
    if ((path && !take_file(settings, path, error)) || (lags && !take_lags(settings, lags, error)))
        return false;
    const char *model = argument_text(arguments, "from");
    if (model && !take_model(settings, model, error))
        return false;
    take_names(settings, arguments, "inputs");
    take_names(settings, arguments, "outputs");
    take_names(settings, arguments, "time");
    size_t cursor = 0;
    for (const char *assignment; (assignment = argument_next(arguments, "set", &cursor));)
        if (!settings_assign(settings, assignment, error))
            return false;
    return find_names(settings, error) || settings_locate(settings, error);
}

static const msgpack_object_kv *find_entry(const msgpack_object *map, const char *key,
                                           size_t length)
{
    const msgpack_object wanted = {MSGPACK_OBJECT_STR, .via.str = {(uint32_t)length, key}};
    for (size_t i = 0; i < entries_of(map).size; i++)
        if (msgpack_object_equal(map->via.map.ptr[i].key, wanted))
            return &map->via.map.ptr[i];
    return NULL;
}

// A refusal starts with a dotted name, or with `unknown key "KEY" in NAME`, and may quote a key of
// it.
static const msgpack_object *find_refused(const msgpack_object *map, const char *text)
{
    const char *quote = strchr(text, '"'), *path = text;
    if (strstr(text, "unknown key") == text)
        path = strstr(text, "\" in ") ? strstr(text, "\" in ") + strlen("\" in ") : "";
    for (size_t length; map && (length = strcspn(path, ".;: "));
         path += length + (path[length] == '.')) {
        const msgpack_object_kv *found = find_entry(map, path, length);
        map = found ? &found->val : NULL;
    }
    const msgpack_object_kv *quoted =
        map && quote ? find_entry(map, quote + 1, strcspn(quote + 1, "\"")) : NULL;
    return quoted ? &quoted->key : map;
}

bool settings_locate(const struct settings *settings, struct error *error)
{
    if (!settings->file || error->code != ERROR_INVALID)
        return false;
    const msgpack_object *used = find_refused(&settings->map, error->text);
    error->where = find_refused(yaml_root(settings->file), error->text);
    return used && error->where && msgpack_object_equal(*used, *error->where) &&
           yaml_locate(settings->file, error);
}

static const char *name_by_header(struct settings *settings, const struct table_column *column)
{
    bool usable = *column->name;
    for (size_t i = 0; i < settings->count; i++)
        usable &= strcasecmp(settings->names[i], column->name) != 0;
    char numbered[32];
    snprintf(numbered, sizeof numbered, "column%zu", column->position);
    const char *name = usable ? column->name : numbered;
    return make_text(settings, name, strlen(name)).via.str.ptr;
}

void settings_take_columns(struct settings *settings, const struct table_column *columns,
                           double period_s)
{
    if (period_s > 0)
        settings_put(settings, "period",
                     &(msgpack_object){MSGPACK_OBJECT_FLOAT64, .via.f64 = period_s});
    for (size_t i = 0; i < settings->count; i++) {
        if (columns[i].by_position && name_position(settings->names[i]))
            settings->names[i] = name_by_header(settings, &columns[i]);
        const msgpack_object *units = value_get(&settings->map, "units");
        bool open = !units || units->type == MSGPACK_OBJECT_MAP;
        if (*columns[i].unit && (i > 0 || !settings->stamp) && open &&
            !value_get(units, settings->names[i]))
            *named(settings, named(settings, &settings->map, "units"), settings->names[i]) =
                make_text(settings, columns[i].unit, strlen(columns[i].unit));
    }
    write_names(settings);
}
