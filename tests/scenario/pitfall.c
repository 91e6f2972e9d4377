#include "tests/scenario/pitfall.h"

#include <string.h>

enum { MOST_ROWS = 40000 };

struct run run;
struct rig rig;
struct process process;
uint64_t seed;

void pitfall_check(const struct pitfall *pitfall)
{
    seed = pitfall->seed;
    double figure = pitfall->figure();
    ck_assert_msg(figure < pitfall->most, "%s: %g", pitfall->name, figure);
    run_free(&run);
}

void pitfall_start_white(const char *settings, enum plant plant, size_t rows)
{
    run = run_start(settings, MOST_ROWS);
    rig = rig_start(plant, seed);
    run_drive(&run, &rig, rows, 1);
}

void pitfall_start_stepped(const char *name, size_t rows)
{
    run = run_start(SISO "}", MOST_ROWS);
    process = process_start(process_named(name), seed);
    process_feed(&process, &run, rows);
}

void pitfall_hold(double input, size_t rows)
{
    for (double sample[2]; rows > 0; rows--) {
        rig_step(&rig, input, sample);
        run_push(&run, sample, 1);
    }
}

void pitfall_corrupt(size_t channel, double value, size_t rows)
{
    for (double sample[2]; rows > 0; rows--) {
        rig_step(&rig, rig_white(&rig), sample);
        sample[channel] = value;
        run_push(&run, sample, 1);
    }
}

void pitfall_rest(double level, size_t rows)
{
    for (double sample[2]; rows > 0; rows--) {
        process_drive(&process, level, sample);
        run_push(&run, sample, 1);
    }
}

double pitfall_error(size_t rows)
{
    return run_rmse(&run, rows) / rig.process_noise;
}

double pitfall_flagged(size_t rows)
{
    double count = 0;
    for (size_t t = run.sink.count - rows; t < run.sink.count; t++)
        count += ((unsigned)run_result(&run, t)[RESULT_FLAGS] & RESULT_SPIKE) != 0;
    return count;
}

double pitfall_events(const char *kind, uint64_t from)
{
    double count = 0;
    for (size_t i = 0; i < run.event_count && i < RUN_EVENTS; i++)
        count += run.events[i].seq >= from && strcmp(run.events[i].kind, kind) == 0;
    return count;
}

double pitfall_adequate(void)
{
    return value_is_text(value_get(run_status(&run), "verdict"), "adequate");
}

double pitfall_selected_error(void)
{
    run_command(&run, "freeze", "{}");
    return process_step_error(&process, &run);
}
