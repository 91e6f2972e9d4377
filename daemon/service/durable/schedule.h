// When each session gets a new snapshot in the journal.
#pragma once

#include "daemon/service/state/hosted.h"

// How many snapshots to start together.
enum { SCHEDULE_AT_ONCE = 16 };

// Takes one as soon as the session is free.
void schedule_snapshot(struct hosted_session *hosted);
// Takes one if the entries since the last have grown too large or too slow to replay.
void schedule_consider(struct hosted_session *hosted);
// Takes one, and returns true, if the entries since the last are old.
bool schedule_if_old(struct hosted_session *hosted);
// Takes one of each of the first `most` sessions whose entries were lost.
void schedule_mend_holes(struct service *service, size_t most);
void schedule_each_second(struct service *service);
// Whether few enough are waiting for the disk.
bool schedule_has_room(const struct service *service);
