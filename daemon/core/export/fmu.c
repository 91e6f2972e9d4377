// An FMI 2.0 co-simulation unit: the C export, the FMI functions around it, and their description.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/core/export/c_source.h"
#include "proto/base/embed.h"
#include "proto/container/zip.h"

EMBED_TEXT(unit_c, "daemon/core/export/templates/unit.in");

// The variables, in the order of their value references, are the inputs, the outputs, each output's
// level before the start, and the period.
struct fmu {
    const struct exported *exported;
    const struct fitted_record *record;
    size_t inputs, outputs, channels;
    double starts[2 * CHANNEL_LIMIT + 1];
    char guid[40];
};

static double usual_input(const struct fmu *fmu, size_t input)
{
    const struct composite *model = fmu->exported->model;
    double level = 0, low = fmu->record->low[input], high = fmu->record->high[input];
    for (size_t p = 0; p < model->count && level == 0; p++)
        level = predictor_center(model->parts[p], input);
    return low <= high ? fmin(fmax(level, low), high) : level;
}

static void choose_starts(struct fmu *fmu)
{
    const double *point = fmu->exported->point;
    for (size_t i = 0; i < fmu->inputs; i++)
        fmu->starts[i] = point ? point[i] : usual_input(fmu, i);
    for (size_t o = 0; o < fmu->outputs; o++) {
        const struct predictor *part = composite_part(fmu->exported->model, o);
        fmu->starts[fmu->channels + o] =
            point ? point[fmu->inputs + o]
                  : predictor_center(part, fmu->inputs + o - part->first_output);
    }
    fmu->starts[fmu->channels + fmu->outputs] = fmu->record->period > 0 ? fmu->record->period : 1;
}

// The GUID is a fingerprint of the source before it, by FNV-1a.
static void write_source(struct fmu *fmu, struct text *text)
{
    struct c_source source = c_source_of_model(fmu->exported, text);
    c_source_put(&source, "\n");
    c_source_array(&source, "static const double @_starts", fmu->starts,
                   fmu->channels + fmu->outputs + 1);
    c_source_number(&source, "static const double @_margin", fmu->exported->range_margin);
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < text->buffer.size; i++)
        hash = (hash ^ (unsigned char)text->buffer.data[i]) * 0x100000001b3;
    snprintf(fmu->guid, sizeof fmu->guid, "narxd-%016" PRIx64, hash);
    text_print(text, "static const char %s_guid[] = \"%s\";\n", source.prefix, fmu->guid);
    c_source_put(&source, unit_c);
}

// XML has no way to write a control character, U+FFFE or U+FFFF. They become U+FFFD.
static void put_attribute(struct text *xml, const char *name, const char *value)
{
    text_print(xml, " %s=\"", name);
    for (const char *at = value; *at; at++) {
        bool noncharacter = !strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3);
        if (noncharacter || (unsigned char)*at < ' ')
            text_put(xml, "&#65533;");
        else
            text_print(xml, strchr("<>&\"'", *at) ? "&#%d;" : "%c", *at);
        at += noncharacter ? 2 : 0;
    }
    text_put(xml, "\"");
}

// Leaves out one that is unknown.
static void put_number(struct text *xml, const char *name, double number)
{
    if (!isfinite(number))
        return;
    text_print(xml, " %s=\"", name);
    text_number(xml, number);
    text_put(xml, "\"");
}

static void describe_units(const struct fmu *fmu, struct text *xml)
{
    text_put(xml, "  <UnitDefinitions>\n    <Unit name=\"s\"><BaseUnit s=\"1\"/></Unit>\n");
    for (size_t c = 0; c < fmu->channels; c++) {
        const char *name = fmu->record->units[c];
        bool listed = !*name || strcmp(name, "s") == 0;
        for (size_t earlier = 0; earlier < c; earlier++)
            listed |= strcmp(name, fmu->record->units[earlier]) == 0;
        if (listed)
            continue;
        text_put(xml, "    <Unit");
        put_attribute(xml, "name", name);
        text_put(xml, "/>\n");
    }
    text_put(xml, "  </UnitDefinitions>\n");
}

static void begin_variable(struct text *xml, const char *name, size_t reference, const char *kind,
                           const char *description, const char *unit)
{
    text_put(xml, "    <ScalarVariable");
    put_attribute(xml, "name", name);
    text_print(xml, " valueReference=\"%zu\" %s", reference, kind);
    if (*description)
        put_attribute(xml, "description", description);
    text_put(xml, ">\n      <Real");
    if (*unit)
        put_attribute(xml, "unit", unit);
}

// For an output, min and max would be a promise to stay within them, so its range is only noted.
static void describe_channel(const struct fmu *fmu, size_t channel, struct text *xml)
{
    double low = fmu->record->low[channel], high = fmu->record->high[channel];
    bool is_input = channel < fmu->inputs;
    char description[80] = "";
    if (low <= high)
        snprintf(description, sizeof description, "Learnt from %g to %g", low, high);
    begin_variable(xml, fmu->exported->channels->names[channel], channel,
                   is_input ? "causality=\"input\"" : "causality=\"output\"", description,
                   fmu->record->units[channel]);
    if (is_input) {
        put_number(xml, "start", fmu->starts[channel]);
        put_number(xml, "min", low <= high ? fmin(low, fmu->starts[channel]) : NAN);
        put_number(xml, "max", low <= high ? fmax(high, fmu->starts[channel]) : NAN);
    }
    text_put(xml, "/>\n      <Annotations><Tool name=\"narxd\"><Range");
    put_number(xml, "low", low);
    put_number(xml, "high", high);
    text_put(xml, "/></Tool></Annotations>\n    </ScalarVariable>\n");
}

