// What packet ids tell about a message of QoS 1: that it came before, or that others went missing.
//
// A broker resends what it has not seen acknowledged, under the old ids. Mosquitto also numbers
// each message before it finds the client's queue full, so its ids jump exactly where it dropped
// some. Every call belongs in a transaction of the spool.
#pragma once

#include <mosquitto.h>

#include "clients/mqtt/spool.h"

struct receipts {
    struct spool *spool;
    uint16_t last_id; // or 0
    unsigned streak;  // of ids that followed one another
    bool resuming;    // nothing new has come on this connection
    bool changed;
};

void receipts_open(struct receipts *receipts, struct spool *spool);
void receipts_save(struct receipts *receipts);
void receipts_connected(struct receipts *receipts, bool session_present);

struct receipt {
    bool is_repeat;
    bool after_gap;   // messages may be missing before this one
    unsigned dropped; // at least so many, where the ids can be believed
};

struct receipt receipts_take(struct receipts *receipts, const struct mosquitto_message *message);
