#include "daemon/core/monitor/diagnosis.h"

#include <string.h>
#include <sys/param.h>

#include "daemon/core/base/regression.h"

// A hypothesis explains the errors if it leaves under this share of their excess.
static const double UNEXPLAINED = 0.3;
// The difference in squared errors that tells two hypotheses apart.
static const double DECISIVE = 25;
// Noise is less correlated than this from one row to the next.
static const double WHITE = 0.3;

// How many response times before the errors rose an actuator's fault may have begun.
static const double LEADS[] = {0, 0.125, 0.3, 0.75, 2};

struct examination {
    struct arena arena;
    const struct reference *reference;
    struct record logged;
    struct reference_track track;
    double *corrected;
    double *healthy; // the errors of the logged rows; NaN where there is no judging
    double *errors, *column, *left;
    struct regression regression;
    double count; // of rows judged
};

struct fault_fit {
    struct diagnosis diagnosis;
    size_t onset;
    double excess; // of the squared errors over those of healthy rows
};

// Returns the excess.
static double look_at(struct examination *exam, const struct record *rows)
{
    double squares = 0;
    exam->logged = *rows;
    exam->count = 0;
    memcpy(exam->corrected, rows->rows, rows->count * rows->stride * sizeof(double));
    for (size_t t = 0; t < rows->count; t++) {
        double error = reference_replay(exam->reference, &exam->track, rows, rows, t);
        bool judged =
            !isnan(error) && reference_covers_output(exam->reference, exam->track.predicted);
        exam->healthy[t] = judged ? error : NAN;
        squares += judged ? error * error : 0;
        exam->count += judged;
    }
    return squares - exam->count;
}

// Free the arena whatever the outcome.
static bool begin(struct examination *exam, const struct reference *reference,
                  const struct record *rows)
{
    *exam = (struct examination){.reference = reference};
    struct arena *arena = &exam->arena;
    state_init(&exam->track.state, reference->predictor, arena);
    exam->corrected = arena_doubles(arena, rows->count * rows->stride);
    double **series[] = {&exam->healthy, &exam->errors, &exam->column, &exam->left};
    for (size_t i = 0; i < sizeof series / sizeof *series; i++)
        *series[i] = arena_doubles(arena, rows->count);
    regression_init(&exam->regression, rows->count, 2, reference->predictor->model.kernel, arena);
    return !arena->failed;
}

// Fills `errors`, with 0 where there is no judging, and returns their excess.
static double try_fault(struct examination *exam, const struct diagnosis *fault, size_t onset,
                        size_t end, double *errors)
{
    const struct record *logged = &exam->logged;
    double squares = 0;
    for (size_t t = onset; t < end; t++)
        exam->corrected[t * logged->stride + fault->channel] =
            fault->factor * record_row(logged, t)[fault->channel] + fault->offset;
    struct record corrected = {exam->corrected, logged->count, logged->stride};
    for (size_t t = 0; t < logged->count; t++) {
        double error = reference_replay(exam->reference, &exam->track, &corrected, logged, t);
        errors[t] = isnan(exam->healthy[t]) ? 0 : error;
        squares += errors[t] * errors[t];
    }
    for (size_t t = onset; t < end; t++)
        exam->corrected[t * logged->stride + fault->channel] =
            record_row(logged, t)[fault->channel];
    return isfinite(squares) ? squares - exam->count : INFINITY;
}

// One Gauss-Newton step in the offset, and for a gain in the factor too.
static void improve(struct examination *exam, struct diagnosis *fault, size_t onset)
{
    const struct reference *reference = exam->reference;
    size_t place = MIN(fault->channel, reference->predictor->lags.inputs);
    double width = reference->high[place] - reference->low[place], nudge = 0.01,
           middle = reference->low[place] + width / 2, steps[2] = {0};
    const double nudges[2][2] = {{0, nudge * width}, {nudge, -nudge * middle}};
    exam->regression.rows = exam->logged.count;
    exam->regression.count = 0;
    try_fault(exam, fault, onset, exam->logged.count, exam->errors);
    for (size_t k = 0; k < (fault->hypothesis == HYPOTHESIS_GAIN ? 2 : 1); k++) {
        struct diagnosis nudged = *fault;
        nudged.factor += nudges[k][0];
        nudged.offset += nudges[k][1];
        try_fault(exam, &nudged, onset, exam->logged.count, exam->column);
        for (size_t t = 0; t < exam->logged.count; t++)
            exam->column[t] = exam->errors[t] - exam->column[t];
        regression_add(&exam->regression, exam->column);
    }
    regression_solve(&exam->regression, exam->errors, exam->left, steps);
    for (size_t k = 0; k < 2; k++) {
        fault->factor += steps[k] * nudges[k][0];
        fault->offset += steps[k] * nudges[k][1];
    }
}

