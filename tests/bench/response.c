// How close `response` comes to simulated rigs' true figures, and how often its intervals hold
// them. Usage: response [SEEDS [ROWS [RIG]]]
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/scenario/process.h"

enum { FIRST_SEED = 1001, FIGURES = 3 };

static const struct process_kind ovens[] = {
    {"oven", .slow = 120, .fast = 20, .dead = 12, .noise = 0.008, .hold = 400},
    {"oven under PI", .slow = 120, .fast = 20, .dead = 12, .noise = 0.01, .gain = 2.7,
     .integral = 0.0225, .hold = 500},
    {0},
};

struct score {
    double answers, seconds;
    double given[FIGURES], squares[FIGURES], held[FIGURES];
};

static double find(const msgpack_object *effect, const char *path)
{
    return value_number(run_find(effect, path));
}

// The gain or an integrator's rate; the slow time constant or the resonance; the dead time.
static void judge(struct score *score, const struct process_kind *kind,
                  const msgpack_object *effect)
{
    bool integrates = isinf(kind->slow);
    const char *finding = integrates ? "integrates" : kind->slow < 0 ? "unstable" : "settles";
    if (!value_is_text(value_get(effect, "finding"), finding))
        return;
    const char *const paths[FIGURES][2] = {
        {integrates ? "rate" : "gain", integrates ? "rate_sigma" : "gain_sigma"},
        {kind->period ? "resonances.0.frequency" : "time_constants.0",
         kind->period ? "resonances.0.frequency_sigma" : "time_constants_sigma.0"},
        {"dead_time", "dead_time_sigma"}};
    // The rigs move in eighths of a sample, which shortens each lag and period a little.
    double stiffness = 1 + 10 * kind->friction, turn = 2 * M_PI / kind->period / 8;
    double truths[FIGURES] = {integrates ? 1.0 / 50 : 1 / stiffness,
                              kind->period
                                  ? (1 + turn * (kind->damping / 2 + turn / 24)) / kind->period
                                  : (integrates ? kind->fast : kind->slow / stiffness) - 1.0 / 16,
                              (double)kind->dead};
    score->answers++;
    for (size_t f = 0; f < FIGURES; f++) {
        double error = find(effect, paths[f][0]) - truths[f];
        if (isnan(error))
            continue;
        score->given[f]++;
        score->squares[f] += pow(f < FIGURES - 1 ? 100 * error / truths[f] : error, 2);
        score->held[f] += fabs(error) <= 1.96 * find(effect, paths[f][1]);
    }
}

static void measure(const struct process_kind *kind, size_t seeds, size_t rows)
{
    struct score score = {0};
    for (uint64_t seed = FIRST_SEED; seed < FIRST_SEED + seeds; seed++) {
        struct run run = run_start("{inputs: [u], outputs: [y]}", rows);
        struct process process = process_start(kind, seed);
        process_feed(&process, &run, rows);
        clock_t start = clock();
        const msgpack_object *reply = run_command(&run, "response", "{at: {u: 0}}");
        score.seconds += (double)(clock() - start) / CLOCKS_PER_SEC;
        judge(&score, kind, run_find(reply, "outputs.y.inputs.u"));
        run_free(&run);
    }
    printf("%-22s%8.0f", kind->name, score.answers);
    for (size_t f = 0; f < FIGURES; f++)
        if (score.given[f] == 0)
            printf("%16s", "-");
        else
            printf("%9.2f%c%6.0f", sqrt(score.squares[f] / score.given[f]),
                   f < FIGURES - 1 ? '%' : ' ', score.held[f]);
    printf("%7.0f\n", 1e3 * score.seconds / (double)seeds);
    fflush(stdout);
}

int main(int count, char **words)
{
    size_t seeds = count > 1 ? strtoul(words[1], NULL, 10) : 20;
    size_t rows = count > 2 ? strtoul(words[2], NULL, 10) : 12000;
    printf("Of %zu seeds: answers of the right kind, their RMS errors, and the 95%% intervals that "
           "held.\n%30s%16s%16s%16s%7s\n",
           seeds, "Answers", "Gain", "Time constant", "Dead time", "ms");
    for (int list = 0; list < 2; list++)
        for (const struct process_kind *kind = list ? process_kinds : ovens; kind->name; kind++)
            if (count <= 3 || strstr(kind->name, words[3]))
                measure(kind, seeds, rows);
    return 0;
}
