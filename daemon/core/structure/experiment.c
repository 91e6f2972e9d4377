#include "daemon/core/structure/experiment.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/core/base/regression.h"
#include "daemon/core/base/sort.h"
#include "daemon/core/structure/linear_start.h"

// An input has nothing of its own if a simple rule leaves less than this share of its variance.
static const double PREDICTABLE = 0.01;
// Integral action leaves at most this share of what proportional and derivative action do.
static const double INTEGRAL_SHARE = 0.1;
// A controller's law accounts for at least this share of the output's innovations. From the
// second on, a model could win by learning it.
static const double LEAST_CONTROL = 0.1, LEAKING_CONTROL = 0.3;
static const double SIGNIFICANT = 4; // standard deviations
// A change of this many times the input's mean one is a jump, as when a set point steps.
static const double JUMP = 6;

enum { FEWEST_ROWS = 48, MOST_LAGS = 8, MOST_COLUMNS = 48, STEP_ROWS = 400, LEVEL_POINTS = 256 };

struct examination {
    struct arena arena;
    const struct series *series;
    struct regression regression;
    double *residual, *scratch[2];
};

static bool examination_init(struct examination *exam, const struct series *series)
{
    *exam = (struct examination){.series = series};
    regression_init(&exam->regression, series->count, MAX(MOST_COLUMNS, 2 * series->inputs + 2) + 1,
                    series->kernel, &exam->arena);
    exam->residual = series_new_column(series, &exam->arena);
    for (size_t i = 0; i < 2; i++)
        exam->scratch[i] = series_new_column(series, &exam->arena);
    return !exam->arena.failed;
}

// Starts a regression on a constant, over the rows from `first` on.
static void begin(struct examination *exam, size_t first)
{
    exam->regression.rows = exam->series->count - first;
    exam->regression.count = 0;
    regression_add(&exam->regression, exam->series->ones);
}

static double unexplained(struct examination *exam, const double *target)
{
    return regression_solve(&exam->regression, target, exam->residual, NULL);
}

// A sine, alone of all signals, follows from two of its past values at any spacing.
static bool is_one_sine(struct examination *exam, const double *u)
{
    for (size_t spacing = exam->series->count / 7; spacing > 0; spacing /= 3) {
        begin(exam, 2 * spacing);
        double whole = unexplained(exam, u + 2 * spacing);
        regression_add(&exam->regression, u + spacing);
        regression_add(&exam->regression, u);
        if (!(unexplained(exam, u + 2 * spacing) < 2 * PREDICTABLE * whole))
            return false;
    }
    return true;
}

// Whether the input's steps are a PID law on the output, with integral action about one value.
static bool holds_set_point(struct examination *exam, const double *u)
{
    const struct series *series = exam->series;
    size_t first = series->count / 8;
    const double *y = series->columns[series->inputs];
    double *u_steps = exam->scratch[0], *y_steps = exam->scratch[1];
    series->kernel->combine(u_steps, 1, u, -1, u - 1, series->count);
    series->kernel->combine(y_steps, 1, y, -1, y - 1, series->count);
    begin(exam, first);
    double whole = unexplained(exam, u_steps + first);
    for (size_t lag = 0; lag < 3; lag++)
        regression_add(&exam->regression, y_steps + first - lag);
    double without = unexplained(exam, u_steps + first);
    regression_add(&exam->regression, y + first);
    return without > 1e-12 * whole && unexplained(exam, u_steps + first) < INTEGRAL_SHARE * without;
}

static void find_collinear(struct examination *exam, struct input_findings *findings)
{
    const struct series *series = exam->series;
    double coefficients[CHANNEL_LIMIT + 1], spreads[CHANNEL_LIMIT];
    begin(exam, 0);
    for (size_t i = 0; i < series->inputs; i++)
        spreads[i] = sqrt(unexplained(exam, series->columns[i]));
    for (size_t i = 0; i < series->inputs; i++) {
        double left =
            regression_solve(&exam->regression, series->columns[i], exam->residual, coefficients);
        regression_add(&exam->regression, series->columns[i]);
        if (!(left < PREDICTABLE * spreads[i] * spreads[i]))
            continue;
        size_t partner = 0;
        for (size_t j = 1; j < i; j++)
            if (fabs(coefficients[1 + j]) * spreads[j] >
                fabs(coefficients[1 + partner]) * spreads[partner])
                partner = j;
        findings[i].flaw = findings[partner].flaw = INPUT_COLLINEAR;
        findings[i].partner = partner;
        findings[partner].partner = i;
    }
}

