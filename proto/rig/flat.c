// Every entry starts with its separator, so that keys can be prepared without knowing their place.
#include "proto/rig/flat.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/number.h"
#include "proto/rpc/result.h"
#include "proto/value/json.h"

enum { MAP16 = 0xde };

void flat_copy(struct flat_message *message, const char *bytes, size_t size)
{
    if (size && msgpack_sbuffer_write(&message->bytes.buffer, bytes, size))
        message->bytes.failed = true;
}

static void add(struct flat_message *message, const char *text)
{
    flat_copy(message, text, strlen(text));
}

static void add_escaped(struct flat_message *message, struct span text, const char *special)
{
    for (const char *at = text.text; at < span_end(text); at++) {
        bool control = (unsigned char)*at < ' ', escaped = !control && strchr(special, *at);
        flat_copy(message, "\\", escaped);
        // Readers of line protocol disagree about a backslash in a name.
        flat_copy(message, control || (*at == '\\' && !escaped) ? "_" : at, 1);
    }
}

void flat_text(struct flat_message *message, struct span text)
{
    message->entries++;
    if (message->format == ENCODER_MSGPACK) {
        writer_string(&message->bytes, NULL, text.text, text.length);
    } else if (message->format == ENCODER_INFLUX) {
        add(message, "\"");
        add_escaped(message, text, "\"\\");
        add(message, "\"");
    } else {
        const msgpack_object value = {MSGPACK_OBJECT_STR, .via.str = {text.length, text.text}};
        char *json = json_from_value(&value, JSON_ONE_LINE);
        add(message, json ? json : "null");
        free(json);
    }
}

static void add_key(struct flat_message *message, const char *name)
{
    struct span text = span_of(name);
    size_t entries = message->entries;
    flat_copy(message, ",", message->format != ENCODER_MSGPACK);
    if (message->format == ENCODER_INFLUX)
        add_escaped(message, text, ", =\"");
    else
        flat_text(message, text);
    flat_copy(message, message->format == ENCODER_JSON ? ":" : "=",
              message->format != ENCODER_MSGPACK);
    message->entries = entries;
}

void flat_key(struct flat_message *message, struct span name, const char *suffix)
{
    char key[2 * CHANNEL_NAME_SIZE];
    int length = snprintf(key, sizeof key - 1, "%.*s%s", (int)name.length, name.text, suffix);
    if (strcmp(key, "session") == 0 ||
        strcmp(key, message->format == ENCODER_INFLUX ? "time" : "timestamp") == 0)
        memcpy(key + length, "_", 2);
    add_key(message, key);
}

void flat_head(struct flat_message *message, const char *measurement, const char *session)
{
    struct span name = span_of(session);
    if (message->format == ENCODER_INFLUX) {
        add(message, measurement);
        add(message, ",session=");
        add_escaped(message, name, ", =");
        add(message, "\n"); // flat_end turns this and the first comma into a blank
    } else {
        if (message->format == ENCODER_JSON) {
            add(message, "{\"session\":");
        } else {
            flat_copy(message, (const char[]){(char)MAP16, 0, 0}, 3);
            add_key(message, "session");
        }
        flat_text(message, name);
    }
    message->entries = 0;
}

void flat_number(struct flat_message *message, double number)
{
    char text[NUMBER_TEXT_SIZE];
    message->entries++;
    if (message->format == ENCODER_MSGPACK)
        writer_number(&message->bytes, NULL, number);
    else
        flat_copy(message, text, (size_t)(number_format(text, number) - text));
}

static void end_line_protocol(struct flat_message *message, int64_t time_us)
{
    msgpack_sbuffer *buffer = &message->bytes.buffer;
    char *mark = memchr(buffer->data, '\n', buffer->size), text[NUMBER_TEXT_SIZE];
    memmove(mark, mark + 1, (size_t)(buffer->data + --buffer->size - mark));
    *mark = ' ';
    char *end = text + sizeof text, *at = end - 4;
    memset(at, '0', 3);
    end[-1] = '\n';
    for (; time_us > 0; time_us /= 10)
        *--at = (char)('0' + time_us % 10);
    *--at = ' ';
    flat_copy(message, at, (size_t)(end - at));
}

void flat_end(struct flat_message *message, int64_t time_us)
{
    if (message->bytes.failed)
        return;
    if (message->format == ENCODER_INFLUX) {
        end_line_protocol(message, time_us);
    } else if (message->format == ENCODER_JSON) {
        add(message, ",\"timestamp\":");
        flat_number(message, (double)time_us / 1e6);
        add(message, "}\n");
    } else {
        writer_number(&message->bytes, "timestamp", (double)time_us / 1e6);
        uint16_t entries = htobe16((uint16_t)(message->entries + 2));
        memcpy(message->bytes.buffer.data + 1, &entries, sizeof entries);
    }
    message->entries = 0;
}
