#include "clients/cli/c_text.h"

#include <string.h>

const char c_text_opening[] =
    "/* A model of a plant, exported by narxd. It is C99 and needs only the math library.\n"
    " *\n"
    " *     struct @_state state;\n"
    " *     @_reset(&state);\n"
    " *     for each sample:\n"
    " *         @_predict(&state, inputs, predicted);\n"
    " *         @_observe(&state, measured);    leave this out for a free run\n"
    " *\n"
    " * Values are in the plant's units, and NAN is an unknown. Predictions are NAN until enough\n"
    " * samples, at most @_span, have been observed. For the declarations alone, define\n"
    " * NARX_DECLARATIONS_ONLY and include this file.\n"
    " */\n";

const char c_text_interface[] =
    "\n"
    "/* Inputs, outputs and residuals, newest first. */\n"
    "struct @_state {\n"
    "    double past[@_span + 1][@_inputs + 2 * @_outputs];\n"
    "};\n"
    "\n"
    "/* The inputs, then the outputs. */\n"
    "extern const char *const @_names[@_inputs + @_outputs];\n"
    "\n"
    "void @_reset(struct @_state *state);\n"
    "void @_predict(struct @_state *state, const double *inputs, double *predicted);\n"
    "void @_observe(struct @_state *state, const double *measured);\n"
    "\n"
    "#ifndef NARX_DECLARATIONS_ONLY\n"
    "#include <math.h>\n"
    "#include <string.h>\n"
    "\n";

#define FEATURES                                                                                   \
    "/* Returns the first weight of the outputs. */\n"                                             \
    "static const double *@_features(const double *x, double *f)\n{\n"                             \
    "    const double *w = @_weights;\n"
#define END_FEATURES "    return w;\n}\n"
#define ACTIVATE "@_tanh ? tanh(sum) : 1 / (1 + exp(-sum));\n"

static const char linear[] = FEATURES "    (void)x;\n    (void)f;\n" END_FEATURES;

static const char mlp[] =
    FEATURES "    double below[@_widest];\n"
             "    int count = @_regressors;\n"
             "    for (int layer = 0; layer < @_layers; count = @_hidden[layer++]) {\n"
             "        memcpy(below, layer ? f : x, (size_t)count * sizeof *below);\n"
             "        for (int node = 0; node < @_hidden[layer]; node++, w++) {\n"
             "            double sum = w[count];\n"
             "            for (int i = 0; i < count; i++)\n"
             "                sum += *w++ * below[i];\n"
             "            f[node] = " ACTIVATE "        }\n"
             "    }\n" END_FEATURES;

static const char higher_order[] = FEATURES "    for (int node = 0; node < @_hidden[0]; node++) {\n"
                                            "        double sum = 0;\n"
                                            "        for (int i = 0; i < @_regressors; i++)\n"
                                            "            sum += *w++ * x[i];\n"
                                            "        for (int i = 0; i < @_regressors; i++)\n"
                                            "            for (int k = i; k < @_regressors; k++)\n"
                                            "                sum += *w++ * x[i] * x[k];\n"
                                            "        sum += *w++;\n"
                                            "        f[node] = " ACTIVATE "    }\n" END_FEATURES;

static const char rbf[] = FEATURES "    for (int node = 0; node < @_hidden[0]; node++, w++) {\n"
                                   "        double distance = 0;\n"
                                   "        for (int i = 0; i < @_regressors; i++, w++)\n"
                                   "            distance += (x[i] - *w) * (x[i] - *w);\n"
                                   "        f[node] = exp(-*w * *w * distance);\n"
                                   "    }\n" END_FEATURES;

static const char fuzzy[] = FEATURES
    "    double firing[@_widest], least = HUGE_VAL, total = 0;\n"
    "    for (int rule = 0; rule < @_hidden[0]; rule++, w += 2 * @_regressors) {\n"
    "        firing[rule] = 0;\n"
    "        for (int i = 0; i < @_regressors; i++)\n"
    "            firing[rule] += pow(w[@_regressors + i] * (x[i] - w[i]), 2);\n"
    "        least = fmin(least, firing[rule]);\n"
    "    }\n"
    "    for (int rule = 0; rule < @_hidden[0]; rule++)\n"
    "        total += firing[rule] = exp(least - firing[rule]);\n"
    "    for (int rule = 0; rule < @_hidden[0]; rule++)\n"
    "        for (int i = 0; i <= @_regressors; i++)\n"
    "            *f++ = firing[rule] / total * (i < @_regressors ? x[i] : 1);\n" END_FEATURES;

