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

const char c_text_part_state[] =
    "struct @_state {\n"
    "    double past[@_span + 2][@_inputs + 2 * @_outputs]; /* with residuals; newest first */\n"
    "    double measured[@_outputs];\n"
    "    int samples; /* counted until the lags are filled */\n"
    "    /* The observer's load and Kalman filter. */\n"
    "    double load, covariance[@_order + 1][@_order + 1], variance;\n"
    "    int settled;\n"
    "};\n\n";

const char c_text_interface[] =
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
    FEATURES "    /* Each term is extended to those of the next degree that start with it. */\n"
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

const char c_text_believing[] =
    "\n"
    "/* Ends a sample. The prediction, or else the last value, stands in for a missing output. */\n"
    "static void @_advance(struct @_state *state)\n"
    "{\n"
    "    double *y = state->past[0] + @_inputs;\n"
    "    for (int o = 0; o < @_outputs; o++) {\n"
    "        double residual = state->measured[o] - y[o];\n"
    "        y[@_outputs + o] = isnan(residual) ? 0 : residual;\n"
    "        if (!isnan(state->measured[o]))\n"
    "            y[o] = state->measured[o];\n"
    "        else if (isnan(y[o]))\n"
    "            y[o] = state->past[1][@_inputs + o];\n"
    "    }\n"
    "}\n";

// The same arithmetic as daemon/core/model/observer.c and state.c.
const char c_text_observing[] =
    "\n"
    "static void @_find_variance(struct @_state *state)\n"
    "{\n"
    "    double before = state->variance;\n"
    "    state->variance = fmax(state->covariance[0][0], 0) + @_sensor;\n"
    "    state->settled = fabs(before / state->variance - 1) < 1e-8 ? state->settled + 1 : 0;\n"
    "}\n"
    "\n"
    "/* P = F P F' + Q, where F is a companion matrix with the load added to its first row. */\n"
    "static void @_spread(struct @_state *state)\n"
    "{\n"
    "    enum { n = @_order };\n"
    "    double (*p)[n + 1] = state->covariance, with_new[n + 1];\n"
    "    for (int j = 0; j <= n; j++) {\n"
    "        with_new[j] = p[j][n];\n"
    "        for (int i = 0; i < n; i++)\n"
    "            with_new[j] += @_coefficients[i] * p[j][i];\n"
    "    }\n"
    "    double own = with_new[n] + @_process;\n"
    "    for (int i = 0; i < n; i++)\n"
    "        own += @_coefficients[i] * with_new[i];\n"
    "    for (int i = n - 1; i > 0; i--) {\n"
    "        p[i][n] = p[n][i] = @_load_memory * p[i - 1][n];\n"
    "        for (int j = n - 1; j > 0; j--)\n"
    "            p[i][j] = p[i - 1][j - 1];\n"
    "    }\n"
    "    for (int i = 1; i < n; i++)\n"
    "        p[0][i] = p[i][0] = with_new[i - 1];\n"
    "    p[0][0] = own;\n"
    "    p[0][n] = p[n][0] = @_load_memory * with_new[n];\n"
    "    p[n][n] = @_load_memory * @_load_memory * p[n][n] + @_load;\n"
    "    @_find_variance(state);\n"
    "}\n"
    "\n"
    "/* A first measurement shows the level and nothing of the motion. */\n"
    "static void @_start(struct @_state *state)\n"
    "{\n"
    "    memset(state->covariance, 0, sizeof state->covariance);\n"
    "    for (int i = 0; i < @_order; i++) {\n"
    "        state->past[i][@_inputs] = state->measured[0];\n"
    "        for (int j = 0; j < @_order; j++)\n"
    "            state->covariance[i][j] = @_sensor + (i && i == j ? 1e4 * @_forcing : 0);\n"
    "    }\n"
    "    state->covariance[@_order][@_order] =\n"
    "        fmin(@_forcing, @_load / (1 - @_load_memory * @_load_memory));\n"
    "    state->variance = 0;\n"
    "    @_spread(state);\n"
    "}\n"
    "\n"
    "/* Ends a sample. A measurement corrects the clean past outputs and the load. */\n"
    "static void @_advance(struct @_state *state)\n"
    "{\n"
    "    double *y = state->past[0] + @_inputs, last = state->past[1][@_inputs], gain[@_order + "
    "1];\n"
    "    if (isnan(last)) {\n"
    "        @_start(state);\n"
    "        return;\n"
    "    }\n"
    "    if (isnan(*y)) { /* the inputs are unknown */\n"
    "        *y = last;\n"
    "        for (int i = 1; i < @_order; i++)\n"
    "            *y += @_coefficients[i] * (state->past[i + 1][@_inputs] - last);\n"
    "        for (int i = 0; i < @_order; i++)\n"
    "            state->covariance[i][@_order] = state->covariance[@_order][i] = 0;\n"
    "        state->covariance[0][0] += @_forcing;\n"
    "        @_find_variance(state);\n"
    "    }\n"
    "    double innovation = state->measured[0] - *y;\n"
    "    state->load *= @_load_memory;\n"
    "    if (!isnan(innovation)) {\n"
    "        for (int i = 0; i <= @_order; i++) {\n"
    "            gain[i] = state->covariance[0][i] * (1 / state->variance);\n"
    "            *(i < @_order ? &state->past[i][@_inputs] : &state->load) += gain[i] * "
    "innovation;\n"
    "        }\n"
    "        if (state->settled >= 4) /* the gains stand still */\n"
    "            return;\n"
    "        for (int i = 0; i <= @_order; i++)\n"
    "            for (int j = 0; j <= @_order; j++)\n"
    "                state->covariance[i][j] -= gain[i] * gain[j] * state->variance;\n"
    "    }\n"
    "    @_spread(state);\n"
    "}\n";

