#include "daemon/core/model/lags.h"

#include <string.h>
#include <sys/param.h>

#include "proto/base/suggest.h"

enum order { ORDER_NA, ORDER_NB, ORDER_NK, ORDER_NC, ORDER_COUNT };

struct orders {
    const msgpack_object *values[ORDER_COUNT];
};

#define AT(order) FIELD_AT(struct orders, values[order])

const struct field lags_fields[] = {
    {"na", FIELD_VALUE, AT(ORDER_NA), .initial = 3, .initial_text = "auto",
     .help = "Past outputs, at lags 1 to na: a number, or a map by output"},
    {"nb", FIELD_VALUE, AT(ORDER_NB), .initial = 3, .initial_text = "auto",
     .help = "Past inputs, at lags nk to nk + nb - 1: a number, or a map by input"},
    {"nk", FIELD_VALUE, AT(ORDER_NK), .initial = 1, .initial_text = "auto",
     .help = "The delay from input to output: a number, or a map by input"},
    {"nc", FIELD_VALUE, AT(ORDER_NC), .initial = 0, .initial_text = "0",
     .help = "Past residuals, at lags 1 to nc, as a noise model: a number, or a map by output"},
    {0},
};

static const char *const order_paths[] = {"lags.na", "lags.nb", "lags.nk", "lags.nc"};

// The channels that an order applies to, and where their names start.
struct order_scope {
    size_t first, count, first_name;
};

static struct order_scope scope_of(const struct lags *lags, enum order order)
{
    if (order == ORDER_NB || order == ORDER_NK)
        return (struct order_scope){0, lags->inputs, 0};
    size_t first = lags->inputs + (order == ORDER_NC ? lags->outputs : 0);
    return (struct order_scope){first, lags->outputs, lags->inputs};
}

static void set_order(struct lags *lags, enum order order, size_t channel, size_t value)
{
    struct lag_range *range = &lags->of[scope_of(lags, order).first + channel];
    *(order == ORDER_NK ? &range->first : &range->count) = (uint16_t)value;
}

static void set_everywhere(struct lags *lags, enum order order, size_t value)
{
    for (size_t channel = 0; channel < scope_of(lags, order).count; channel++)
        set_order(lags, order, channel, value);
}

struct lags lags_uniform(size_t inputs, size_t outputs, size_t na, size_t nb, size_t nk)
{
    struct lags lags = {.inputs = inputs, .outputs = outputs};
    for (size_t channel = inputs; channel < lags_channels(&lags); channel++)
        lags.of[channel].first = 1;
    set_everywhere(&lags, ORDER_NA, na);
    set_everywhere(&lags, ORDER_NB, nb);
    set_everywhere(&lags, ORDER_NK, nk);
    return lags;
}

static size_t count_from(const struct lags *lags, size_t channel)
{
    size_t count = 0;
    for (; channel < lags_channels(lags); channel++)
        count += lags->of[channel].count;
    return count;
}

size_t lags_filter_regressors(const struct lags *lags)
{
    size_t count = 0;
    for (size_t channel = 0; channel < lags->inputs + lags->outputs; channel++)
        count += lags->of[channel].count ? lags->filters : 0;
    return count;
}

size_t lags_regressors(const struct lags *lags)
{
    return count_from(lags, 0) + lags_filter_regressors(lags);
}

size_t lags_noise_regressors(const struct lags *lags)
{
    return count_from(lags, lags->inputs + lags->outputs);
}

size_t lags_span(const struct lags *lags)
{
    size_t span = 0;
    for (const struct lag_range *range = lags->of; range < lags->of + lags_channels(lags); range++)
        if (range->count)
            span = MAX(span, (size_t)range->first + range->count - 1);
    return span;
}

bool lags_include(const struct lags *lags, size_t channel, size_t lag)
{
    return lag >= lags->of[channel].first &&
           lag - lags->of[channel].first < lags->of[channel].count;
}

