#include <math.h>

#include "proto/value/value.h"
#include "proto/value/writer.h"
#include "tests/unit/suite.h"

START_TEST(nested_containers_read_back)
{
    const double numbers[] = {1.5, NAN, -3};
    struct writer writer = {0};
    writer_map(&writer, NULL);
    writer_numbers(&writer, "listed", numbers, 3);
    writer_bin(&writer, "packed", numbers, sizeof numbers);
    writer_map(&writer, "inner");
    writer_text(&writer, "name", "rack");
    writer_end(&writer);
    writer_end(&writer);

    msgpack_unpacked tree = {0};
    const msgpack_object *map = writer_decode(&writer, &tree);
    ck_assert(value_is_text(value_get(value_get(map, "inner"), "name"), "rack"));
    ck_assert(value_is_type(value_at(value_get(map, "listed"), 1), MSGPACK_OBJECT_NIL));
    for (int packed = 0; packed < 2; packed++) {
        double read[3];
        const msgpack_object *value = value_get(map, packed ? "packed" : "listed");
        ck_assert(!value_doubles(value, read, 2));
        ck_assert(value_doubles(value, read, 3));
        ck_assert(read[0] == 1.5 && isnan(read[1]) && read[2] == -3);
    }
    msgpack_unpacked_destroy(&tree);
    writer_free(&writer);
}
END_TEST

TEST_SUITE(writer, nested_containers_read_back)
