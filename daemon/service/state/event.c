#include "daemon/service/state/event.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct event *event_new(const struct session_event *source)
{
    const char *output = source->output ? source->output : "";
    const char *fault = source->alarm.fault ? source->alarm.fault : "",
               *channel = *fault ? source->alarm.channel : "";
    struct event *event = malloc(sizeof *event + strlen(source->text) + strlen(source->kind) +
                                 strlen(output) + strlen(fault) + strlen(channel) + 5);
    if (!event)
        return NULL;
    *event = (struct event){.seq = source->seq, .alarm = source->alarm};
    event->kind = stpcpy(event->text, source->text) + 1;
    event->output = stpcpy(event->kind, source->kind) + 1;
    char *own_fault = stpcpy(event->output, output) + 1,
         *own_channel = stpcpy(own_fault, fault) + 1;
    stpcpy(own_channel, channel);
    event->alarm.fault = *fault ? own_fault : NULL;
    event->alarm.channel = own_channel;
    return event;
}

static struct event *event_at(const struct session_event *source, uint64_t index, double time)
{
    struct event *event = event_new(source);
    if (event) {
        event->index = index;
        event->time = time;
    }
    return event;
}

struct event *event_read(const msgpack_object *map)
{
    struct stored {
        size_t seq, index, since;
        double time, size;
        char kind[64], output[CHANNEL_NAME_SIZE], text[4096];
        char fault[64], channel[CHANNEL_NAME_SIZE];
    } stored = {.size = NAN};
    static const struct field fields[] = {
        {"seq", FIELD_INTEGER, FIELD_AT(struct stored, seq), .max = 0x1p53},
        {"index", FIELD_INTEGER, FIELD_AT(struct stored, index), .max = 0x1p53},
        {"time", FIELD_NUMBER, FIELD_AT(struct stored, time), .max = 0x1p53},
        {"kind", FIELD_TEXT, FIELD_AT(struct stored, kind)},
        {"output", FIELD_TEXT, FIELD_AT(struct stored, output)},
        {"text", FIELD_TEXT, FIELD_AT(struct stored, text)},
        {"fault", FIELD_TEXT, FIELD_AT(struct stored, fault)},
        {"channel", FIELD_TEXT, FIELD_AT(struct stored, channel)},
        {"since", FIELD_INTEGER, FIELD_AT(struct stored, since), .max = 0x1p53},
        {"size", FIELD_NUMBER, FIELD_AT(struct stored, size), .min = -DBL_MAX, .max = DBL_MAX},
        {0},
    };
    if (!schema_read(fields, map, &stored, "", &(struct error){0}))
        return NULL;
    return event_at(
        &(struct session_event){stored.seq,
                                stored.kind,
                                stored.output,
                                stored.text,
                                {stored.fault, stored.channel, stored.since, stored.size}},
        stored.index, stored.time);
}

struct event *event_decode(const msgpack_sbuffer *bytes)
{
    msgpack_unpacked tree = {0};
    const msgpack_object *map = writer_decode(&(struct writer){*bytes}, &tree);
    struct event *event = map ? event_read(map) : NULL;
    msgpack_unpacked_destroy(&tree);
    return event;
}

struct event *event_copy(const struct event *event)
{
    return event_at(
        &(struct session_event){event->seq, event->kind, event->output, event->text, event->alarm},
        event->index, event->time);
}

void event_write(const struct event *event, struct writer *writer)
{
    writer_map(writer, NULL);
    writer_integer(writer, "seq", (int64_t)event->seq);
    writer_integer(writer, "index", (int64_t)event->index);
    writer_number(writer, "time", event->time);
    writer_text(writer, "kind", event->kind);
    if (*event->output)
        writer_text(writer, "output", event->output);
    else
        writer_nil(writer, "output");
    writer_text(writer, "text", event->text);
    if (event->alarm.fault)
        session_alarm_write(&event->alarm, writer);
    writer_end(writer);
}

void event_number(const struct event_list *list, struct event *event)
{
    event->index = 0;
    for (const struct event *earlier = list->first; earlier; earlier = earlier->next)
        if (earlier->seq == event->seq)
            event->index = earlier->index + 1;
}

bool event_list_has(const struct event_list *list, const struct event *event)
{
    for (const struct event *each = list->first; each; each = each->next)
        if (each->seq == event->seq && each->time == event->time &&
            strcmp(each->text, event->text) == 0)
            return true;
    return false;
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
        list->last = --list->count ? list->last : NULL;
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
