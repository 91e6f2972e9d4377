// Named numbers for health and metrics. Each is declared where it is counted, and belongs to the
// loop's thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct counter {
    const char *name, *help;
    bool is_gauge; // a present amount, where the others only rise
    uint64_t value;
    struct counter *next;
};

void counter_register(struct counter *counter);
// In order of name.
const struct counter *counter_first(void);

#define COUNTER_OF_KIND(name, help, is_gauge)                                                      \
    static struct counter name##_counter = {#name, help, is_gauge};                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        counter_register(&name##_counter);                                                         \
    }

// At file scope, COUNTER(samples, "...") declares `samples_counter`.
#define COUNTER(name, help) COUNTER_OF_KIND(name, help, false)
#define GAUGE(name, help) COUNTER_OF_KIND(name, help, true)