static const char listed_terms[] =
    FEATURES "    const int *factor = @_terms;\n"
             "    for (int term = 0; term < @_feature_count; term++, factor++)\n"
             "        for (f[term] = 1; *factor >= 0; factor++)\n"
             "            f[term] *= x[*factor];\n" END_FEATURES;

static const char all_terms[] =
    FEATURES "    /* Each term in turn begets those of the next degree that start with it. */\n"
             "    int last_factor[@_feature_count] = {0};\n"
             "    f[0] = 1;\n"
             "    for (int parent = 0, term = 1; term < @_feature_count; parent++)\n"
             "        for (int i = last_factor[parent]; i < @_regressors; i++, term++) {\n"
             "            f[term] = f[parent] * x[i];\n"
             "            last_factor[term] = i;\n"
             "        }\n" END_FEATURES;

const char *c_text_features(const char *family, bool listed)
{
    static const char *const bodies[][2] = {{"linear", linear},
                                            {"mlp", mlp},
                                            {"higher-order", higher_order},
                                            {"rbf", rbf},
                                            {"neuro-fuzzy", fuzzy}};
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        if (strcmp(family, bodies[i][0]) == 0)
            return bodies[i][1];
    return listed ? listed_terms : all_terms;
}

const char c_text_closing[] =
    "\n"
    "void @_reset(struct @_state *state)\n"
    "{\n"
    "    for (int lag = 0; lag <= @_span; lag++)\n"
    "        for (int i = 0; i < @_inputs + 2 * @_outputs; i++)\n"
    "            state->past[lag][i] = i < @_inputs + @_outputs ? NAN : 0;\n"
    "}\n"
    "\n"
    "void @_predict(struct @_state *state, const double *inputs, double *predicted)\n"
    "{\n"
    "    double r[@_regressors], x[@_regressors + @_outputs], f[@_widest] = {0};\n"
    "    double *now = state->past[0];\n"
    "    memmove(state->past + 1, state->past, sizeof state->past - sizeof *state->past);\n"
    "    for (int i = 0; i < @_inputs; i++)\n"
    "        now[i] = inputs[i];\n"
    "    for (int i = 0; i < @_regressors; i++)\n"
    "        r[i] = state->past[@_taps[i][1]][@_taps[i][0]];\n"
    "    @_scale(r, x);\n"
    "    const double *w = @_features(x, f);\n"
    "    for (int o = 0; o < @_outputs; o++) {\n"
    "        double sum = 0;\n"
    "        for (int i = 0; i < @_feature_count; i++)\n"
    "            sum += *w++ * f[i];\n"
    "        for (int i = 0; @_bypass && i < @_regressors; i++)\n"
    "            sum += *w++ * x[i];\n"
    "        sum += @_bypass || @_constant ? *w++ : 0;\n"
    "        now[@_inputs + o] = predicted[o] = x[@_regressors + o] + @_gain[o] * sum;\n"
    "        now[@_inputs + @_outputs + o] = 0;\n"
    "    }\n"
    "}\n"
    "\n"
    "void @_observe(struct @_state *state, const double *measured)\n"
    "{\n"
    "    double *y = state->past[0] + @_inputs;\n"
    "    for (int o = 0; o < @_outputs; o++) {\n"
    "        y[@_outputs + o] = isnan(measured[o] - y[o]) ? 0 : measured[o] - y[o];\n"
    "        y[o] = measured[o];\n"
    "    }\n"
    "}\n"
    "#endif\n";

const char c_text_scaled[] = "\n"
                             "/* x gets the scaled regressors, then each output's linear base. */\n"
                             "static void @_scale(const double *r, double *x)\n"
                             "{\n"
                             "    enum { width = @_regressors + @_outputs };\n"
                             "    for (int j = 0; j < width; j++) {\n"
                             "        x[j] = @_matrix[@_regressors * width + j];\n"
                             "        for (int i = 0; i < @_regressors; i++)\n"
                             "            x[j] += (r[i] - @_center[i]) * @_matrix[i * width + j];\n"
                             "    }\n"
                             "}\n\n";

const char c_text_unscaled[] = "\n"
                               "static void @_scale(const double *r, double *x)\n"
                               "{\n"
                               "    for (int j = 0; j < @_regressors + @_outputs; j++)\n"
                               "        x[j] = j < @_regressors ? r[j] : 0;\n"
                               "}\n\n";
