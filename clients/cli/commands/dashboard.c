#include <ctype.h>
#include <string.h>

#include "clients/cli/export/report.h"
#include "clients/cli/output/print.h"
#include "clients/cli/session/connection.h"

static void print_escaped(const char *text)
{
    for (; *text; text++)
        isalnum((unsigned char)*text) || strchr("-_", *text) ? putchar(*text)
                                                             : printf("%%%02X", *text & 0xff);
}

// A daemon that listens on every address is reached on loopback.
static struct phrase reachable(const char *address)
{
    bool any = strncmp(address, "0.0.0.0:", 8) == 0, any_six = strncmp(address, "[::]:", 5) == 0;
    return any || any_six
               ? phrase_format("%s%s", any ? "127.0.0.1" : "[::1]", strrchr(address, ':'))
               : phrase_format("%s", address);
}

static bool run(struct connection *connection, const struct arguments *arguments,
                struct error *error)
{
    const char *session = arguments->operands[0];
    struct range range;
    if (!range_read(arguments, true, &range, error))
        return false;
    if (argument_text(arguments, "report"))
        return (session || usage_error(error, "--report needs the NAME of a session")) &&
               report_save_stored(connection, session, range, error);
    if (range.is_given)
        return usage_error(error, "a range is for --report; the page's address keeps its own");
    if (session && !connection_ask(connection, "open", session, error))
        return false;
    const msgpack_object *tokens = connection_ask(connection, "tokens", NULL, error);
    if (!tokens)
        return error->code == ERROR_DENIED &&
               error_set(error, ERROR_DENIED,
                         "a link holds a token, which narxd gives out over its Unix socket only; "
                         "run this on the daemon's machine");
    const char *scheme = value_get(tokens, "https") ? "https" : "http";
    if (!value_get(tokens, scheme))
        return error_set(error, ERROR_NOT_FOUND,
                         "this narxd serves no HTTP; start it with --http 127.0.0.1:6280, or set "
                         "\"http\" in its configuration");
    // A browser sends what follows "#" to nobody, neither in a request nor as a referrer.
    printf("%s://%s/#token=", scheme, reachable(phrase_text(value_get(tokens, scheme)).text).text);
    const char *kind = argument_text(arguments, "read-only") ? "read" : "write";
    print_escaped(phrase_text(value_get(tokens, kind)).text);
    if (session) {
        fputs("&session=", stdout);
        print_escaped(session);
    }
    putchar('\n');
    return true;
}

static const struct command_option options[] = {
    {"read-only", NULL, "sign in with the read-only token, as for a screen on the wall"},
    {0},
};

const struct command dashboard_command = {
    .name = "dashboard",
    .operands = "[NAME]",
    .summary = "print a link that opens the dashboard in a browser",
    .details = "Prints a link that signs in to the daemon's dashboard, and opens one session if "
               "NAME is given. The link holds a token, so treat it as a password. With "
               "--report it writes a report of that session instead, from its stored results.",
    .example = "narxctl dashboard engine --read-only",
    .options = {options, report_options, range_options},
    .run = run,
};
