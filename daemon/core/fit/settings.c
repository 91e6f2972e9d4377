#include "daemon/core/fit/settings.h"

const char *const fit_method_names[] = {"lm",        "scg",    "rprop", "backprop",
                                        "annealing", "online", NULL};
const char *const fit_goal_names[] = {"auto", "simulation", "one-step", NULL};

static bool read_auto_or(const struct field *field, const msgpack_object *value, double *member,
                         const char *path, struct error *error)
{
    size_t count = 0;
    if (value_is_text(value, "auto")) {
        *member = FIT_AUTO;
        return true;
    }
    if (field->type == FIELD_NUMBER)
        return schema_read_value(field, value, member, path, error);
    if (!schema_read_value(field, value, &count, path, error))
        return false;
    *member = (double)count;
    return true;
}

static bool read_count(const msgpack_object *value, void *member, const char *path,
                       struct error *error)
{
    static const struct field count = {.type = FIELD_INTEGER, .min = 1, .max = 1e6};
    return read_auto_or(&count, value, member, path, error);
}

static bool read_amount(const msgpack_object *value, void *member, const char *path,
                        struct error *error)
{
    static const struct field amount = {.type = FIELD_NUMBER, .max = 1e6};
    return read_auto_or(&amount, value, member, path, error);
}

static void write_auto_or_number(const void *member, const char *key, struct writer *writer)
{
    double number = *(const double *)member;
    if (number == FIT_AUTO)
        writer_text(writer, key, "auto");
    else if (number == (double)(int64_t)number)
        writer_integer(writer, key, (int64_t)number);
    else
        writer_number(writer, key, number);
}

#define AT(member) FIELD_AT(struct fit_settings, member), .live = true
#define AUTO_OR(reader) .read = (reader), .write = write_auto_or_number, .initial_text = "auto"

const struct field fit_fields[] = {
    {"method", FIELD_CHOICE, AT(method), .choices = fit_method_names,
     .help = "The optimiser; online makes repeated passes with the session's learner"},
    {"objective", FIELD_CHOICE, AT(objective), .choices = fit_goal_names,
     .help = "The error to minimise; auto is simulation for a file and one-step for a refit"},
    {"effort", FIELD_NUMBER, AT(effort), .min = 0.001, .max = 1000, .initial = 1,
     .help = "Scales the work that a fit may do"},
    {"holdout", FIELD_NUMBER, AT(holdout), .max = 0.5, .initial = 0.25,
     .help = "The share of rows held out to choose a model and to stop early"},
    {"restarts", FIELD_CUSTOM, AT(restarts), AUTO_OR(read_count),
     .help = "Random starts for the chosen structure"},
    {"iterations", FIELD_CUSTOM, AT(iterations), AUTO_OR(read_count),
     .help = "The most iterations, or passes, on the final objective of each start"},
    {"regularization", FIELD_CUSTOM, AT(regularization), AUTO_OR(read_amount),
     .help = "The cost of a squared weight, counted in rows of average squared error"},
    {"spread", FIELD_CUSTOM, AT(spread), AUTO_OR(read_amount),
     .help = "Multiplies the starting weights of hidden nodes; more gives sharper nodes"},
    {"seed", FIELD_INTEGER, AT(seed), .max = 4294967295.0, .initial = 1,
     .help = "Selects the random starts"},
    {"every", FIELD_INTEGER, AT(every), .max = 1e15, .unit = "samples",
     .help = "Refits a live session this often; 0 only on request"},
    {0},
};

struct fit_settings fit_settings_default(void)
{
    struct fit_settings settings = {.restarts = FIT_AUTO,
                                    .iterations = FIT_AUTO,
                                    .regularization = FIT_AUTO,
                                    .spread = FIT_AUTO};
    schema_defaults(fit_fields, &settings);
    return settings;
}
