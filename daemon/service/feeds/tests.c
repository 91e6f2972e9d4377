#include "daemon/service/feeds/tests.h"

#include "daemon/service/feeds/feed.h"
#include "daemon/service/state/session_status.h"
#include "daemon/service/workers/task.h"

static bool owes_tests(const struct feed *feed)
{
    return feed_wants(feed, NOTICE_TESTS) && feed->tested_version != feed->hosted->version;
}

static bool tests_are_due(const struct feed *feed)
{
    return owes_tests(feed) && feed_has_room(feed, 0) &&
           (!feed->tested_version || uv_now(feed->hosted->service->loop) - feed->tested_ms >=
                                         feed->subscription->interval_ms);
}

// A subscriber with no room gets the then latest tests once it has some, so none count as missed.
static void end_tests(struct task *task)
{
    struct hosted_session *hosted = task->hosted;
    writer_end(&task->reply);
    writer_end(&task->reply);
    msgpack_unpacked tree = {0};
    const msgpack_object *body = writer_decode(&task->reply, &tree);
    feed_flush(task->service);
    struct feed *feed;
    LIST_FOREACH (feed, &hosted->feeds, of_session) {
        if (body && tests_are_due(feed) && feed_send_map(feed, NOTICE_TESTS, body)) {
            feed->tested_version = hosted->version;
            feed->tested_ms = uv_now(task->service->loop);
        }
    }
    msgpack_unpacked_destroy(&tree);
    hosted->is_testing = false;
    task_finish(task);
}

static void write_tests(struct task *task)
{
    session_write_status(task->hosted->core, SESSION_FULL, &task->reply);
}

static void start_tests(struct task *task)
{
    writer_map(&task->reply, "status");
    status_write_own(task->hosted, &task->reply);
    task_work(task, write_tests, TASK_COSTLY, end_tests);
}

bool feed_send_tests(struct hosted_session *hosted)
{
    bool owed = false, due = false;
    struct feed *feed;
    LIST_FOREACH (feed, &hosted->feeds, of_session) {
        owed = owed || owes_tests(feed);
        due = due || tests_are_due(feed);
    }
    struct task *task = due && !hosted->is_testing ? task_for_session(hosted, sizeof *task) : NULL;
    if (task) {
        hosted->is_testing = true;
        task_enqueue(task, start_tests);
    }
    return owed;
}
