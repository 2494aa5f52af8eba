/* The matching layer's part of a fingerprint. See fingerprint.c. */
#ifndef WEIR_MATCH_FINGERPRINT_H
#define WEIR_MATCH_FINGERPRINT_H

#include "base/fingerprint.h"
#include "match/matcher.h"

/* Between two API calls. The program adds what is in its own buffers. */
void weir_matcher_fingerprint(const struct weir_context *context, struct weir_fingerprint *print);
/* In queue.c, which alone knows what a queue is. */
void weir_queues_fingerprint(const struct weir_matcher *matcher, struct weir_fingerprint *print);

#endif
