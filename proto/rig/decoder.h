// Turning the bytes that a rig sends into one session's samples, in any record format.
//
// A record that cannot be read is reported and becomes a gap; its values never reach another
// column. Memory is bounded. The decoder reads no clock: the caller tells it the time.
#pragma once

#include "proto/rig/handler.h"
#include "proto/rig/settings.h"

struct decoder;

// `layout` is the session's, as `open` replies it. The values in `settings` must outlive the
// decoder. Returns NULL on failure.
struct decoder *decoder_new(const struct rig_settings *settings, const msgpack_object *layout,
                            const struct decoder_handler *handler, struct error *error);
void decoder_free(struct decoder *decoder);

// Takes bytes of a stream, split anywhere. False if the records can no longer be told apart, after
// which the caller ends the stream.
bool decoder_push(struct decoder *decoder, const char *bytes, size_t size);
// Takes a datagram or a message, whose end also ends a record.
void decoder_message(struct decoder *decoder, const char *bytes, size_t size);

// Ends a stream. After a closed one the series goes on; after a broken one there is a gap.
void decoder_end(struct decoder *decoder, enum decoder_ending ending);
// Says that an unknown number of records went missing here.
void decoder_interrupt(struct decoder *decoder);

enum { DECODER_TICK_MS = 50 };

// Hands over the samples that are ready. Call it after each round of input, and every
// DECODER_TICK_MS while it returns true, for samples that are waiting. UINT64_MAX ends all waiting.
bool decoder_flush(struct decoder *decoder, uint64_t now_ms);

// Writes one map of what the decoder carries from message to message: a gap that awaits its sample,
// and samples that await their other fields. Call it after decoder_flush.
void decoder_save(const struct decoder *decoder, struct writer *writer);
// Gives that to a new decoder for the same layout, whose caller goes on with the same clock.
// The layout of text is not in it.
void decoder_restore(struct decoder *decoder, const msgpack_object *saved);
