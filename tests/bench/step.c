// One learning step, and whole sessions, beside their peers in one run.
//   bench-step                           the tables
//   bench-step openblas REGRESSORS NODES  nanoseconds a sample of the bare OpenBLAS loop
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "daemon/core/learn/estimator.h"
#include "tests/bench/step_peers.h"
#include "tests/scenario/process.h"

enum { REPEATS = 5, LEAD = 32, COMPARED_ROWS = 200 };

struct trial {
    struct arena arena;
    struct workload work;
    struct lags lags;
    struct model_shape shape;
    struct learner_settings learner;
    double *rows; // input, output, residual
    double *ours, *theirs;
};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static struct trial prepare(size_t regressors, size_t nodes, enum learner_method method)
{
    size_t parameters = nodes * (regressors + 2);
    size_t rows =
        MAX(1000, 400000000 / (method == LEARNER_BACKPROP ? 2000 + 20 * parameters
                                                          : 3000 + parameters * parameters));
    struct trial trial = {.lags = lags_uniform(1, 1, 2, regressors - 2, 1),
                          .shape = {.family = FAMILY_MLP, .hidden = {1, {nodes}}},
                          .learner = learner_settings_textbook()};
    trial.learner.method = method;
    trial.learner.rate = (struct backprop_constant){0.02, 0.02};
    double *data = arena_doubles(&trial.arena, rows * (regressors + 1));
    double *weights = arena_doubles(&trial.arena, parameters);
    trial.rows = arena_doubles(&trial.arena, 3 * (LEAD + rows));
    trial.ours = arena_doubles(&trial.arena, rows);
    trial.theirs = arena_doubles(&trial.arena, rows);
    struct predictor *gatherer = predictor_create(&trial.lags, &trial.shape, kernel_select());
    struct rig rig = rig_start(PLANT_CUBIC, 1);
    for (size_t t = 0; t < LEAD + rows; t++) {
        double *row = trial.rows + 3 * t;
        rig_step(&rig, rig_white(&rig), row);
        if (t < LEAD)
            continue;
        predictor_gather(gatherer, row, 3);
        gatherer->raw[regressors] = row[1];
        memcpy(data + (t - LEAD) * (regressors + 1), gatherer->raw,
               (regressors + 1) * sizeof *data);
    }
    predictor_free(gatherer);
    for (size_t i = 0; i < parameters; i++)
        weights[i] = 0.3 * rig_white(&rig);
    trial.work = (struct workload){regressors, nodes, rows, data, weights};
    return trial;
}

static void run_ours(struct trial *trial)
{
    struct predictor *predictor = predictor_create(&trial->lags, &trial->shape, kernel_select());
    model_place_weights(&predictor->model, trial->work.weights, predictor->weights);
    struct estimator *estimator = estimator_create(predictor, &trial->learner);
    for (size_t t = 0; t < trial->work.rows; t++) {
        estimator_step(estimator, trial->rows + 3 * (LEAD + t), 3, true);
        trial->ours[t] = estimator->predicted[0];
    }
    estimator_free(estimator);
}

static void run_peer(struct trial *trial)
{
    (trial->learner.method == LEARNER_BACKPROP ? peer_fann_backprop
                                               : peer_openblas_rpe)(&trial->work, trial->theirs);
}

// Lowers `best_ns` to this run's time for one sample.
static void time_run(void (*run)(struct trial *), struct trial *trial, double *best_ns)
{
    double start = now_ns();
    run(trial);
    *best_ns = fmin(*best_ns, (now_ns() - start) / (double)trial->work.rows);
}

static double openblas_ns(size_t regressors, size_t nodes)
{
    struct trial trial = prepare(regressors, nodes, LEARNER_RPE);
    double best = INFINITY;
    for (int repeat = 0; repeat < REPEATS; repeat++)
        time_run(run_peer, &trial, &best);
    arena_free(&trial.arena);
    return best;
}

static double peak_multiply_adds_per_ns(void)
{
    double best = 0, count = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = now_ns();
        peer_multiply_adds(10000000, &count);
        best = fmax(best, count / (now_ns() - start));
    }
    return best;
}

