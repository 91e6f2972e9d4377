// A piece of text that is not terminated.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

struct span {
    const char *text;
    size_t length;
};

static inline bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t';
}

static inline bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline bool span_equals(struct span one, struct span other)
{
    return one.length == other.length &&
           (one.length == 0 || memcmp(one.text, other.text, one.length) == 0);
}

static inline const char *span_end(struct span span)
{
    return span.text + span.length;
}

static inline struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

static inline struct span span_trim(struct span span)
{
    const char *start = span.text, *end = span_end(span);
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    return span_between(start, end);
}

static inline bool span_has_digit(struct span span)
{
    for (size_t i = 0; i < span.length; i++)
        if (is_digit(span.text[i]))
            return true;
    return false;
}

// Whether it is one of `words`, which end in NULL, in either letter case.
static inline bool span_is_among(struct span span, const char *const *words)
{
    for (; span.length && *words; words++)
        if ((**words | ' ') == (*span.text | ' ') && strlen(*words) == span.length &&
            strncasecmp(*words, span.text, span.length) == 0)
            return true;
    return false;
}
