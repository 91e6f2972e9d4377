#include "tests/fuzz/fuzz.h"

#include "proto/value/json.h"

static void show(const msgpack_unpacked *value)
{
    char *text = json_from_value(&value->data, JSON_ONE_LINE);
    fprintf(stderr, "differs: %s\n", text);
    free(text);
}

void require_same_bytes(const struct writer *a, const struct writer *b)
{
    REQUIRE(!a->failed && !b->failed);
    if (a->buffer.size == b->buffer.size &&
        (a->buffer.size == 0 || memcmp(a->buffer.data, b->buffer.data, a->buffer.size) == 0))
        return;
    msgpack_unpacked first = {0}, second = {0};
    size_t first_end = 0, second_end = 0;
    while (msgpack_unpack_next(&first, a->buffer.data, a->buffer.size, &first_end) > 0 &&
           msgpack_unpack_next(&second, b->buffer.data, b->buffer.size, &second_end) > 0 &&
           msgpack_object_equal(first.data, second.data))
        continue;
    show(&first);
    show(&second);
    abort();
}