void lags_widen(struct lag_range *range, size_t lag)
{
    size_t first = range->count ? MIN(range->first, lag) : lag;
    size_t last = range->count ? MAX(range->first + range->count - 1U, lag) : lag;
    *range = (struct lag_range){first, last - first + 1};
}

struct lag_limits lag_limits_exactly(const struct lags *lags)
{
    struct lag_limits limits = {*lags};
    for (size_t channel = 0; channel < lags_channels(lags); channel++)
        limits.fixed[channel].first = limits.fixed[channel].count = true;
    return limits;
}

bool lag_limits_are_open(const struct lag_limits *limits)
{
    for (size_t channel = 0; channel < limits->lags.inputs + limits->lags.outputs; channel++)
        if (limits->fixed[channel].count || limits->fixed[channel].first)
            return false;
    return !lags_noise_regressors(&limits->lags);
}

bool lag_limits_leave_choice(const struct lag_limits *limits)
{
    for (size_t channel = 0; channel < limits->lags.inputs + limits->lags.outputs; channel++)
        if (!limits->fixed[channel].count ||
            (channel < limits->lags.inputs && !limits->fixed[channel].first))
            return true;
    return false;
}

struct lag_limits lag_limits_of_output(const struct lag_limits *limits, size_t output)
{
    struct lag_limits own = *limits;
    size_t inputs = limits->lags.inputs;
    own.lags.outputs = 1;
    own.lags.of[inputs] = limits->lags.of[inputs + output];
    own.fixed[inputs] = limits->fixed[inputs + output];
    own.lags.of[inputs + 1] = (struct lag_range){1, 0};
    return own;
}

void lag_limits_impose(const struct lag_limits *limits, struct lags *lags)
{
    for (size_t channel = 0; channel < lags_channels(lags); channel++) {
        if (limits->fixed[channel].first)
            lags->of[channel].first = limits->lags.of[channel].first;
        if (limits->fixed[channel].count || channel >= lags->inputs + lags->outputs)
            lags->of[channel].count = limits->lags.of[channel].count;
    }
}

bool lags_equal(const struct lags *a, const struct lags *b)
{
    return a->filters == b->filters && memcmp(a->of, b->of, lags_channels(a) * sizeof *a->of) == 0;
}

bool channel_find(const msgpack_object *key, const char *const *names, size_t count,
                  const char *path, size_t *channel, struct error *error)
{
    char found[VALUE_DESCRIPTION_SIZE];
    if (key->type != MSGPACK_OBJECT_STR || key->via.str.size >= CHANNEL_NAME_SIZE)
        return error_at(error, key, "a key in %s must be a channel's name in quotes, not %s", path,
                        value_describe(key, found));
    for (*channel = 0; *channel < count; ++*channel)
        if (value_is_text(key, names[*channel]))
            return true;
    struct suggestion suggestion = {.typed = key->via.str.ptr, .length = key->via.str.size};
    for (size_t i = 0; i < count; i++)
        suggest_offer(&suggestion, names[i]);
    return error_at(error, key, "%s does not apply to \"%.*s\"; %s", path, VALUE_TEXT(key),
                    suggest_advice(&suggestion));
}

static bool *fixed_flag(struct lag_limits *limits, enum order order, size_t channel)
{
    channel += scope_of(&limits->lags, order).first;
    return order == ORDER_NK ? &limits->fixed[channel].first : &limits->fixed[channel].count;
}

