#include "clients/cli/base/interrupt.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t interruption;

static void note_interruption(int number)
{
    interruption = number;
}

void interrupt_catch(void)
{
    struct sigaction action = {.sa_handler = note_interruption,
                               .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    // These stay ignored if they were, as under nohup.
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    action.sa_flags = SA_RESTART; // one failed fwrite can raise it twice
    if (signal(SIGPIPE, SIG_IGN) != SIG_IGN)
        sigaction(SIGPIPE, &action, NULL);
}

int interrupt_signal(void)
{
    return interruption;
}
