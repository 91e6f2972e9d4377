// The work that a fit may do and has done, which stands in for a clock, and its progress reports.
#pragma once

#include <math.h>
#include <stdbool.h>

// Work is counted in about the time that one multiply-add takes in a matrix product.
enum { WORK_PER_NS = 20 };

struct budget {
    double spent, limit;
    const char *stage; // in static storage
    // Called every few milliseconds; false cancels the fit. The share is NaN past the limit. May
    // be NULL.
    bool (*report)(void *context, const char *stage, double share_done);
    void *context;
    bool cancelled;
    double reported; // `spent` at the last report
};

// False once the fit is cancelled.
static inline bool budget_spend(struct budget *budget, double work)
{
    const double work_between_reports = 1e8;
    budget->spent += work;
    if (budget->report && !budget->cancelled &&
        budget->spent - budget->reported >= work_between_reports) {
        double share = budget->spent / budget->limit;
        budget->reported = budget->spent;
        budget->cancelled =
            !budget->report(budget->context, budget->stage, share < 1 ? share : NAN);
    }
    return !budget->cancelled;
}
