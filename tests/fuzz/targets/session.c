// Settings, model documents and commands, as YAML: {settings, before, after}, the last two scripts.
// A copy loaded from a snapshot taken between them must go on exactly as the original does.
#include "proto/value/yaml.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/script.h"

static struct session *copy_of(const struct session *session)
{
    struct writer snapshot = {0};
    struct error error = {0};
    msgpack_unpacked tree;
    msgpack_unpacked_init(&tree);
    session_save(session, NULL, &snapshot);
    struct session *copy = session_load(writer_decode(&snapshot, &tree), &SCRIPT_LIMITS, &error);
    if (!copy)
        fprintf(stderr, "%s\n", error.text);
    REQUIRE(copy);
    msgpack_unpacked_destroy(&tree);
    writer_free(&snapshot);
    return copy;
}

static void run(const msgpack_object *input)
{
    struct error error = {0};
    struct session *session = session_open(value_get(input, "settings"), &SCRIPT_LIMITS, &error);
    if (!session) {
        require_explained(&error);
        return;
    }
    struct writer log = {0}, copy_log = {0};
    script_run(session, value_get(input, "before"), &log);
    writer_clear(&log);
    struct session *copy = copy_of(session);
    script_run(session, value_get(input, "after"), &log);
    script_run(copy, value_get(input, "after"), &copy_log);
    require_same_bytes(&log, &copy_log);
    writer_free(&log);
    writer_free(&copy_log);
    session_free(session);
    session_free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct yaml *yaml = yaml_from_text(text, "input", &(struct error){0});
    if (yaml)
        run(yaml_root(yaml));
    yaml_free(yaml);
    free(text);
    return 0;
}