const char c_text_stepping[] =
    "\n"
    "static void @_reset(struct @_state *state)\n"
    "{\n"
    "    memset(state, 0, sizeof *state);\n"
    "    for (int lag = 0; lag < @_span + 2; lag++)\n"
    "        for (int i = 0; i < @_inputs + @_outputs; i++)\n"
    "            state->past[lag][i] = NAN;\n"
    "}\n"
    "\n"
    "/* Returns the outputs. */\n"
    "static const double *@_predict(struct @_state *state, const double *inputs)\n"
    "{\n"
    "    double r[@_regressors], x[@_regressors + @_outputs], f[@_widest] = {0};\n"
    "    double *now = state->past[0];\n"
    "    if (state->samples)\n"
    "        @_advance(state);\n"
    "    int known = state->samples >= @_span;\n"
    "    state->samples += state->samples <= @_span;\n"
    "    memmove(state->past + 1, state->past, sizeof state->past - sizeof *state->past);\n"
    "    for (int i = 0; i < @_inputs; i++)\n"
    "        now[i] = inputs[i];\n"
    "    for (int i = 0; i < @_regressors; i++) {\n"
    "        r[i] = state->past[@_taps[i][1]][@_taps[i][0]];\n"
    "        known = known && !isnan(r[i]);\n"
    "    }\n"
    "    @_scale(r, x);\n"
    "    const double *w = @_features(x, f);\n"
    "    for (int o = 0; o < @_outputs; o++) {\n"
    "        double sum = 0;\n"
    "        for (int i = 0; i < @_feature_count; i++)\n"
    "            sum += *w++ * f[i];\n"
    "        for (int i = 0; @_bypass && i < @_regressors; i++)\n"
    "            sum += *w++ * x[i];\n"
    "        sum += @_bypass || @_constant ? *w++ : 0;\n"
    "        now[@_inputs + o] = known ? x[@_regressors + o] + @_gain[o] * sum + state->load : "
    "NAN;\n"
    "        state->measured[o] = NAN;\n"
    "    }\n"
    "    return now + @_inputs;\n"
    "}\n";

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
