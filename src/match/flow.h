/* Flow control between matching layers.
 *
 * Credits bound what is in the transport's buffers, but the transport hands every message on at
 * once. What bounds the messages that no entry has asked for yet? The target may refuse one. It
 * then drops that sender's later puts and gets too, to keep their order, until it has room and says
 * RESUME; the sender, which keeps each message until it hears that it was accepted, goes back and
 * sends them all again. Answers and control messages are never refused. */
#ifndef WEIR_MATCH_FLOW_H
#define WEIR_MATCH_FLOW_H

#include "match/matcher.h"

/* Functions that take a peer's message give NULL, or what is wrong with it. */

/* outbox.c: the sender. */
void weir_outbox_add(struct weir_exchange *exchange);
/* A put or get has left the lane's queue. */
void weir_outbox_posted(struct weir_match_peer *peer);
const char *weir_outbox_accepted(struct weir_match_peer *peer, uint32_t accepted);
const char *weir_outbox_refused(struct weir_match_peer *peer);
const char *weir_outbox_resumed(struct weir_match_peer *peer);
bool weir_outbox_is_held_up(const struct weir_match_peer *peer);
void weir_outbox_reset(struct weir_match_peer *peer);

/* inbox.c: the target. */
const char *weir_inbox_receive(struct weir_match_peer *peer, const struct weir_envelope *envelope,
                               const void *data);
/* Call whenever room has appeared or the lists have changed. */
void weir_inboxes_review(struct weir_context *context);
void weir_inbox_reset(struct weir_match_peer *peer);

#endif
