// Keeping long work out of the way of the loop, and of the rigs' own programs on the same machine.
#pragma once

enum priority {
    PRIORITY_AWAITED,    // somebody is waiting for it, and nothing else needs the core
    PRIORITY_BEHIND,     // gives way to replies
    PRIORITY_READING,    // gives way to samples too
    PRIORITY_SPARE_TIME, // nobody is waiting
};

// Applies to the calling thread for good. If the system refuses, the thread goes on as it was.
void priority_set(enum priority priority);
