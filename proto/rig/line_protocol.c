#include "proto/rig/line_protocol.h"

#include <string.h>

static bool is_timestamp(struct span text)
{
    text = span_trim(text);
    line_skip(&text, '-');
    while (text.length && is_digit(*text.text))
        text = span_between(text.text + 1, span_end(text));
    return !text.length;
}

// A quote opens a string only at the start of a field's value.
enum string_state line_string_state(struct span line, bool starts_open)
{
    bool is_open = starts_open;
    if (!memchr(line.text, '"', line.length) || (!is_open && *line.text == '#'))
        return is_open ? STRING_OPEN : STRING_NONE;
    if (!is_open) {
        do
            line_take_name(&line, ' ');
        while (line_skip(&line, ','));
        line = span_trim(line);
    }
    do {
        if (!is_open) {
            line_take_name(&line, '=');
            is_open = line_skip(&line, '=') && line_skip(&line, '"');
        }
        if (!is_open)
            line_take_name(&line, ' ');
        else if (!line_take_quoted(&line, &(struct span){0}))
            return STRING_OPEN;
        is_open = false;
    } while (line_skip(&line, ','));
    bool ends_well = !line.length || (*line.text == ' ' && is_timestamp(line));
    return ends_well || !starts_open ? STRING_NONE : STRING_STRAY;
}
