#include "daemon/service/feeds/event.h"

#include <stdlib.h>
#include <string.h>

struct event *event_new(const struct session_event *source)
{
    const char *output = source->output ? source->output : "";
    struct event *event =
        malloc(sizeof *event + strlen(source->text) + strlen(source->kind) + strlen(output) + 3);
    if (!event)
        return NULL;
    *event = (struct event){.seq = source->seq};
    event->kind = stpcpy(event->text, source->text) + 1;
    event->output = stpcpy(event->kind, source->kind) + 1;
    stpcpy(event->output, output);
    return event;
}

struct event *event_read(const msgpack_object *map)
{
    struct stored {
        size_t seq;
        double time;
        char kind[64], output[CHANNEL_NAME_SIZE], text[4096];
    } stored = {0};
    static const struct field fields[] = {
        {"seq", FIELD_INTEGER, FIELD_AT(struct stored, seq), .max = 0x1p53},
        {"time", FIELD_NUMBER, FIELD_AT(struct stored, time), .max = 0x1p53},
        {"kind", FIELD_TEXT, FIELD_AT(struct stored, kind)},
        {"output", FIELD_TEXT, FIELD_AT(struct stored, output)},
        {"text", FIELD_TEXT, FIELD_AT(struct stored, text)},
        {0},
    };
    if (!schema_read(fields, map, &stored, "", &(struct error){0}))
        return NULL;
    struct event *event =
        event_new(&(struct session_event){stored.seq, stored.kind, stored.output, stored.text});
    if (event)
        event->time = stored.time;
    return event;
}

void event_write(const struct event *event, struct writer *writer)
{
    writer_map(writer, NULL);
    writer_integer(writer, "seq", (int64_t)event->seq);
    writer_number(writer, "time", event->time);
    writer_text(writer, "kind", event->kind);
    if (*event->output)
        writer_text(writer, "output", event->output);
    else
        writer_nil(writer, "output");
    writer_text(writer, "text", event->text);
    writer_end(writer);
}

void event_list_add(struct event_list *list, struct event *event, size_t most)
{
    event->next = NULL;
    *(list->first ? &list->last->next : &list->first) = event;
    list->last = event;
    if (++list->count > most)
        free(event_list_take(list));
}

struct event *event_list_take(struct event_list *list)
{
    struct event *event = list->first;
    if (event) {
        list->first = event->next;
        list->count--;
    }
    return event;
}

void event_list_clear(struct event_list *list)
{
    while (list->first)
        free(event_list_take(list));
}

void event_list_write(const struct event_list *list, const char *key, struct writer *writer)
{
    writer_list(writer, key);
    for (const struct event *event = list->first; event; event = event->next)
        event_write(event, writer);
    writer_end(writer);
}