static void find_levels(struct input_findings *found, const struct series *series, size_t input)
{
    const double *u = series->columns[input];
    double sorted[LEVEL_POINTS], least = 0, most = 0;
    for (size_t i = 0; i < LEVEL_POINTS; i++)
        sorted[i] = u[i * series->count / LEVEL_POINTS];
    for (size_t t = 0; t < series->count; t++) {
        least = MIN(least, u[t]);
        most = MAX(most, u[t]);
    }
    sort_ascending(sorted, LEVEL_POINTS);
    double low = sorted[LEVEL_POINTS / 5], high = sorted[4 * LEVEL_POINTS / 5];
    bool rare = high - low < (most - least) / 10; // as with pulses
    found->low = series->origins[input] + (rare ? least : low);
    found->high = series->origins[input] + (rare ? most : high);
}

static bool is_dense(const struct series *series)
{
    return series->count >= FEWEST_ROWS && 10 * series->measured > 9 * series->count;
}

static void find_flaws(struct examination *exam, struct input_findings *findings)
{
    const struct series *series = exam->series;
    for (size_t i = 0; i < series->inputs; i++) {
        findings[i] = (struct input_findings){0};
        find_levels(&findings[i], series, i);
        if (!(findings[i].high > findings[i].low))
            findings[i].flaw = INPUT_CONSTANT;
        else if (series->count >= FEWEST_ROWS && is_one_sine(exam, series->columns[i]))
            findings[i].flaw = INPUT_ONE_SINE;
        else if (is_dense(series) && holds_set_point(exam, series->columns[i]))
            findings[i].flaw = INPUT_FIXED_SET_POINT;
        findings[i].feedback = findings[i].same_row = findings[i].flaw == INPUT_FIXED_SET_POINT;
    }
    if (series->count >= FEWEST_ROWS)
        find_collinear(exam, findings);
}

// The plant's response to a step, after its own row, where that is largest.
static double later_response(const struct linear_model *plant, size_t input)
{
    double buffer[2 + STEP_ROWS] = {0}, *step = buffer + 2, a[2], peak = 0;
    const double *b = plant->coefficients + 2 * input;
    memcpy(a, linear_poles(plant), sizeof a);
    linear_stabilize(a, 2);
    for (size_t t = 0; t < STEP_ROWS; t++)
        step[t] = b[0] + (t ? b[1] : 0);
    linear_filter(step, STEP_ROWS, a, 2);
    for (size_t t = 0; t < STEP_ROWS; t++)
        peak = fabs(step[t]) > fabs(peak) ? step[t] : peak;
    return peak;
}

// How the innovations of an input and the output go together, on the rows where the input's is
// within bounds.
struct link {
    double slope, share; // of the output's variance
    bool significant;
};

static struct link link_innovations(const struct examination *exam, const double *u,
                                    const double *y, double least, double most)
{
    double shared = 0, u_squares = 0, y_squares = 0, rows = 0;
    for (size_t t = 0; t < exam->regression.rows; t++)
        if (fabs(u[t]) >= least && fabs(u[t]) < most) {
            shared += u[t] * y[t];
            u_squares += u[t] * u[t];
            y_squares += y[t] * y[t];
            rows++;
        }
    double share = shared / u_squares * shared / y_squares;
    return (struct link){shared / u_squares, share,
                         share * (rows - (double)exam->regression.count) >
                             SIGNIFICANT * SIGNIFICANT};
}

