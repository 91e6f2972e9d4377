// Finding the method or the command that a request names, and describing them all.
#include <string.h>

#include "daemon/service/base/command_lookup.h"
#include "daemon/service/client.h"
#include "daemon/service/requests/command.h"
#include "daemon/service/requests/methods.h"
#include "proto/base/suggest.h"

static bool describe(struct request *request);

static const struct method own_methods[] = {
    {"describe", "List the requests and settings", NULL, ACCESS_READ, describe},
    {0},
};

// Pushes come first, since they are looked for most.
static const struct method *const tables[] = {
    push_methods,     session_methods, status_methods, feed_methods,   checkpoint_methods,
    export_methods,   page_methods,    backup_methods, access_methods, fit_methods,
    free_run_methods, own_methods,     NULL,
};

static void describe_one(const char *name, const char *help, bool writes, bool takes_session,
                         const struct field *parameters, struct writer *reply)
{
    writer_map(reply, NULL);
    writer_text(reply, "name", name);
    writer_text(reply, "help", help);
    writer_flag(reply, "writes", writes);
    writer_list(reply, "parameters");
    if (takes_session)
        schema_describe(session_fields, "", reply);
    if (parameters)
        schema_describe(parameters, "", reply);
    writer_end(reply);
    writer_end(reply);
}

static bool describe(struct request *request)
{
    struct writer *reply = request->reply;
    if (!request_read(request, NULL))
        return false;
    writer_list(reply, "requests");
    for (size_t i = 0; tables[i]; i++)
        for (const struct method *each = tables[i]; each->name; each++)
            describe_one(each->name, each->help, each->access >= ACCESS_WRITE, false,
                         each->parameters, reply);
    for (const struct session_command *command = session_commands; command->name; command++)
        describe_one(command->name, command->help, command->changes, true, command->parameters,
                     reply);
    writer_end(reply);
    writer_list(reply, "settings");
    schema_describe(session_settings, "", reply);
    writer_end(reply);
    writer_list(reply, "configuration");
    schema_describe(request->service->config->fields, "", reply);
    writer_end(reply);
    return true;
}

static bool refuse_method(const char *name, size_t length, struct error *error)
{
    struct suggestion suggestion = {.typed = name, .length = length};
    for (size_t i = 0; tables[i]; i++)
        for (const struct method *each = tables[i]; each->name; each++)
            suggest_offer(&suggestion, each->name);
    for (const struct session_command *command = session_commands; command->name; command++)
        suggest_offer(&suggestion, command->name);
    return error_set(error, ERROR_UNKNOWN_METHOD, "there is no request \"%.*s\"; %s",
                     length <= WIRE_NAME_SIZE ? (int)length : 0, name, suggest_advice(&suggestion));
}

bool client_method_writes(const char *name)
{
    for (size_t i = 0; tables[i]; i++)
        for (const struct method *each = tables[i]; each->name; each++)
            if (strcmp(each->name, name) == 0)
                return each->access == ACCESS_WRITE;
    const struct session_command *command = command_find(name, strlen(name));
    return command && command->changes;
}

static bool dispatch(struct request *request, const char *name, size_t length)
{
    for (size_t i = 0; tables[i]; i++)
        for (request->method = tables[i]; request->method->name; request->method++)
            if (strlen(request->method->name) == length &&
                memcmp(request->method->name, name, length) == 0)
                return request_require(request, request->method->access) &&
                       request->method->run(request);
    if (!request_require(request, ACCESS_READ))
        return false;
    const struct session_command *command = command_find(name, length);
    return command ? command_run(request, command) : refuse_method(name, length, request->error);
}

void client_request(struct client *client, uint64_t tag, const char *method, size_t length,
                    const msgpack_object *parameters)
{
    struct error error;
    struct request request = request_begin(client, tag, &error);
    request.parameters = parameters;
    request_end(&request, dispatch(&request, length ? method : "", length));
}
