// The work that a fit may do and has done, which stands in for a clock, and its progress reports.
#pragma once

#include <math.h>
#include <stdbool.h>

// Work is counted in about the time that one multiply-add takes in a matrix product.
enum { WORK_PER_NS = 20 };

struct meter {
    double spent, budget;
    const char *stage; // in static storage
    // Called every few milliseconds; false cancels the fit. The share is NaN past the limit. May
    // be NULL.
    bool (*report)(void *context, const char *stage, double share_done);
    void *context;
    bool cancelled;
    double reported; // `spent` at the last report
};

// False once the fit is cancelled.
static inline bool meter_spend(struct meter *meter, double work)
{
    const double work_between_reports = 1e8;
    meter->spent += work;
    if (meter->report && !meter->cancelled &&
        meter->spent - meter->reported >= work_between_reports) {
        double share = meter->spent / meter->budget;
        meter->reported = meter->spent;
        meter->cancelled = !meter->report(meter->context, meter->stage, share < 1 ? share : NAN);
    }
    return !meter->cancelled;
}
