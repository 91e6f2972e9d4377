#include "daemon/core/model/composite.h"

#include <stdlib.h>

bool composite_copy(struct composite *copy, const struct composite *source)
{
    copy->record = NULL;
    for (copy->count = 0; copy->count < source->count; copy->count++)
        if (!(copy->parts[copy->count] = predictor_copy(source->parts[copy->count])))
            return false;
    return true;
}

void composite_free(struct composite *composite)
{
    while (composite->count > 0)
        predictor_free(composite->parts[--composite->count]);
    free(composite->record);
    composite->record = NULL;
}

struct lags composite_lags(const struct composite *composite, size_t outputs)
{
    if (composite->count == 1 && composite->parts[0]->lags.outputs == outputs)
        return composite->parts[0]->lags;
    size_t inputs = composite->parts[0]->lags.inputs;
    struct lags lags = lags_uniform(inputs, outputs, 0, 0, 1);
    for (size_t p = 0; p < composite->count; p++) {
        const struct predictor *part = composite->parts[p];
        for (const struct tap *tap = part->taps; tap < part->taps + part->first_filter; tap++) {
            size_t channel = tap->channel, own = part->lags.outputs;
            if (channel >= inputs)
                channel = inputs + (channel - inputs) / own * outputs + (channel - inputs) % own +
                          part->first_output;
            lags_widen(&lags.of[channel], tap->lag);
        }
    }
    return lags;
}

size_t composite_span(const struct composite *composite)
{
    size_t span = 0;
    for (size_t p = 0; p < composite->count; p++)
        span = composite->parts[p]->span > span ? composite->parts[p]->span : span;
    return span;
}

bool composite_repeats(const struct composite *composite, size_t part)
{
    for (size_t earlier = 0; earlier < part; earlier++)
        if (composite->parts[earlier] == composite->parts[part])
            return true;
    return false;
}

size_t composite_parameters(const struct composite *composite)
{
    size_t parameters = 0;
    for (size_t p = 0; p < composite->count; p++)
        parameters += composite_repeats(composite, p) ? 0 : composite->parts[p]->model.parameters;
    return parameters;
}
