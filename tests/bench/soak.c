// 100 million samples through one default session, in regimes that keep changing. It fails unless
// every prediction is finite, every regime ends accurate, and memory stays flat. An argument gives
// fewer regimes than 1,000.
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/scenario/rig.h"

enum { REGIMES = 1000, BLOCKS = 100, BLOCK = 1000 };

static const double WORST_RATIO = 1.5, MOST_GROWTH = 1.5;

struct regime {
    struct rig rig;
    double amplitude, offset;
    bool idles, faulty;
};

static struct regime next_regime(struct random *random)
{
    struct regime regime = {
        .rig = rig_start(random_bits(random) % (PLANT_LINEAR + 1), random_bits(random)),
        .amplitude = random_uniform(random, 0.2, 1),
        .offset = random_uniform(random, -3, 3),
        .idles = random_bits(random) % 4 == 0,
        .faulty = random_bits(random) % 4 == 0};
    regime.rig.gain = random_uniform(random, 0.7, 1.2);
    regime.rig.process_noise = random_uniform(random, 0.01, 0.05);
    return regime;
}

// Returns how many predictions were not finite though their lags were all there.
static size_t run_block(struct run *run, struct regime *regime, bool idle, bool faulty)
{
    static double samples[BLOCK][2];
    for (size_t t = 0; t < BLOCK; t++) {
        rig_step(&regime->rig, idle ? 0.1 : regime->amplitude * rig_white(&regime->rig),
                 samples[t]);
        samples[t][1] += regime->offset;
        if (faulty && t < BLOCK / 2 && random_bits(&regime->rig.random) % 200 == 0)
            samples[t][t % 2] = t % 3 ? NAN : 9999;
    }
    run->sink.count = 0;
    run_push(run, *samples, BLOCK);
    size_t unknown = 0;
    for (size_t t = faulty ? BLOCK / 2 + 10 : 1; t < BLOCK; t++)
        unknown += !isfinite(run_output(run, t, RESULT_PREDICTED));
    return unknown;
}

int main(int argc, char **argv)
{
    size_t regimes = argc > 1 ? strtoul(argv[1], NULL, 10) : REGIMES;
    struct run run = run_start("{inputs: [u], outputs: [y], lags: [2, 3, 1]}", BLOCK);
    struct random random = {1};
    double worst = 0, sum = 0, early_bytes = 0, late_bytes = 0;
    size_t unknown = 0;
    for (size_t r = 0; r < regimes; r++) {
        struct regime regime = next_regime(&random);
        for (size_t block = 0; block < BLOCKS; block++)
            unknown += run_block(&run, &regime, regime.idles && block > 20 && block < BLOCKS - 2,
                                 regime.faulty);
        double ratio = run_rmse(&run, BLOCK / 2 - 10) / regime.rig.process_noise;
        worst = ratio > worst || isnan(ratio) ? ratio : worst;
        sum += ratio;
        double *most_bytes = r < regimes / 10 ? &early_bytes : &late_bytes;
        *most_bytes = fmax(*most_bytes, (double)mallinfo2().uordblks);
    }
    printf("%zu samples in %zu regimes: %zu predictions not finite, %.0f recoveries\n"
           "error over noise at each regime's end: mean %.3f, worst %.3f\n"
           "most heap in use: %.0f kB in the first tenth, %.0f kB after\n",
           regimes * BLOCKS * BLOCK, regimes, unknown, run_figure(&run, "counts.recoveries"),
           sum / regimes, worst, early_bytes / 1e3, late_bytes / 1e3);
    run_free(&run);
    return unknown == 0 && worst < WORST_RATIO && late_bytes < MOST_GROWTH * early_bytes
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}
