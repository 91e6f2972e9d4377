#include "proto/rpc/notice.h"

#include <stddef.h>

#define TOPICS "predictions", "tests", "events"

const char *const topic_names[] = {TOPICS, NULL};
const char *const notice_names[] = {TOPICS, "layout", "missed", NULL};
