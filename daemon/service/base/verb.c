#include "daemon/service/base/verb.h"

#include <string.h>

const struct session_verb *verb_find(const char *name, size_t length)
{
    for (const struct session_verb *verb = session_verbs; verb->name; verb++)
        if (strlen(verb->name) == length && memcmp(verb->name, name, length) == 0)
            return verb;
    return NULL;
}

const struct session_verb *verb_named(const char *name)
{
    return verb_find(name, strlen(name));
}