// Keeps the best of each hypothesis.
static void refine(struct examination *exam, struct fault_fit *fits, struct fault_fit fit)
{
    if (fit.diagnosis.hypothesis != HYPOTHESIS_HELD)
        improve(exam, &fit.diagnosis, fit.onset);
    fit.excess = try_fault(exam, &fit.diagnosis, fit.onset, exam->logged.count, exam->errors);
    if (fit.excess < fits[fit.diagnosis.hypothesis].excess)
        fits[fit.diagnosis.hypothesis] = fit;
}

static void fit_from(struct examination *exam, struct fault_fit *fits, enum hypothesis hypothesis,
                     size_t channel, size_t onset)
{
    struct fault_fit fit = {{hypothesis, channel, 1}, onset};
    if (hypothesis == HYPOTHESIS_HELD) {
        fit.diagnosis.factor = 0;
        fit.diagnosis.offset = record_row(&exam->logged, onset - (onset > 0))[channel];
    }
    refine(exam, fits, fit);
}

static size_t lead_rows(const struct reference *reference, double responses)
{
    return (size_t)(responses * reference->charts.response_time);
}

// The fault may also date from when it was first seen.
static void fit_all(struct examination *exam, struct fault_fit *fits, size_t onset,
                    size_t first_seen)
{
    const struct reference *reference = exam->reference;
    const struct lags *lags = &reference->predictor->lags;
    for (size_t h = 0; h < HYPOTHESIS_NOISE; h++)
        fits[h].excess = INFINITY;
    fit_from(exam, fits, HYPOTHESIS_BIAS, reference_channel(reference), onset);
    fit_from(exam, fits, HYPOTHESIS_BIAS, reference_channel(reference), first_seen);
    for (size_t input = 0; input < lags->inputs; input++)
        for (size_t i = 0, start = SIZE_MAX; start > 0 && lags->of[input].count; i++) {
            size_t lead = i < sizeof LEADS / sizeof *LEADS
                              ? lags->of[input].first + lead_rows(reference, LEADS[i])
                              : onset;
            start = onset - MIN(onset, lead);
            fit_from(exam, fits, HYPOTHESIS_HELD, input, start);
            fit_from(exam, fits, HYPOTHESIS_OFFSET, input, start);
            fit_from(exam, fits, HYPOTHESIS_GAIN, input, start);
        }
    for (size_t h = HYPOTHESIS_OFFSET; h < HYPOTHESIS_NOISE; h++)
        if (isfinite(fits[h].excess))
            refine(exam, fits, fits[h]);
}

// The likeliest row for the errors' power to have risen at, and that power.
static size_t find_onset(const struct examination *exam, double *power)
{
    size_t onset = 0;
    double count = 0, squares = 0, most = -1;
    *power = 1;
    for (size_t t = exam->logged.count; t-- > 0;) {
        if (isnan(exam->healthy[t]))
            continue;
        squares += exam->healthy[t] * exam->healthy[t];
        double ratio = fmax(1, squares / ++count), likelihood = count * (ratio - 1 - log(ratio));
        if (likelihood > most) {
            most = likelihood;
            onset = t;
            *power = ratio;
        }
    }
    return onset;
}

static bool is_white(const struct examination *exam, size_t onset)
{
    double squares = 0, products = 0;
    for (const double *error = exam->healthy + onset + 1;
         error < exam->healthy + exam->logged.count; error++)
        if (!isnan(error[0] * error[-1])) {
            squares += error[0] * error[0];
            products += error[0] * error[-1];
        }
    return products < WHITE * squares;
}

// What a hypothesis must fit better by, than one that leaves this excess.
static double margin(const struct examination *exam, double excess)
{
    return DECISIVE * exam->reference->charts.colour + fmax(0, excess) / 2;
}

static bool looks_healthy(const struct examination *exam, double excess)
{
    return excess < margin(exam, 0) + UNEXPLAINED * exam->count;
}

