// Finding a daemon and its token, connecting, and connecting again.
#pragma once

#include "clients/c/handle.h"

// True if the connection had broken and is now restored, so that the caller should try again.
bool connect_again(struct narx *narx);
