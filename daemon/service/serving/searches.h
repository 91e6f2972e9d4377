// Running sessions' searches for better models on spare cores, so that no sample waits for one.
//
// This only saves time. A search that is not back when it is due runs inside that push, with the
// same result.
#pragma once

#include "daemon/service/state/hosted.h"

// For a session whose facts say that it has a search to offload.
void searches_consider(struct hosted_session *hosted);
