// The state-space model and what it takes to use it: one list of variables, written in three ways.
#include "daemon/core/export/state_space.h"
#include "proto/container/mat.h"

// A script spells out a matrix of up to this many numbers, and of a larger one only those not zero.
enum { SPELT_OUT = 400 };

typedef bool variables_writer(const struct mat_variable *variables, size_t count, const char *key,
                              struct writer *reply, struct error *error);

// Two columns, for the low and high ends.
static double *ranges(const struct fitted_record *record, size_t first, size_t count, double *ends)
{
    for (size_t i = 0; i < count; i++) {
        bool known = record->low[first + i] <= record->high[first + i];
        ends[i] = known ? record->low[first + i] : NAN;
        ends[count + i] = known ? record->high[first + i] : NAN;
    }
    return ends;
}

static bool write_variables(const struct exported *exported, variables_writer *write,
                            const char *key, struct writer *reply, struct error *error)
{
    const struct fitted_record *record = exported->model->record;
    struct arena arena = {0};
    struct state_space system = {0};
    bool done = state_space_realize(&system, exported, &arena, error);
    size_t states = system.states, inputs = system.inputs, outputs = system.outputs;
    const char *const *names = exported->channels->names, *units[CHANNEL_LIMIT];
    double ends[2 * CHANNEL_LIMIT];
    for (size_t c = 0; c < inputs + outputs; c++)
        units[c] = record->units[c];
    const struct mat_variable variables[] = {
        {"A", MAT_KIND_MATRIX, states, states, system.a},
        {"B", MAT_KIND_MATRIX, states, inputs, system.b},
        {"C", MAT_KIND_MATRIX, outputs, states, system.c},
        {"D", MAT_KIND_MATRIX, outputs, inputs, system.d},
        {"Ts", MAT_KIND_SCALAR, 1, 1, &(double){record->period > 0 ? record->period : 1}},
        {"time_unit", MAT_KIND_TEXT, 1, 1,
         .texts = &(const char *){record->period > 0 ? "s" : "samples"}},
        {"decimation", MAT_KIND_SCALAR, 1, 1, &(double){(double)record->decimate}},
        {"inputs", MAT_KIND_TEXTS, inputs, 1, .texts = names},
        {"outputs", MAT_KIND_TEXTS, outputs, 1, .texts = names + inputs},
        {"states", MAT_KIND_TEXTS, states, 1, .texts = system.names},
        {"input_units", MAT_KIND_TEXTS, inputs, 1, .texts = units},
        {"output_units", MAT_KIND_TEXTS, outputs, 1, .texts = units + inputs},
        {"input_range", MAT_KIND_MATRIX, inputs, 2, ranges(record, 0, inputs, ends)},
        {"output_range", MAT_KIND_MATRIX, outputs, 2,
         ranges(record, inputs, outputs, ends + 2 * inputs)},
        {"u0", MAT_KIND_VECTOR, inputs, 1, exported->point},
        {"y0", MAT_KIND_VECTOR, outputs, 1, exported->point + inputs},
        {"out_of_range", MAT_KIND_SCALAR, 1, 1, &(double){exported->out_of_range}},
    };
    done = done && write(variables, sizeof variables / sizeof *variables, key, reply, error);
    arena_free(&arena);
    return done;
}

// Most entries are 0, which as an integer takes one byte.
static void write_rows(const struct mat_variable *matrix, struct writer *reply)
{
    writer_list(reply, matrix->name);
    for (size_t row = 0; row < matrix->rows; row++) {
        writer_list(reply, NULL);
        for (size_t at = row; at < matrix->rows * matrix->columns; at += matrix->rows)
            if (matrix->numbers[at] == 0)
                writer_integer(reply, NULL, 0);
            else
                writer_number(reply, NULL, matrix->numbers[at]);
        writer_end(reply);
    }
    writer_end(reply);
}

static bool write_map(const struct mat_variable *variables, size_t count, const char *key,
                      struct writer *reply, struct error *error)
{
    (void)error;
    writer_map(reply, key);
    for (const struct mat_variable *variable = variables; variable < variables + count; variable++)
        if (variable->kind == MAT_KIND_SCALAR)
            writer_number(reply, variable->name, *variable->numbers);
        else if (variable->kind == MAT_KIND_VECTOR)
            writer_numbers(reply, variable->name, variable->numbers, variable->rows);
        else if (variable->kind == MAT_KIND_MATRIX)
            write_rows(variable, reply);
        else if (variable->kind == MAT_KIND_TEXT)
            writer_text(reply, variable->name, *variable->texts);
        else
            writer_texts(reply, variable->name, variable->texts, variable->rows);
    writer_end(reply);
    return true;
}

// A control character would end the line, and so becomes a blank.
static void put_quoted(struct text *script, const char *text)
{
    text_put(script, "'");
    for (; *text; text++)
        text_print(script, *text == '\'' ? "%c'" : "%c", (unsigned char)*text < ' ' ? ' ' : *text);
    text_put(script, "'");
}

static void put_entry(struct text *script, const struct mat_variable *variable, size_t at)
{
    if (variable->kind >= MAT_KIND_TEXT)
        put_quoted(script, variable->texts[at]);
    else if (isfinite(variable->numbers[at]))
        text_number(script, variable->numbers[at]);
    else
        text_put(script, "NaN");
}

static void put_variable(struct text *script, const struct mat_variable *variable)
{
    size_t rows = variable->rows, columns = variable->columns;
    bool cells = variable->kind == MAT_KIND_TEXTS;
    text_print(script, "%s = ", variable->name);
    if (variable->kind == MAT_KIND_SCALAR || variable->kind == MAT_KIND_TEXT) {
        put_entry(script, variable, 0);
    } else if (rows * columns == 0 || (rows * columns > SPELT_OUT && !cells)) {
        text_print(script, "%s(%zu, %zu)", cells ? "cell" : "zeros", rows, columns);
        for (size_t at = 0; at < rows * columns; at++)
            if (variable->numbers[at] != 0) {
                text_print(script, ";\n%s(%zu, %zu) = ", variable->name, at % rows + 1,
                           at / rows + 1);
                put_entry(script, variable, at);
            }
    } else {
        text_put(script, cells ? "{" : "[");
        for (size_t at = 0; at < rows * columns; at++) {
            text_put(script, at % columns ? ", " : "\n    ");
            put_entry(script, variable, at % columns * rows + at / columns);
        }
        text_put(script, cells ? "\n}" : "\n]");
    }
    text_put(script, ";\n");
}

static bool write_script(const struct mat_variable *variables, size_t count, const char *key,
                         struct writer *reply, struct error *error)
{
    (void)key;
    struct text script = {0};
    text_put(&script, "% A linearised model of a plant, exported by narxd: ss(A, B, C, D, Ts).\n"
                      "% Its inputs and outputs are deviations from u0 and y0.\n");
    for (size_t i = 0; i < count; i++)
        put_variable(&script, &variables[i]);
    return export_text(&script, reply, error);
}

bool export_state_space(const struct exported *exported, struct writer *reply, struct error *error)
{
    return write_variables(exported, write_map, "state_space", reply, error);
}

bool export_mat(const struct exported *exported, struct writer *reply, struct error *error)
{
    return write_variables(exported, container_write_mat, "data", reply, error);
}

bool export_m(const struct exported *exported, struct writer *reply, struct error *error)
{
    return write_variables(exported, write_script, "data", reply, error);
}
