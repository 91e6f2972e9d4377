#include "proto/table/split.h"

#include <string.h>

#include "proto/table/types.h"

// The quote that closes the one at `at`, or NULL. Two in a row stand for one in the text.
static const char *closing_quote(const char *at, const char *end)
{
    for (at++; (at = memchr(at, '"', (size_t)(end - at))); at += 2)
        if (at + 1 == end || at[1] != '"')
            return at;
    return NULL;
}

static const char *cell_end(const char *at, const char *end, char separator)
{
    if (separator != SPLIT_BLANKS && separator != SPLIT_WIDE_BLANKS) {
        const char *found = at < end ? memchr(at, separator, (size_t)(end - at)) : NULL;
        return found ? found : end;
    }
    for (; at < end; at++)
        if (is_blank(*at) &&
            (separator == SPLIT_BLANKS || *at == '\t' || (at + 1 < end && is_blank(at[1]))))
            break;
    return at;
}

size_t split_cells(struct span line, char separator, struct span *cells)
{
    if (separator == SPLIT_BLANKS || separator == SPLIT_WIDE_BLANKS)
        line = span_trim(line);
    const char *at = line.text, *end = span_end(line);
    for (size_t count = 0;; at++) {
        while (at < end && is_blank(*at) && (*at != '\t' || separator != '\t'))
            at++;
        const char *quote = at < end && *at == '"' ? closing_quote(at, end) : NULL;
        const char *stop = cell_end(quote ? quote : at, end, separator);
        struct span cell = span_trim(span_between(at, stop));
        if (quote && quote + 1 == span_end(cell))
            cell = span_trim(span_between(at + 1, quote));
        cells[count++] = cell;
        if (stop == end || count > TABLE_COLUMN_LIMIT)
            return count;
        at = stop;
    }
}

size_t split_filled(const struct span *cells, size_t count)
{
    while (count > 0 && cells[count - 1].length == 0)
        count--;
    return count;
}

static bool is_separator(char letter)
{
    return letter == ',' || letter == ';' || letter == '\t' || letter == '|';
}

bool split_is_open(struct span line)
{
    const char *end = span_end(line);
    for (const char *at = line.text; (at = memchr(at, '"', (size_t)(end - at))); at++)
        if ((at == line.text || is_separator(at[-1])) && !(at = closing_quote(at, end)))
            return true;
    return false;
}

size_t split_comment_mark(struct span line)
{
    if (line.length == 0 || (*line.text != '#' && *line.text != '%' && *line.text != '/'))
        return 0;
    size_t size = 1;
    while (size < line.length && line.text[size] == *line.text)
        size++;
    return size;
}

// A comma between digits is a decimal mark, since no label starts with a digit.
static bool ends_value(const char *at, const char *end)
{
    if (*at == ',' && is_digit(at[-1]) && at + 1 < end && is_digit(at[1]))
        return false;
    return is_blank(*at) || is_separator(*at);
}

bool split_pair(struct span *rest, struct span *label, struct span *value)
{
    const char *start = rest->text, *end = span_end(*rest);
    for (const char *at = start; at < end; at++) {
        if (is_separator(*at))
            start = at + 1;
        if (*at != ':' && *at != '=')
            continue;
        *label = span_trim(span_between(start, at));
        start = at + 1;
        if (label->length == 0 || is_digit(*label->text))
            continue;
        while (start < end && *start == ' ')
            start++;
        for (at = start; at < end && !ends_value(at, end);)
            at++;
        *value = span_between(start, at);
        // In "u: y:2" the first value is missing, and what follows is the next pair.
        if (start[-1] == ' ' && memchr(start, ':', value->length) && !is_digit(*start))
            value->length = 0;
        *rest = span_between(span_end(*value), end);
        return true;
    }
    return false;
}