static bool is_channel(const struct fmu *fmu, const char *name)
{
    for (size_t c = 0; c < fmu->channels; c++)
        if (strcmp(name, fmu->exported->channels->names[c]) == 0)
            return true;
    return false;
}

// Underscores follow a name that a channel has.
static void describe_parameter(const struct fmu *fmu, size_t reference, const char *stem,
                               const char *suffix, const char *description, const char *in,
                               struct text *xml)
{
    char name[CHANNEL_NAME_SIZE + 16] = "";
    size_t length = (size_t)snprintf(name, sizeof name, "%s%s", stem, suffix);
    while (is_channel(fmu, name))
        name[length++] = '_';
    begin_variable(xml, name, reference, "causality=\"parameter\" variability=\"fixed\"",
                   description, in);
    put_number(xml, "start", fmu->starts[reference]);
    text_put(xml, "/>\n    </ScalarVariable>\n");
}

static void describe_variables(const struct fmu *fmu, struct text *xml)
{
    text_put(xml, "  <ModelVariables>\n");
    for (size_t c = 0; c < fmu->channels; c++)
        describe_channel(fmu, c, xml);
    for (size_t c = fmu->inputs; c < fmu->channels; c++)
        describe_parameter(fmu, c + fmu->outputs, fmu->exported->channels->names[c], "_start",
                           "The output's level before the start", fmu->record->units[c], xml);
    describe_parameter(
        fmu, fmu->channels + fmu->outputs, "period", "",
        fmu->record->period > 0
            ? "Between the samples that the model was learnt from"
            : "Between the samples that the model was learnt from: unknown, so set it",
        "s", xml);
    text_put(xml, "  </ModelVariables>\n");
}

// Without its direct dependencies, an importer would take a feedback loop for an algebraic one.
static void describe_structure(const struct fmu *fmu, struct text *xml)
{
    text_put(xml, "  <ModelStructure>\n    <Outputs>\n");
    for (size_t o = 0; o < fmu->outputs; o++) {
        const struct lags *lags = &composite_part(fmu->exported->model, o)->lags;
        text_print(xml, "      <Unknown index=\"%zu\" dependencies=\"", fmu->inputs + o + 1);
        for (size_t i = 0, listed = 0; i < fmu->inputs; i++)
            if (lags_include(lags, i, 0))
                text_print(xml, listed++ ? " %zu" : "%zu", i + 1);
        text_put(xml, "\"/>\n");
    }
    text_put(xml, "    </Outputs>\n    <InitialUnknowns>\n");
    for (size_t c = fmu->inputs; c < fmu->channels; c++)
        text_print(xml, "      <Unknown index=\"%zu\"/>\n", c + 1);
    text_put(xml, "    </InitialUnknowns>\n  </ModelStructure>\n");
}

static void describe(const struct fmu *fmu, struct text *xml)
{
    text_print(xml,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
               "<fmiModelDescription fmiVersion=\"2.0\" modelName=\"%1$s\" guid=\"%2$s\"\n"
               "    generationTool=\"narxd " NARX_VERSION "\" variableNamingConvention=\"flat\">\n"
               "  <CoSimulation modelIdentifier=\"%1$s\"\n"
               "      canHandleVariableCommunicationStepSize=\"true\"\n"
               "      canNotUseMemoryManagementFunctions=\"true\"\n"
               "      canGetAndSetFMUstate=\"true\" canSerializeFMUstate=\"true\">\n"
               "    <SourceFiles><File name=\"%1$s.c\"/></SourceFiles>\n"
               "  </CoSimulation>\n",
               fmu->exported->name, fmu->guid);
    describe_units(fmu, xml);
    text_put(xml, "  <LogCategories>\n"
                  "    <Category name=\"logStatusWarning\"/>\n"
                  "    <Category name=\"logStatusError\"/>\n"
                  "  </LogCategories>\n"
                  "  <DefaultExperiment startTime=\"0\"");
    put_number(xml, "stepSize", fmu->starts[fmu->channels + fmu->outputs]);
    text_put(xml, "/>\n  <VendorAnnotations><Tool name=\"narxd\"><Sampling");
    put_number(xml, "period", fmu->record->period);
    text_print(xml, " decimate=\"%zu\"/></Tool></VendorAnnotations>\n", fmu->record->decimate);
    describe_variables(fmu, xml);
    describe_structure(fmu, xml);
    text_put(xml, "</fmiModelDescription>\n");
}

bool export_fmu(const struct exported *exported, struct writer *reply, struct error *error)
{
    writer_flag(reply, "needs_period", exported->model->record->period == 0);
    const struct channel_names *channels = exported->channels;
    struct fmu fmu = {exported, exported->model->record, channels->inputs, channels->outputs,
                      channels->inputs + channels->outputs};
    struct text source = {0}, xml = {0};
    char path[EXPORT_NAME_SIZE + 16];
    snprintf(path, sizeof path, "sources/%s.c", exported->name);
    choose_starts(&fmu);
    write_source(&fmu, &source);
    describe(&fmu, &xml);
    const struct zip_member members[] = {
        {"modelDescription.xml", xml.buffer.data, xml.buffer.size},
        {path, source.buffer.data, source.buffer.size},
    };
    bool done =
        source.failed || xml.failed
            ? error_no_memory(error)
            : container_write_zip(members, sizeof members / sizeof *members, "data", reply, error);
    text_free(&source);
    text_free(&xml);
    return done;
}
