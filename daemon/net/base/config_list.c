#include "daemon/net/base/config_list.h"

#include <stdlib.h>

struct entry {
    struct entry *next;
    const struct config_list_kind *kind;
    struct writer bytes;
    msgpack_unpacked map;
    void *member;
};

bool config_list_check(const struct config_list_kind *kind, const msgpack_object *list,
                       struct error *error)
{
    if (list && list->type != MSGPACK_OBJECT_ARRAY)
        return error_at(error, list, "%s must be a list: start each entry with \"- \"", kind->key);
    for (size_t i = 0; i < value_count(list); i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (msgpack_object_equal(*value_at(list, earlier), *value_at(list, i)))
                return error_at(error, value_at(list, i), "%s has this entry twice", kind->key);
    return true;
}

static void close_entry(struct entry *entry)
{
    if (entry->member)
        entry->kind->close(entry->member);
    msgpack_unpacked_destroy(&entry->map);
    writer_free(&entry->bytes);
    free(entry);
}

static bool is_listed(const struct entry *entry, const msgpack_object *list)
{
    for (size_t i = 0; i < value_count(list); i++)
        if (msgpack_object_equal(entry->map.data, *value_at(list, i)))
            return true;
    return false;
}

static bool ensure(const struct config_list_kind *kind, struct service *service,
                   const msgpack_object *map, struct entry **link, struct error *error)
{
    for (; *link; link = &(*link)->next)
        if (msgpack_object_equal((*link)->map.data, *map))
            return true;
    struct entry *entry = calloc(1, sizeof *entry);
    if (!entry)
        return error_no_memory(error);
    entry->kind = kind;
    writer_value(&entry->bytes, NULL, map);
    error_record(error, ERROR_MEMORY, NULL, "out of memory");
    if (writer_decode(&entry->bytes, &entry->map))
        entry->member = kind->open(service, &entry->map.data, error);
    if (entry->member) {
        *link = entry;
        return true;
    }
    close_entry(entry);
    error->where = map;
    return error_within(error, "%s", kind->key);
}

bool config_list_update(const struct config_list_kind *kind, struct service *service,
                        const msgpack_object *list, void **running, struct error *error)
{
    struct entry *first = *running;
    for (struct entry **link = &first, *entry; (entry = *link);) {
        if (is_listed(entry, list)) {
            link = &entry->next;
        } else {
            *link = entry->next;
            close_entry(entry);
        }
    }
    bool opened = true;
    for (size_t i = 0; i < value_count(list); i++) {
        struct error failure;
        if (ensure(kind, service, value_at(list, i), &first, &failure))
            continue;
        if (opened)
            *error = failure;
        else
            log_error("%s", failure.text);
        opened = false;
    }
    *running = first;
    return opened;
}

void config_list_close(void *running)
{
    for (struct entry *entry = running, *next; entry; entry = next) {
        next = entry->next;
        close_entry(entry);
    }
}
