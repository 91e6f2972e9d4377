// Noticing Ctrl-C and the like, so that a command can stop in good order.
#pragma once

// From now on SIGINT, SIGTERM, SIGHUP and SIGPIPE only end waits, and the program ends by that
// signal when the command returns. A second Ctrl-C ends it at once.
void interrupt_catch(void);
// The signal that came, or 0.
int interrupt_signal(void);
