#include "clients/cli/model_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "clients/cli/c_model.h"
#include "clients/cli/save.h"
#include "proto/json.h"

enum model_format model_file_format(const char *path)
{
    const char *ending = strrchr(path, '.');
    if (ending && strcasecmp(ending, ".json") == 0)
        return MODEL_JSON;
    return ending && strcasecmp(ending, ".c") == 0 ? MODEL_C : MODEL_UNNAMED;
}

static const char *choose_prefix(const char *path, char prefix[C_PREFIX_SIZE])
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    size_t length = 0;
    for (; name[length] && name[length] != '.' && length + 1 < C_PREFIX_SIZE; length++)
        prefix[length] = isalnum((unsigned char)name[length]) ? name[length] : '_';
    prefix[length] = '\0';
    return isalpha((unsigned char)*prefix) ? prefix : "model";
}

bool model_file_save(const msgpack_object *document, const char *path, enum model_format format,
                     struct error *error)
{
    char prefix[C_PREFIX_SIZE];
    char *json = format == MODEL_C ? NULL : json_from_value(document, JSON_INDENTED);
    struct save save;
    if (format != MODEL_C && !json)
        return error_no_memory(error);
    bool begun = save_begin(&save, path, 0666, error);
    if (begun && json)
        fprintf(save.file, "%s\n", json);
    else if (begun)
        c_model_write(document, choose_prefix(path, prefix), save.file);
    free(json);
    return begun && save_end(&save, true, error);
}
