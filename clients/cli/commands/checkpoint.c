#include "clients/cli/output/print.h"
#include "clients/cli/session/connection.h"

static void print_list(const msgpack_object *checkpoints)
{
    if (value_count(checkpoints) == 0)
        puts("There are no checkpoints.");
    else
        puts(
            phrase_styled(STYLE_DIM, "Taken                       Sample        Bytes  Name").text);
    for (size_t i = 0; i < value_count(checkpoints); i++) {
        const msgpack_object *each = value_at(checkpoints, i);
        printf("%s%15s%13s  %s\n", phrase_time(number_in(each, "time")).text,
               phrase_count(number_in(each, "seq")).text,
               phrase_count(number_in(each, "bytes")).text,
               phrase_text(value_get(each, "name")).text);
    }
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    const char *session = arguments->operands[0], *name = arguments->operands[1];
    bool remove = argument_text(arguments, "remove");
    if (remove && !name)
        return usage_error(error, "--remove needs the checkpoint's name");
    struct writer *request = connection_begin(connection, session);
    if (name) {
        writer_text(request, "name", name);
        writer_flag(request, "remove", remove);
    }
    const msgpack_object *reply =
        connection_call(connection, name ? "checkpoint" : "checkpoints", error);
    if (!reply || argument_text(arguments, "json"))
        return reply && print_json(reply, error);
    if (!name)
        print_list(value_get(reply, "checkpoints"));
    else if (remove)
        printf("Removed checkpoint %s of %s.\n", name, session);
    else
        printf("Kept %s at sample %s as checkpoint %s.\n", session,
               phrase_count(number_in(reply, "seq")).text, name);
    return true;
}

static const struct command_option options[] = {{"remove", NULL, "remove the checkpoint"}, {0}};

const struct command checkpoint_command = {
    .name = "checkpoint",
    .operands = "NAME [CHECKPOINT]",
    .summary = "keep the model under a name, or list what is kept",
    .details = "Keeps the session as it is now under a name, for a later rollback, replacing any "
               "checkpoint of that name. With no CHECKPOINT it lists them.",
    .example = "narxctl checkpoint engine healthy",
    .options = {options, json_option},
    .run = run,
};
