// The kinds of notification that a subscription brings. The first few are its topics.
#pragma once

enum notice_kind { NOTICE_PREDICTIONS, NOTICE_TESTS, NOTICE_EVENTS, NOTICE_LAYOUT, NOTICE_MISSED };
// A set of topics has bit N for kind N.
enum { TOPIC_COUNT = NOTICE_LAYOUT, ALL_TOPICS = (1 << TOPIC_COUNT) - 1 };

// By kind, and ending in NULL.
extern const char *const notice_names[], *const topic_names[];
