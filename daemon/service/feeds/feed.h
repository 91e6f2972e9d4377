// Delivering results and events to subscribers. What one cannot take is counted, never kept.
#pragma once

#include "daemon/service/state/client_state.h"
#include "daemon/service/state/hosted.h"

struct subscription {
    struct client *client;
    uint64_t number;
    char pattern[WIRE_NAME_SIZE];
    unsigned topics; // a bit for each notice_kind
    size_t every, interval_ms;
    bool packed;
    LIST_HEAD(, feed) feeds;
    LIST_ENTRY(subscription) of_client, of_service;
};

// One subscription on one session.
struct feed {
    struct subscription *subscription;
    struct hosted_session *hosted;
    struct feed_position from; // what came earlier is not wanted
    uint64_t missed_predictions, missed_events;
    uint64_t tested_version, tested_ms;
    // While the past is being read, new results wait here.
    bool is_resuming;
    msgpack_sbuffer parked;
    size_t charged;
    LIST_ENTRY(feed) of_session, of_subscription;
};

// Sends the layout. Returns NULL if memory ran out.
struct feed *feed_open(struct subscription *subscription, struct hosted_session *hosted);
void feed_close(struct feed *feed);
// Opens a feed of a new session for each subscription that matches it.
void feed_attach(struct hosted_session *hosted);
void feed_detach(struct hosted_session *hosted);
bool feed_wants(const struct feed *feed, enum notice_kind kind);
bool feed_has_room(const struct feed *feed, size_t bytes);
// False, and not counted as missed, if there is no room.
bool feed_send_map(struct feed *feed, enum notice_kind kind, const msgpack_object *map);
// Tells each of the client's feeds that has room what it has missed.
void feed_report_missed(struct client *client);

// Results wait until feed_flush, so that many small pushes make one notification.
void feed_results(struct hosted_session *hosted, const double *rows, size_t count);
void feed_flush(struct service *service);
// Flushes, unless a stream of pushes is under way: its results then wait up to a millisecond more.
void feed_end_turn(struct service *service);
// An event that samples raised can be one that a subscriber heard before a crash.
void feed_event(struct hosted_session *hosted, const struct event *event, bool may_repeat);

// For one feed that is resuming. The rows are numbered consecutively.
void feed_send_results(struct feed *feed, const double *rows, size_t count);
void feed_send_event(struct feed *feed, const struct event *event);
// Counts as missed those that it would have been sent.
void feed_miss_results(struct feed *feed, uint64_t first, uint64_t end);
void feed_miss_events(struct feed *feed, uint64_t count);
void feed_go_live(struct feed *feed);
