// An HTTP request's JSON body: lifting the samples out must not change what it says.
#include "daemon/net/http/samples.h"
#include "proto/json.h"
#include "tests/fuzz/fuzz.h"

static void require_equal(const msgpack_object *a, const msgpack_object *b)
{
    if (value_is_number(a)) {
        REQUIRE(value_number(a) == value_number(b));
    } else if (a->type == MSGPACK_OBJECT_ARRAY) {
        REQUIRE(b->type == a->type && value_count(a) == value_count(b));
        for (size_t i = 0; i < value_count(a); i++)
            require_equal(value_at(a, i), value_at(b, i));
    } else if (a->type == MSGPACK_OBJECT_MAP) {
        REQUIRE(b->type == a->type && a->via.map.size == b->via.map.size);
        for (size_t i = 0; i < a->via.map.size; i++) {
            require_equal(&a->via.map.ptr[i].key, &b->via.map.ptr[i].key);
            require_equal(&a->via.map.ptr[i].val, &b->via.map.ptr[i].val);
        }
    } else {
        REQUIRE(msgpack_object_equal(*a, *b));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    // Small chunks, so that an overrun leaves its allocation.
    msgpack_zone *zone = msgpack_zone_new(16);
    struct error error = {0};
    const msgpack_object *lifted = samples_read_json((const char *)data, size, zone, &error);
    if (!lifted)
        require_explained(&error);
    const msgpack_object *plain = json_to_value((const char *)data, size, zone, &error);
    if (plain) {
        REQUIRE(lifted);
        require_equal(plain, lifted);
    }
    msgpack_zone_free(zone);
    return 0;
}
