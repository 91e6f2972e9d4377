#include "clients/cli/input/formats/tdms_scale.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/table/names.h"

static const char number_of_scales[] = "NI_Number_Of_Scales", status[] = "NI_Scaling_Status";

// Reads "PREFIX[index]", and returns what follows, or NULL.
static const char *indexed(const char *name, const char *prefix, size_t *index)
{
    size_t length = strlen(prefix);
    if (strncmp(name, prefix, length) != 0 || name[length] != '[')
        return NULL;
    char *end = NULL;
    *index = strtoul(name + length + 1, &end, 10);
    return *end == ']' ? end + 1 : NULL;
}

bool tdms_is_scale_property(const char *name)
{
    return indexed(name, "NI_Scale", &(size_t){0}) || strcmp(name, number_of_scales) == 0 ||
           strcmp(name, status) == 0;
}

static size_t at_most(struct tdms_scaling *scaling, double number, size_t limit)
{
    bool within = number >= 0 && number <= (double)limit;
    scaling->beyond |= !within;
    return within ? (size_t)number : 0;
}

static void take_part(struct tdms_scaling *scaling, struct tdms_scale *scale, const char *part,
                      const char *text, double number)
{
    size_t term = strcmp(part, "_Linear_Slope") == 0;
    if (strcmp(part, "_Scale_Type") == 0) {
        name_clean((struct span){text, strlen(text)}, scale->type, sizeof scale->type);
    } else if (strstr(part, "_Input_Source")) {
        scale->input_scale =
            number == UINT32_MAX ? 0 : at_most(scaling, number + 1, TDMS_SCALE_LIMIT);
    } else if (strcmp(part, "_Polynomial_Coefficients_Size") == 0) {
        scale->size = at_most(scaling, number, TDMS_TERM_LIMIT);
    } else if (term || strcmp(part, "_Linear_Y_Intercept") == 0 ||
               indexed(part, "_Polynomial_Coefficients", &term)) {
        term = at_most(scaling, (double)term, TDMS_TERM_LIMIT - 1);
        scale->terms[term] = number;
        scale->given |= 1U << term;
    }
}

void tdms_scaling_take(struct tdms_scaling *scaling, const char *name, const char *text,
                       double number)
{
    size_t index = 0;
    const char *part = indexed(name, "NI_Scale", &index);
    if (part) {
        index = at_most(scaling, (double)index, TDMS_SCALE_LIMIT - 1);
        scaling->described = MAX(scaling->described, index + 1);
        take_part(scaling, &scaling->scales[index], part, text, number);
    } else if (strcmp(name, status) == 0) {
        scaling->applied = strcmp(text, "scaled") == 0;
    } else {
        scaling->declared = at_most(scaling, number, TDMS_SCALE_LIMIT);
    }
}

// The scale that gives the result, from 1, or 0.
static size_t last(const struct tdms_scaling *scaling)
{
    return scaling->applied ? 0 : scaling->declared ? scaling->declared : scaling->described;
}

const char *tdms_scaling_flaw(struct tdms_scaling *scaling)
{
    if (scaling->beyond && !scaling->applied)
        return "has a scale with too many parts";
    for (size_t at = last(scaling); at; at = scaling->scales[at - 1].input_scale) {
        struct tdms_scale *scale = &scaling->scales[at - 1];
        if (!*scale->type && !scale->given && !scale->input_scale)
            break;
        if (strcmp(scale->type, "Linear") == 0) {
            scale->size = 2;
        } else if (strcmp(scale->type, "Polynomial") != 0) {
            sprintf(scaling->flaw, "has a scale of the type \"%s\"", scale->type);
            return scaling->flaw;
        }
        size_t given = (size_t)__builtin_ctz(~scale->given);
        scale->size = scale->size ? scale->size : (size_t)__builtin_popcount(scale->given);
        if (!given || given < scale->size || scale->input_scale >= at)
            return "has an incomplete scale";
    }
    return NULL;
}

static void apply(const struct tdms_scaling *scaling, size_t at, double *values, size_t count)
{
    if (!at || !*scaling->scales[at - 1].type)
        return;
    const struct tdms_scale *scale = &scaling->scales[at - 1];
    apply(scaling, scale->input_scale, values, count);
    for (size_t i = 0; i < count; i++) {
        double sum = scale->terms[scale->size - 1];
        for (size_t term = scale->size - 1; term-- > 0;)
            sum = sum * values[i] + scale->terms[term];
        values[i] = sum;
    }
}

void tdms_scaling_apply(const struct tdms_scaling *scaling, double *values, size_t count)
{
    apply(scaling, last(scaling), values, count);
}