// Where a bias and a load fit alike, neither is named.
static enum hypothesis choose(const struct examination *exam, const struct fault_fit *fits,
                              double excess, enum hypothesis earlier)
{
    double least = INFINITY;
    for (size_t h = 0; h < HYPOTHESIS_NOISE; h++)
        least = fmin(least, fits[h].excess);
    double acceptable = least + margin(exam, least);
    if (!(acceptable < excess && least < UNEXPLAINED * (excess + exam->count)))
        return HYPOTHESIS_UNKNOWN;
    if (earlier < HYPOTHESIS_NOISE && fits[earlier].excess < acceptable)
        return earlier;
    enum hypothesis simplest = 0;
    while (!(fits[simplest].excess < acceptable))
        simplest++;
    return simplest == HYPOTHESIS_BIAS && fits[HYPOTHESIS_OFFSET].excess < acceptable
               ? HYPOTHESIS_UNKNOWN
               : simplest;
}

// A filter can take a fault in, so that only its beginning and its end show.
static bool has_just_ended(struct examination *exam, const struct diagnosis *fault, size_t first,
                           size_t end)
{
    if (fault->hypothesis >= HYPOTHESIS_NOISE || end <= first)
        return false;
    double ended = try_fault(exam, fault, first, end, exam->errors);
    // The errors show the end only to within some rows, and each of those would count in full.
    for (size_t step = 16; step > 0; step /= 2)
        for (int side = 0; side < 2; side++) {
            size_t other =
                side ? MIN(end + step, exam->logged.count) : end - MIN(step, end - first);
            double excess = try_fault(exam, fault, first, other, exam->errors);
            end = excess < ended ? other : end;
            ended = fmin(ended, excess);
        }
    return looks_healthy(exam, ended) &&
           ended + margin(exam, ended) <
               try_fault(exam, fault, first, exam->logged.count, exam->errors);
}

static enum outcome examine(struct examination *exam, struct diagnosis *diagnosis,
                            const struct record *rows, bool faint, size_t *faulty)
{
    const struct reference *reference = exam->reference;
    struct fault_fit fits[HYPOTHESIS_NOISE];
    double power;
    look_at(exam, rows);
    size_t risen = rows->count - find_onset(exam, &power);
    struct record near =
        faint ? *rows
              : record_tail(rows, risen + 2 * reference->predictor->span + lead_rows(reference, 4));
    double excess = look_at(exam, &near);
    size_t onset = near.count - risen, first_seen = near.count - MIN(near.count, *faulty);
    if (has_just_ended(exam, diagnosis, first_seen, onset))
        return OUTCOME_ENDED;
    fit_all(exam, fits, onset, first_seen);
    enum hypothesis chosen = choose(exam, fits, excess, diagnosis->hypothesis);
    if (chosen == HYPOTHESIS_UNKNOWN && is_white(exam, onset))
        chosen = HYPOTHESIS_NOISE;
    *diagnosis = chosen < HYPOTHESIS_NOISE
                     ? fits[chosen].diagnosis
                     : (struct diagnosis){chosen, reference_channel(reference), 1};
    diagnosis->power = power;
    diagnosis->explains_all = chosen < HYPOTHESIS_NOISE && looks_healthy(exam, fits[chosen].excess);
    *faulty = risen;
    return OUTCOME_FAULT;
}

enum outcome diagnose(struct diagnosis *diagnosis, const struct reference *reference,
                      const struct record *rows, bool faint, size_t *faulty)
{
    struct examination exam;
    enum outcome outcome = begin(&exam, reference, rows) && rows->count
                               ? examine(&exam, diagnosis, rows, faint, faulty)
                               : OUTCOME_NONE;
    arena_free(&exam.arena);
    return outcome;
}

bool diagnosis_is_rejected(const struct diagnosis *diagnosis, const struct reference *reference,
                           const struct record *rows)
{
    struct examination exam;
    bool rejected = false;
    if (begin(&exam, reference, rows)) {
        double healthy = look_at(&exam, rows), power = fmax(diagnosis->power, 1.5);
        double faulty = diagnosis->hypothesis < HYPOTHESIS_NOISE
                            ? try_fault(&exam, diagnosis, 0, rows->count, exam.errors)
                            : (healthy + exam.count) / power + exam.count * (log(power) - 1);
        rejected = faulty > healthy + margin(&exam, healthy);
    }
    arena_free(&exam.arena);
    return rejected;
}

void diagnosis_archive(struct diagnosis *diagnosis, size_t channels, const struct archive *archive)
{
    ARCHIVE_ENUM(archive, diagnosis, hypothesis, HYPOTHESIS_COUNT);
    archive_bounded(archive, "channel", &diagnosis->channel, channels - 1);
    ARCHIVE(archive, diagnosis, factor);
    ARCHIVE(archive, diagnosis, offset);
    ARCHIVE(archive, diagnosis, power);
}
