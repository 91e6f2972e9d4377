#include "daemon/core/response/test_signal.h"

#include <complex.h>
#include <sys/param.h>

#include "proto/base/random.h"

enum { LEVELS = 7, LINES = 24, FEWEST_BITS = 5 };

// In response times. The long holds show the gain, and the short ones the dead time and fast lags.
static const double SHORTEST_HOLD = 0.25, LONGEST_HOLD = 3, PRBS_BIT = 0.5;
static const double SHORTEST_CYCLE = 0.5, LONGEST_CYCLE = 30;

struct channel {
    const struct test_plan *plan;
    const struct test_limits *limits;
    size_t number, stride;
    struct random random;
    double *values;
};

// Each round visits every level once, so even a short test covers the range. A level is held for
// its time after it has been reached.
static void write_steps(struct channel *channel)
{
    const struct test_plan *plan = channel->plan;
    const struct test_limits *limits = channel->limits;
    double shortest = SHORTEST_HOLD * plan->response_time / plan->latitude;
    double longest = LONGEST_HOLD * plan->response_time * plan->latitude, last = limits->low;
    size_t order[LEVELS];
    for (size_t i = 0; i < LEVELS; i++)
        order[i] = i;
    for (size_t t = 0, step = 0; t < plan->samples; step++) {
        // The round's first is never the last one's last.
        size_t place = step % LEVELS, choices = LEVELS - place - (step && !place);
        size_t chosen = place + random_bits(&channel->random) % choices, level = order[chosen];
        order[chosen] = order[place];
        order[place] = level;
        double value = limits->low + (limits->high - limits->low) * (double)level / (LEVELS - 1);
        double hold = shortest * pow(longest / shortest, random_uniform(&channel->random, 0, 1));
        double end = (double)t + fmax(1, round(hold + fabs(value - last) / limits->rate));
        for (; t < plan->samples && (double)t < end; t++)
            channel->values[t * channel->stride] = last = value;
    }
}

// One period of a maximal sequence about fills the test. Channels start far apart in it.
static void write_prbs(struct channel *channel)
{
    static const unsigned taps[] = {0x14,  0x30,  0x60,   0xb8,   0x110,  0x240,
                                    0x500, 0xe08, 0x1c80, 0x3802, 0x6000, 0xd008};
    const struct test_plan *plan = channel->plan;
    const struct test_limits *limits = channel->limits;
    double ramp = (limits->high - limits->low) / limits->rate;
    size_t bit = (size_t)fmin((double)plan->samples,
                              fmax(1, ceil(fmax(PRBS_BIT * plan->response_time, ramp))));
    size_t bits = FEWEST_BITS;
    while (bits + 1 < FEWEST_BITS + sizeof taps / sizeof *taps &&
           (size_t)1 << bits < MAX(plan->samples / bit, 32 * plan->channels))
        bits++;
    size_t period = ((size_t)1 << bits) - 1;
    size_t skipped = random_bits(&(struct random){plan->seed}) % period +
                     channel->number * period / plan->channels;
    for (size_t k = 0, t = 0, state = 1; t < plan->samples; k++) {
        state = state >> 1 ^ (state & 1 ? taps[bits - FEWEST_BITS] : 0);
        for (size_t end = MIN(plan->samples, t + bit); k >= skipped && t < end; t++)
            channel->values[t * channel->stride] = state & 1 ? limits->high : limits->low;
    }
}

// Whole numbers of cycles, evenly spread on a logarithmic scale, with random phases. No two
// channels share a frequency. A limit on the rate makes it smaller, since clipping would add
// others.
static void write_multisine(struct channel *channel)
{
    const struct test_plan *plan = channel->plan;
    const struct test_limits *limits = channel->limits;
    double samples = (double)plan->samples, channels = (double)plan->channels;
    double fewest = fmax(1, samples / (LONGEST_CYCLE * plan->response_time * plan->latitude));
    double most = samples / fmax(2.5, SHORTEST_CYCLE * plan->response_time / plan->latitude);
    double *values = channel->values, cycles = (double)channel->number + 1 - channels;
    for (size_t t = 0; t < plan->samples; t++)
        values[t * channel->stride] = 0;
    for (size_t line = 0; line < LINES && (!line || cycles + channels < samples / 2); line++) {
        double wanted = fewest * pow(most / fewest, (double)line / (LINES - 1));
        cycles += channels * fmax(1, floor((wanted - cycles) / channels));
        double complex turn = cexp(2 * M_PI * I * cycles / samples);
        double complex wave = cexp(I * random_uniform(&channel->random, 0, 2 * M_PI));
        for (size_t t = 0; t < plan->samples; t++, wave *= turn)
            values[t * channel->stride] += creal(wave);
    }
    double low = *values, high = *values, steepest = 0;
    for (size_t at = channel->stride; at < plan->samples * channel->stride; at += channel->stride) {
        low = fmin(low, values[at]);
        high = fmax(high, values[at]);
        steepest = fmax(steepest, fabs(values[at] - values[at - channel->stride]));
    }
    double scale = fmin((limits->high - limits->low) / (high - low), limits->rate / steepest);
    for (size_t at = 0; at < plan->samples * channel->stride; at += channel->stride)
        values[at] = (limits->low + limits->high) / 2 + scale * (values[at] - (low + high) / 2);
}

void test_signal_write(const struct test_plan *plan, size_t channel,
                       const struct test_limits *limits, double *values, size_t stride)
{
    static void (*const writers[])(struct channel *) = {write_steps, write_prbs, write_multisine};
    struct random seeds = {plan->seed};
    seeds.state = random_bits(&seeds) + channel;
    writers[plan->kind](
        &(struct channel){plan, limits, channel, stride, {random_bits(&seeds)}, values});
    // A channel that is outside its levels now comes in no faster than its rate allows.
    double last = limits->start;
    for (double *value = values; value < values + plan->samples * stride; value += stride) {
        *value = fmax(limits->low, fmin(limits->high, *value));
        if (fabs(*value - last) > limits->rate)
            *value = last + copysign(limits->rate, *value - last);
        last = *value;
    }
}