static bool read_order(const msgpack_object *value, enum order order, const char *const *names,
                       struct lag_limits *limits, struct error *error)
{
    struct lags *lags = &limits->lags;
    value = value_is_text(value, "auto") ? NULL : value;
    static const struct field lag = {.type = FIELD_INTEGER, .max = LAG_LIMIT};
    const char *path = order_paths[order];
    bool by_channel = value_is_type(value, MSGPACK_OBJECT_MAP);
    size_t number = (size_t)lags_fields[order].initial;
    if (value && !by_channel && !schema_read_value(&lag, value, &number, path, error))
        return false;
    set_everywhere(lags, order, number);
    struct order_scope scope = scope_of(lags, order);
    for (size_t channel = 0; channel < scope.count; channel++)
        *fixed_flag(limits, order, channel) = value && !by_channel;
    for (size_t i = 0; by_channel && i < value->via.map.size; i++) {
        const msgpack_object_kv *entry = &value->via.map.ptr[i];
        size_t channel = 0;
        if (!channel_find(&entry->key, names + scope.first_name, scope.count, path, &channel,
                          error) ||
            !schema_read_value(&lag, &entry->val, &number, path, error))
            return false;
        set_order(lags, order, channel, number);
        *fixed_flag(limits, order, channel) = true;
    }
    return true;
}

bool lag_limits_read(const msgpack_object *value, const struct channel_names *channels,
                     struct lag_limits *limits, struct error *error)
{
    const struct lags *lags = &limits->lags;
    struct orders orders = {0};
    char found[VALUE_DESCRIPTION_SIZE];
    if (value_count(value) == 3) {
        for (size_t order = 0; order < 3; order++)
            orders.values[order] = value_at(value, order);
    } else if (value && value->type != MSGPACK_OBJECT_MAP) {
        return error_at(error, value, "lags must be auto or like {na: 2, nb: 3, nk: 1}, not %s",
                        value_describe(value, found));
    } else if (!schema_read(lags_fields, value, &orders, "lags", error)) {
        return false;
    }
    *limits = (struct lag_limits){lags_uniform(channels->inputs, channels->outputs, 0, 0, 0)};
    for (enum order order = 0; order < ORDER_COUNT; order++)
        if (!read_order(orders.values[order], order, channels->names, limits, error))
            return false;
    size_t regressors = lags_regressors(lags);
    if (regressors == lags_noise_regressors(lags))
        return error_at(error, value, "lags leave nothing to predict from; raise na%s",
                        channels->inputs ? " or nb" : "");
    if (regressors > REGRESSOR_LIMIT)
        return error_at(error, value,
                        "lags give %zu regressors, over the limit of %d; lower them, or decimate",
                        regressors, REGRESSOR_LIMIT);
    return true;
}

bool lags_read(const msgpack_object *value, const struct channel_names *channels, struct lags *lags,
               struct error *error)
{
    struct lag_limits limits;
    if (!lag_limits_read(value, channels, &limits, error))
        return false;
    *lags = limits.lags;
    return true;
}

void lag_limits_write(const struct lag_limits *limits, const struct channel_names *channels,
                      const char *key, struct writer *writer)
{
    writer_map(writer, key);
    for (enum order order = 0; order < ORDER_COUNT; order++) {
        struct order_scope scope = scope_of(&limits->lags, order);
        writer_map(writer, lags_fields[order].name);
        for (size_t i = 0, channel = scope.first; i < scope.count; i++, channel++) {
            const struct lag_range *range = &limits->lags.of[channel];
            bool delay = order == ORDER_NK;
            if (order == ORDER_NC ||
                (delay ? limits->fixed[channel].first : limits->fixed[channel].count))
                writer_integer(writer, channels->names[scope.first_name + i],
                               delay ? range->first : range->count);
        }
        writer_end(writer);
    }
    writer_end(writer);
}

void lags_write(const struct lags *lags, const struct channel_names *channels, const char *key,
                struct writer *writer)
{
    struct lag_limits all = lag_limits_exactly(lags);
    lag_limits_write(&all, channels, key, writer);
}

void lags_archive(struct lags *lags, const char *key, const struct archive *archive)
{
    struct archive nested = archive_enter(archive, key);
    for (size_t channel = 0; channel < lags_channels(lags); channel++) {
        struct archive item = archive_enter_item(&nested, "channel", channel);
        ARCHIVE_ENUM(&item, &lags->of[channel], first, LAG_LIMIT + 1);
        ARCHIVE_ENUM(&item, &lags->of[channel], count, LAG_LIMIT + 1);
        archive_leave(&item);
    }
    archive_leave(&nested);
}
