// The topic `tests`: a session's full status, sent when it has changed and the interval has passed.
#pragma once

#include "daemon/service/state/hosted.h"

// Starts on the tests if any are due. Returns whether some are still owed.
bool feed_send_tests(struct hosted_session *hosted);
