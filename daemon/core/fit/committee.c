#include "daemon/core/fit/committee.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/core/base/sort.h"
#include "daemon/core/fit/subsample.h"

enum { INVENTED_PER_MEASURED = 15, MOST_INVENTED = 6000 };
// Runs are short, so that there are many starts from measured rows to learn from.
enum { SHORTEST_RUN = 100, LONGEST_RUN = 1000 };
enum { STUDENTS = 4, STUDENT_ITERATIONS = 60, STUDENT_MORE_NODES = 3 };
static const double STUDENT_REGULARIZATION = 2;

// The members' free runs, one after another. An output that a member did not reach is NaN.
static double *run_members(struct fitter *fitter, const struct member *members, size_t count,
                           const struct record *record, struct arena *arena)
{
    size_t length = record->count * fitter->task->limits.lags.outputs;
    double *runs = arena_doubles(arena, count * length);
    for (size_t i = 0; runs && i < count * length; i++)
        runs[i] = NAN;
    for (size_t m = 0; m < count; m++) {
        struct objective objective;
        if (!training_objective(fitter, members[m].model, record, &objective, arena))
            return NULL;
        objective.run = runs + m * length;
        objective_evaluate(&objective, members[m].model->weights, NULL, NULL);
    }
    return runs;
}

// The mean of the middle half, or NaN if any is.
static double consensus(const double *first, size_t count, size_t stride, double *sorted)
{
    for (size_t m = 0; m < count; m++)
        if (isnan(sorted[m] = first[m * stride]))
            return NAN;
    sort_ascending(sorted, count);
    size_t ignored = (count + 1) / 4;
    double sum = 0;
    for (size_t m = ignored; m < count - ignored; m++)
        sum += sorted[m];
    return sum / (double)(count - 2 * ignored);
}

// Fills the shuffled rows' outputs, and scores each member by its distance from them.
static void vote(const struct fitter *fitter, struct member *members, size_t count,
                 const double *runs, double *rows, const struct record *shuffled, double *scratch)
{
    const struct lags *lags = &fitter->task->limits.lags;
    size_t length = shuffled->count * lags->outputs;
    for (size_t m = 0; m < count; m++)
        members[m].score = 0;
    for (size_t i = 0; i < length; i++) {
        const struct output_range *range = &fitter->ranges[i % lags->outputs];
        double *y = rows + i / lags->outputs * shuffled->stride + lags->inputs + i % lags->outputs;
        if (!isnan(*y) || isnan(*y = consensus(runs + i, count, length, scratch)))
            continue;
        for (size_t m = 0; m < count; m++)
            members[m].score += fabs(runs[m * length + i] - *y) / (range->high - range->low);
    }
}

// The consensus has little noise and more detail than any member, so its students are held back
// less, and every other one starts afresh with more nodes.
static void teach(struct fitter *fitter, struct member *student, bool grow,
                  struct training training)
{
    struct freedom open = recipe_freedom(fitter->task, student->recipe.family);
    struct recipe recipe = student->recipe;
    if (open.regularization)
        recipe.regularization = fmin(recipe.regularization, STUDENT_REGULARIZATION);
    student->recipe = recipe;
    recipe.size += STUDENT_MORE_NODES;
    if (!grow || !open.size || !open.nodes || !recipe_is_allowed(fitter, &recipe)) {
        student->fold = NO_FOLD;
        member_train(fitter, student, training);
        return;
    }
    struct member larger = member_create(fitter, &recipe, training);
    if (isinf(larger.score)) {
        member_free(&larger);
        teach(fitter, student, false, training);
        return;
    }
    larger.held_out = student->held_out;
    member_free(student);
    *student = larger;
}

void committee_distill(struct fitter *fitter, struct member *members, size_t count, double work)
{
    const struct record *record = &fitter->record;
    struct arena arena = {0};
    size_t stride = record->stride,
           invented = MIN(INVENTED_PER_MEASURED * record->count, MOST_INVENTED);
    size_t run = MIN(MAX(SHORTEST_RUN, (size_t)(2 * fitter->memory)), LONGEST_RUN);
    struct record shuffled = record_shuffle(record, &fitter->task->limits.lags, invented,
                                            fitter->reach, run, &fitter->random, &arena);
    double *runs = arena.failed ? NULL : run_members(fitter, members, count, &shuffled, &arena);
    double *rows = arena_doubles(&arena, (invented + 1 + record->count) * stride);
    double *scratch = arena_doubles(&arena, count);
    if (runs && !arena.failed) {
        memcpy(rows, shuffled.rows, invented * stride * sizeof *rows);
        vote(fitter, members, count, runs, rows, &shuffled, scratch);
        members_sort(members, count);
        for (size_t i = 0; i < stride; i++)
            rows[invented * stride + i] = NAN;
        memcpy(rows + (invented + 1) * stride, record->rows, record->count * stride * sizeof *rows);
        struct record both = {rows, invented + 1 + record->count, stride};
        size_t students = MIN(count, STUDENTS);
        for (size_t m = 0; m < students && !fitter_halted(fitter); m++)
            teach(fitter, &members[m], m % 2,
                  (struct training){&both, NO_FOLD, FIT_LM, .iterations = STUDENT_ITERATIONS,
                                    .tolerance = TOLERANCE_COARSE,
                                    .work = work / (double)students});
        members_sort(members, students);
    }
    fitter->arena.failed |= arena.failed;
    arena_free(&arena);
}
