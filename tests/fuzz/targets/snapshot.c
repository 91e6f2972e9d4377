// Damaged snapshots. A real one is mostly weights, which random bytes would seldom get past, so the
// input is a list of edits to one: its first byte picks the snapshot, and each edit picks a value.
#include <math.h>
#include <sys/param.h>

#include "proto/value/yaml.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/script.h"

enum { MOST_VALUES = 1 << 12, MOST_EDITS = 8 };

struct edit {
    uint16_t value;
    uint8_t kind, place;
    int16_t number;
};

static const char SCRIPTS[] =
    "settings:\n"
    "- {inputs: [u], outputs: [y]}\n"
    "- {inputs: [u], outputs: [y], counter: n, decimate: 2, ahead: 3, lags: {na: 1, nb: 1, nc: "
    "1}}\n"
    "- {inputs: [u], outputs: [y, z], time: t, lags: {na: 1, nb: 1}, model: {hidden: [2, 2]},\n"
    "   learner: {method: parallel-rpe}}\n"
    "- {inputs: [u], outputs: [y], preset: textbook, learner: {method: backprop}}\n"
    "- {outputs: [y], lags: {na: 2}, model: {family: polynomial}}\n"
    "- {outputs: [y], lags: {na: 2}, model: {family: rbf, hidden: [3]}}\n"
    "- {outputs: [y], lags: {na: 2}, model: {family: higher-order, hidden: [2]}}\n"
    "- {outputs: [y], lags: {na: 2}, model: {family: neuro-fuzzy, hidden: [2]}}\n"
    "before: [plant: 200, reference: {}, plant: 70, sample: [272, 1, 1]]\n"
    "after: [forecast: {steps: 3}, plant: 70, linearize: {}, flush: {}, gap: {}, reset: {}, plant: "
    "9]\n";

static struct yaml *scripts;
static struct writer *snapshots;
static size_t snapshot_count;

static void take_snapshots(void)
{
    struct error error = {0};
    scripts = yaml_from_text(SCRIPTS, "scripts", &error);
    const msgpack_object *settings = value_get(yaml_root(scripts), "settings");
    snapshot_count = value_count(settings);
    REQUIRE(snapshot_count > 0);
    snapshots = calloc(snapshot_count, sizeof *snapshots);
    for (size_t i = 0; i < snapshot_count; i++) {
        struct session *session = session_open(value_at(settings, i), &SCRIPT_LIMITS, &error);
        REQUIRE(session);
        script_run(session, value_get(yaml_root(scripts), "before"), &snapshots[i]);
        writer_clear(&snapshots[i]);
        session_save(session, NULL, &snapshots[i]);
        session_free(session);
    }
}

// Takes only the first few of a list, so that weights do not crowd out the rest.
static size_t list_values(msgpack_object *value, msgpack_object **values, size_t count)
{
    REQUIRE(count < MOST_VALUES);
    values[count++] = value;
    for (size_t i = 0; i < MIN(value_count(value), 3); i++)
        count = list_values(&value->via.array.ptr[i], values, count);
    for (size_t i = 0; value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size; i++)
        count = list_values(&value->via.map.ptr[i].val, values, count);
    return count;
}

static double number_of(const struct edit *edit)
{
    static const double extremes[] = {NAN, INFINITY, -INFINITY, 0, -1, 1e308, -1e308, 5e-324, 1e18};
    size_t choice = edit->kind / 8;
    return choice < sizeof extremes / sizeof *extremes ? extremes[choice] : edit->number;
}

static void apply(const struct edit *edit, msgpack_object *value, const msgpack_object *other)
{
    double number = number_of(edit);
    if (edit->kind % 8 == 0) {
        *value = (msgpack_object){.type = MSGPACK_OBJECT_NIL};
    } else if (edit->kind % 8 == 1 && other->type != MSGPACK_OBJECT_MAP &&
               other->type != MSGPACK_OBJECT_ARRAY) {
        *value = *other;
    } else if (value->type == MSGPACK_OBJECT_BIN && value->via.bin.size >= sizeof number) {
        size_t index = edit->place % (value->via.bin.size / sizeof number);
        memcpy((char *)value->via.bin.ptr + index * sizeof number, &number, sizeof number);
    } else if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER) {
        value->via.u64 = edit->kind % 2 ? value->via.u64 + (int8_t)edit->place
                                        : (uint64_t)edit->place << (edit->number & 63);
    } else if (value->type == MSGPACK_OBJECT_BOOLEAN) {
        value->via.boolean = !value->via.boolean;
    } else if (value_count(value) > 0) {
        value->via.array.size--;
    } else {
        *value = (msgpack_object){.type = MSGPACK_OBJECT_FLOAT64, .via.f64 = number};
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    msgpack_object *values[MOST_VALUES];
    if (!scripts)
        take_snapshots();
    if (size == 0)
        return 0;
    const msgpack_sbuffer *original = &snapshots[data[0] % snapshot_count].buffer;
    struct writer snapshot = {0}, log = {0};
    msgpack_unpacked tree;
    msgpack_unpacked_init(&tree);
    writer_encoded(&snapshot, NULL, original->data, original->size);
    REQUIRE(writer_decode(&snapshot, &tree));
    size_t count = list_values(&tree.data, values, 0);
    struct edit edit;
    for (size_t i = 0; i < MIN((size - 1) / sizeof edit, MOST_EDITS); i++) {
        memcpy(&edit, data + 1 + i * sizeof edit, sizeof edit);
        apply(&edit, values[edit.value % count], values[(uint16_t)edit.number % count]);
    }
    struct error error = {0};
    struct session *session = session_load(&tree.data, &SCRIPT_LIMITS, &error);
    if (session)
        script_run(session, value_get(yaml_root(scripts), "after"), &log);
    else
        require_explained(&error);
    session_free(session);
    msgpack_unpacked_destroy(&tree);
    writer_free(&snapshot);
    writer_free(&log);
    return 0;
}
