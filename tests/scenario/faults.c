#include "tests/scenario/faults.h"

#include <math.h>

enum { FADE_ROWS = 4000 };

const struct process_fault_facts process_faults[PROCESS_FAULTS] = {
    {"bias of 4 deviations", "bias"},         {"stuck sensor", "stuck_sensor", true},
    {"stuck actuator", "no_response", true},  {"gain falls by 20%", "gain"},
    {"gain fades by 20% over 4,000", "gain"}, {"noise doubles", "noise"},
};

void process_feed_faulty(struct process *process, struct run *run, enum process_fault fault,
                         size_t count)
{
    double deviation = hypot(process->kind.noise, process->kind.resolution / sqrt(12));
    process->bias = fault == PROCESS_BIAS ? 4 * deviation : 0;
    process->sensor_stuck = fault == PROCESS_STUCK_SENSOR;
    process->actuator_stuck = fault == PROCESS_STUCK_ACTUATOR;
    process->gain_change = fault == PROCESS_GAIN_STEP ? -0.2 : 0;
    if (fault == PROCESS_NOISE)
        process->kind.noise = hypot(process->kind.noise, sqrt(3) * deviation);
    for (size_t t = 0; t < count; t++) {
        if (fault == PROCESS_GAIN_FADE)
            process->gain_change = -0.2 * fmin(1, (double)t / FADE_ROWS);
        process_feed(process, run, 1);
    }
}

void process_mend(struct process *process)
{
    process->bias = process->gain_change = 0;
    process->sensor_stuck = process->actuator_stuck = false;
    process->kind = *process_named(process->kind.name);
}
