// How close a default session comes to the true response of simulated rigs.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/scenario/process.h"

enum { ROWS = 12000, FIRST_SEED = 101, SEEDS = 5 };

int main(int argc, char **argv)
{
    size_t rows = argc > 1 ? strtoul(argv[1], NULL, 10) : ROWS;
    double all = 0, kinds = 0;
    printf("%-22s%12s%8s%10s%10s\n", "Rig", "step error", "worst", "coverage", "adequate");
    for (const struct process_kind *kind = process_kinds; kind->name; kind++, kinds++) {
        double logs = 0, worst = 0, coverage = 0, adequate = 0;
        for (uint64_t seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
            struct run run = run_start("{inputs: [u], outputs: [y]}", rows);
            struct process process = process_start(kind, seed);
            struct process_score score = process_score(&process, &run, rows);
            logs += log(score.step_error) / SEEDS;
            worst = fmax(worst, score.step_error);
            coverage += score.coverage / SEEDS;
            adequate += score.adequate / SEEDS;
            run_free(&run);
        }
        printf("%-22s%11.2f%%%7.1f%%%9.1f%%%9.0f%%\n", kind->name, 100 * exp(logs), 100 * worst,
               100 * coverage, 100 * adequate);
        all += logs;
    }
    printf("%-22s%11.2f%%\n", "Geometric mean", 100 * exp(all / kinds));
    return 0;
}
