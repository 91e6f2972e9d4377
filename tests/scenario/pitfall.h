// Helpers for scenarios with one session and one rig. A pitfall is such a scenario as a row of a
// table: it gives one figure, which must stay under a bound.
#pragma once

#include "tests/scenario/process.h"
#include "tests/unit/suite.h"

#define SISO "{inputs: [u], outputs: [y]"
#define SMALL SISO ", lags: [2, 1, 1]}"

struct pitfall {
    const char *name;
    double (*figure)(void);
    uint64_t seed;
    double most;
};

#define PITFALL(figure, seed, most)                                                                \
    {                                                                                              \
#figure, figure, seed, most                                                                \
    }

#define PITFALL_SUITE(name, rows)                                                                  \
    START_TEST(the_figure_stays_in_bounds)                                                         \
    {                                                                                              \
        pitfall_check(&(rows)[_i * SUITE_STRIDE]);                                                 \
    }                                                                                              \
    END_TEST                                                                                       \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        tcase_add_loop_test(suite_register(#name, NULL, 0), the_figure_stays_in_bounds, 0,         \
                            sizeof(rows) / sizeof *(rows) / SUITE_STRIDE);                         \
    }

// Each scenario has a process of its own, and so these to itself.
extern struct run run;
extern struct rig rig;
extern struct process process;
extern uint64_t seed;

void pitfall_check(const struct pitfall *pitfall);

// Each starts the session and a rig, and feeds it so many rows.
void pitfall_start_white(const char *settings, enum plant plant, size_t rows);
void pitfall_start_stepped(const char *name, size_t rows);
// The first two are for `rig`, and the third for `process`.
void pitfall_hold(double input, size_t rows);
void pitfall_corrupt(size_t channel, double value, size_t rows);
void pitfall_rest(double level, size_t rows);
// Over the last rows: the RMSE in units of the noise, and the results flagged as spikes.
double pitfall_error(size_t rows);
double pitfall_flagged(size_t rows);
double pitfall_events(const char *kind, uint64_t from);
double pitfall_adequate(void);
// Freezes the session, and gives its step error.
double pitfall_selected_error(void);
