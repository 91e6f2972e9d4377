#include "daemon/net/http/scope.h"

#include "daemon/net/http/parameters.h"
#include "proto/base/now.h"

enum { ERRORS_INTERVAL_MS = 500, SWEEP_INTERVAL_MS = 250 };

static const struct field scope_fields[] = {
    {"span", FIELD_INTEGER, FIELD_AT(struct scope, span), .min = 1, .max = 1e9},
    {"points", FIELD_INTEGER, FIELD_AT(struct scope, points), .min = 2, .max = 4096,
     .initial = 1000},
    {0},
};

bool scope_read(struct scope *scope, struct exchange *exchange)
{
    schema_defaults(scope_fields, scope);
    for (const struct field *field = scope_fields; field->name; field++) {
        msgpack_object value = parameters_take(exchange, field->name);
        if (value.type != MSGPACK_OBJECT_NIL &&
            !schema_read_value(field, &value, (char *)scope + field->offset, field->name,
                               &exchange->error))
            return false;
    }
    return true;
}

void scope_free(struct scope *scope)
{
    envelope_free(&scope->latest);
    envelope_free(&scope->errors);
    scope->owes_frame = scope->owes_errors = false;
}

size_t scope_bytes(const struct scope *scope)
{
    return envelope_bytes(&scope->latest) + envelope_bytes(&scope->errors);
}

bool scope_take(struct scope *scope, const struct notice *notice, struct writer *events)
{
    const struct row_layout *layout = notice->layout;
    if (scope->span && notice->kind == NOTICE_LAYOUT) {
        size_t width = layout_result_width(layout);
        scope_free(scope);
        events->failed |=
            !envelope_of_latest(&scope->latest, layout, width, scope->span, scope->points) ||
            !envelope_of_errors(&scope->errors, layout, width);
    }
    if (!scope->errors.points || notice->kind != NOTICE_PREDICTIONS)
        return false;
    envelope_add(&scope->latest, notice->rows, notice->count);
    envelope_add(&scope->errors, notice->rows, notice->count);
    scope->taken_s = now_unix_s();
    return scope->owes_frame = scope->owes_errors = true;
}

static void begin_event(struct writer *events, const char *name)
{
    writer_list(events, NULL);
    writer_text(events, NULL, name);
    writer_map(events, NULL);
}

static void end_event(struct writer *events)
{
    writer_end(events);
    writer_end(events);
}

void scope_write_frame(struct scope *scope, uint64_t now_ms, struct writer *events)
{
    // A picture that scrolls is sent often, and one that is replaced stays long enough to be seen.
    bool scrolls = scope->latest.begun - scope->latest.written < scope->latest.capacity / 2;
    if (scope->owes_frame && (scrolls || now_ms - scope->frame_ms >= SWEEP_INTERVAL_MS)) {
        begin_event(events, "envelope");
        envelope_write_ranges(&scope->latest, events);
        writer_number(events, "time", scope->taken_s);
        end_event(events);
        scope->owes_frame = false;
        scope->frame_ms = now_ms;
    }
    if (scope->owes_errors && now_ms - scope->errors_ms >= ERRORS_INTERVAL_MS) {
        begin_event(events, "errors");
        envelope_write_errors(&scope->errors, events);
        end_event(events);
        scope->owes_errors = false;
        scope->errors_ms = now_ms;
    }
}
