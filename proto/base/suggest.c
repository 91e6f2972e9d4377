#include "proto/base/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_TYPO = 64 };

// Levenshtein distance, ignoring letter case.
static size_t edit_distance(const char *typed, size_t length, const char *name)
{
    size_t row[LONGEST_TYPO + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            bool differs = tolower((unsigned char)typed[i - 1]) != tolower((unsigned char)*name);
            size_t best = MIN(diagonal + differs, MIN(row[i], row[i - 1]) + 1);
            diagonal = row[i];
            row[i] = best;
        }
    }
    return row[length];
}

void suggest_offer(struct suggestion *suggestion, const char *name)
{
    size_t used = strlen(suggestion->text);
    snprintf(suggestion->text + used, sizeof suggestion->text - used, "%s%s",
             used ? ", " : "choose from ", name);
    if (suggestion->length > LONGEST_TYPO)
        return;
    size_t distance = edit_distance(suggestion->typed, suggestion->length, name);
    bool near = distance <= (strlen(name) + 2) / 3 && distance < suggestion->length;
    if (near && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

const char *suggest_advice(struct suggestion *suggestion)
{
    if (suggestion->nearest)
        snprintf(suggestion->text, sizeof suggestion->text, "did you mean \"%s\"?",
                 suggestion->nearest);
    return *suggestion->text ? suggestion->text : "there are none to choose from";
}
