// What a command declares. Its help, man page and completion all come from this.
#pragma once

#include <stddef.h>

#include "proto/base/options.h"

struct arguments;
struct connection;

enum { COMMAND_OPTION_LISTS = 6 };

struct command {
    const char *name;
    const char *operands; // as in "NAME [FILE...]", which also tells how many there may be
    const char *summary;  // a phrase
    const char *details;  // sentences
    const char *example;  // one shell command a line
    const struct command_option *options[COMMAND_OPTION_LISTS];
    bool private_daemon; // starts its own narxd unless --connect names one
    bool (*run)(struct connection *connection, const struct arguments *arguments,
                struct error *error);
};

// In the table of commands, an entry with a heading starts a group, and one with
// nothing ends the table.
struct command_entry {
    const struct command *command;
    const char *heading;
};

// Returns NULL, with a suggestion in `error`, if there is none.
const struct command *command_find(const struct command_entry *table, const char *name,
                                   struct error *error);

// Every command takes these.
extern const struct command_option global_options[];
// Several take these.
extern const struct command_option json_option[], out_option[];
