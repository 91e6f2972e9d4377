// Faults to put into a simulated rig.
#pragma once

#include "tests/scenario/process.h"

enum process_fault {
    PROCESS_BIAS,
    PROCESS_STUCK_SENSOR,
    PROCESS_STUCK_ACTUATOR,
    PROCESS_GAIN_STEP,
    PROCESS_GAIN_FADE,
    PROCESS_NOISE,
    PROCESS_FAULTS
};

extern const struct process_fault_facts {
    const char *name;
    const char *named; // the alarm that it should end up as
    bool opens_loop;
} process_faults[PROCESS_FAULTS];

// The fault begins with the first of these samples, and stays.
void process_feed_faulty(struct process *process, struct run *run, enum process_fault fault,
                         size_t count);
void process_mend(struct process *process);