// A controller opposes the plant. So can a plant's own quick answer, but that is seldom the lesser
// part of its response, and it answers a jump of the input like any other change.
// Returns the share of the output's innovations that a controller's law accounts for, or 0.
static double controller_share(const struct examination *exam, const double *u, const double *y,
                               double later)
{
    double jump = 0;
    for (size_t t = 0; t < exam->regression.rows; t++)
        jump += JUMP * fabs(u[t]) / (double)exam->regression.rows;
    struct link all = link_innovations(exam, u, y, 0, INFINITY);
    struct link calm = link_innovations(exam, u, y, 0, jump),
                jumps = link_innovations(exam, u, y, jump, INFINITY);
    double answered = fabs(jumps.slope / calm.slope);
    bool controller = (calm.share > 0.5 && answered < 0.1) ||
                      (later / calm.slope < 0 && answered < 0.25) ||
                      (all.share < 0.5 && later / all.slope < -2);
    return controller && calm.significant ? calm.share : 0;
}

// What is new in the output may go with what is new in an input, in the same row or the next.
static void find_feedback(struct examination *exam, struct input_findings *findings)
{
    const struct series *series = exam->series;
    size_t lags =
        MAX(2, MIN(MOST_LAGS, MIN(MOST_COLUMNS, series->count / 6) / (series->inputs + 1)));
    struct linear_model plant = {lags_uniform(series->inputs, 1, 2, 2, 1)};
    static const struct lag_limits open;
    bool known = lags_regressors(&plant.lags) <= LINEAR_TERM_LIMIT &&
                 linear_start(&plant, series,
                              &(struct linear_request){LINEAR_SENSOR_NOISE, .delay_limits = &open});
    begin(exam, lags + 1);
    for (size_t c = 0; c <= series->inputs; c++)
        for (size_t lag = 1; lag <= lags; lag++)
            regression_add(&exam->regression, series->columns[c] + lags - lag);
    double *y = exam->scratch[0], *now = exam->scratch[1], *next = exam->residual;
    size_t rows = exam->regression.rows;
    regression_solve(&exam->regression, series->columns[series->inputs] + lags, y, NULL);
    for (size_t i = 0; i < series->inputs; i++) {
        struct input_findings *found = &findings[i];
        double own = regression_solve(&exam->regression, series->columns[i] + lags, now, NULL);
        regression_solve(&exam->regression, series->columns[i] + lags + 1, next, NULL);
        series->kernel->add_scaled(next, -series->kernel->dot(next, now, rows) / own, now, rows);
        double later = known ? later_response(&plant, i) : 0;
        struct link same = link_innovations(exam, now, y, 0, INFINITY);
        double share = controller_share(exam, now, y, later);
        found->same_row |= share > LEAKING_CONTROL;
        found->immediate = same.significant && !found->same_row;
        found->feedback =
            found->same_row || share > LEAST_CONTROL ||
            (!found->immediate && controller_share(exam, next, y, later) > LEAST_CONTROL);
    }
}

static bool examine(struct input_findings *findings, const struct series *series, bool wholly)
{
    struct examination exam;
    bool opened = examination_init(&exam, series);
    if (opened)
        find_flaws(&exam, findings);
    if (opened && wholly && is_dense(series))
        find_feedback(&exam, findings);
    // No controller acts on an output that is seldom measured.
    for (size_t i = 0; opened && !is_dense(series) && i < series->inputs; i++)
        findings[i].immediate = series->count >= FEWEST_ROWS;
    arena_free(&exam.arena);
    return opened;
}

bool experiment_examine(struct input_findings *findings, const struct series *series)
{
    return examine(findings, series, true);
}

bool experiment_find_flaws(struct input_findings *findings, const struct series *series)
{
    return examine(findings, series, false);
}

void input_findings_archive(struct input_findings *findings, const struct archive *archive)
{
    ARCHIVE_ENUM(archive, findings, flaw, INPUT_FLAW_COUNT);
    archive_bounded(archive, "partner", &findings->partner, CHANNEL_LIMIT - 1);
    ARCHIVE(archive, findings, feedback);
    ARCHIVE(archive, findings, same_row);
    ARCHIVE(archive, findings, immediate);
    ARCHIVE(archive, findings, low);
    ARCHIVE(archive, findings, high);
}