// The share of peak counts only the 1.5 n^2 multiply-adds that the method needs.
static bool compare_steps(enum learner_method method, double peak)
{
    static const size_t sizes[][2] = {{5, 5}, {10, 10}, {20, 20}, {7, 3}, {9, 13}, {14, 17}};
    bool rpe = method == LEARNER_RPE, agreed = true;
    printf("%-9s %10s %10s %10s %7s%s\n", rpe ? "RPE" : "Backprop", "parameters", "narxd ns",
           rpe ? "OpenBLAS" : "FANN", "ratio", rpe ? "  share of peak" : "");
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        struct trial trial = prepare(sizes[s][0], sizes[s][1], method);
        double ours = INFINITY, theirs = INFINITY,
               count = (double)(sizes[s][1] * (sizes[s][0] + 2));
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            time_run(run_ours, &trial, &ours);
            time_run(run_peer, &trial, &theirs);
        }
        for (size_t t = 0; rpe && t < COMPARED_ROWS; t++)
            agreed = agreed && fabs(trial.ours[t] - trial.theirs[t]) < 1e-5;
        printf("%3zu-%2zu-1  %10.0f %10.0f %10.0f %6.2fx", sizes[s][0], sizes[s][1], count, ours,
               theirs, theirs / ours);
        printf(rpe ? " %13.0f%%\n" : "\n", 100 * 1.5 * count * count / ours / peak);
        arena_free(&trial.arena);
    }
    return agreed;
}

static void time_session(const char *label, const char *settings, size_t samples, double loop_ns)
{
    struct run run = run_start(settings, samples);
    struct process rigs[] = {process_start(process_named("friction"), 1),
                             process_start(process_named("control valve"), 1)};
    size_t width = layout_sample_width(&run.layout);
    double *data = calloc(samples * width, sizeof *data), best = INFINITY;
    for (size_t i = 0; i < samples * width; i += 2) {
        double pair[2];
        process_step(&rigs[i % width / 2], pair);
        data[i / width * width + i % width / 2] = pair[0];
        data[i / width * width + (i % width + width) / 2] = pair[1];
    }
    for (int repeat = 0; repeat < 2; repeat++) {
        run_free(&run);
        run = run_start(settings, 1000);
        double start = now_ns();
        for (size_t t = 0; t < samples; t += 1000, run.sink.count = 0)
            run_push(&run, data + t * width, 1000);
        best = fmin(best, (now_ns() - start) / (double)samples);
    }
    struct session_facts facts = session_facts(run.session);
    printf("%-28s %10zu %8.0f %8.2fx %8.0f\n", label, facts.parameters, best, loop_ns / best,
           (double)facts.bytes / 1e3);
    free(data);
    run_free(&run);
}

#define FIVE "{inputs: [u], outputs: [y], lags: [2, 3, 1]"

static void compare_sessions(void)
{
    static const struct {
        const char *label, *settings;
        size_t samples;
    } sessions[] = {
        {"textbook 5-5-1", FIVE ", preset: textbook}", 1000000},
        {"default", "{inputs: [u], outputs: [y]}", 1000000},
        {"  its first 10,000 samples", "{inputs: [u], outputs: [y]}", 10000},
        {"five regressors", FIVE "}", 1000000},
        {"parallel-rpe", FIVE ", learner: {method: parallel-rpe}}", 300000},
        {"backprop", FIVE ", learner: {method: backprop}}", 300000},
        {"two layers, 7 and 3", FIVE ", model: {hidden: [7, 3]}}", 300000},
        {"two inputs and outputs", "{inputs: [u, v], outputs: [y, z]}", 300000},
        {"linear", FIVE ", model: {family: linear}}", 300000},
        {"polynomial", FIVE ", model: {family: polynomial}}", 300000},
        {"rbf", FIVE ", model: {family: rbf}}", 300000},
        {"higher-order", FIVE ", model: {family: higher-order}}", 100000},
        {"neuro-fuzzy", FIVE ", model: {family: neuro-fuzzy}}", 100000},
    };
    double loop_ns = openblas_ns(5, 5);
    printf(
        "Whole sessions, beside the bare OpenBLAS 5-5-1 loop at %.0f ns\n%-28s %10s %8s %9s %8s\n",
        loop_ns, "", "parameters", "ns", "its rate", "most kB");
    for (size_t s = 0; s < sizeof sessions / sizeof *sessions; s++)
        time_session(sessions[s].label, sessions[s].settings, sessions[s].samples, loop_ns);
}

int main(int count, char **words)
{
    if (count == 4 && strcmp(words[1], "openblas") == 0) {
        printf("%.1f\n", openblas_ns(strtoul(words[2], NULL, 10), strtoul(words[3], NULL, 10)));
        return EXIT_SUCCESS;
    }
    double peak = peak_multiply_adds_per_ns();
    printf("Kernel %s; the core's peak is %.1f multiply-adds a nanosecond\n\n",
           kernel_select()->name, peak);
    if (!compare_steps(LEARNER_RPE, peak)) {
        fputs("narxd and the OpenBLAS loop predict differently, so the times mean nothing\n",
              stderr);
        return EXIT_FAILURE;
    }
    putchar('\n');
    compare_steps(LEARNER_BACKPROP, peak);
    putchar('\n');
    compare_sessions();
    return EXIT_SUCCESS;
}
