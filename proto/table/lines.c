#include "proto/table/lines.h"

#include <string.h>
#include <sys/param.h>

#include "proto/table/types.h"

static bool keep(struct lines *lines, struct span text, struct error *error)
{
    size_t size = MIN(text.length, TABLE_LINE_LIMIT - lines->partial.size);
    lines->too_long |= size < text.length;
    return size == 0 || msgpack_sbuffer_write(&lines->partial, text.text, size) == 0 ||
           error_no_memory(error);
}

static bool end_line(struct lines *lines, struct span text, struct error *error)
{
    if (lines->partial.size || text.length > TABLE_LINE_LIMIT) {
        if (!keep(lines, text, error))
            return false;
        text = (struct span){lines->partial.data, lines->partial.size};
    }
    // Files joined end to end have a mark at each join.
    if (text.length >= 3 && memcmp(text.text, "\xef\xbb\xbf", 3) == 0)
        text = span_between(text.text + 3, span_end(text));
    struct line line = {text, ++lines->count, lines->too_long};
    lines->partial.size = 0;
    lines->too_long = false;
    return lines->take(lines->context, &line, error);
}

static const char *find(const char *at, const char *end, char letter)
{
    const char *found = memchr(at, letter, (size_t)(end - at));
    return found ? found : end;
}

bool lines_push(struct lines *lines, const char *bytes, size_t size, struct error *error)
{
    if (size == 0)
        return true;
    const char *at = bytes, *end = bytes + size;
    const char *next_feed = find(at, end, '\n'), *next_return = find(at, end, '\r');
    while (at < end) {
        if (next_feed < at)
            next_feed = find(at, end, '\n');
        if (next_return < at)
            next_return = find(at, end, '\r');
        const char *stop = MIN(next_feed, next_return);
        bool second_half = lines->after_return && *at == '\n';
        lines->after_return = stop < end && *stop == '\r';
        if (stop == end)
            return keep(lines, span_between(at, end), error);
        if (!second_half && !end_line(lines, span_between(at, stop), error))
            return false;
        at = stop + 1;
    }
    return true;
}

bool lines_finish(struct lines *lines, struct error *error)
{
    return lines->partial.size == 0 || end_line(lines, (struct span){"", 0}, error);
}

void lines_free(struct lines *lines)
{
    msgpack_sbuffer_destroy(&lines->partial);
}
