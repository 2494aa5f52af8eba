/* What each rank's matching layer last said to each peer, and heard from it. No ledger has these
 * numbers, so they are read from the envelopes that posts and arrivals record. */
#ifndef WEIR_DOCTOR_DIALOGUE_H
#define WEIR_DOCTOR_DIALOGUE_H

#include "audit/books.h"
#include "match/envelope.h"
#include "trace/trace.h"

struct weir_dialogue {
    uint32_t numbered, accepted; /* How many puts and gets it has sent, and knows were accepted. */
    struct weir_mark asked;      /* The post of the last. */
    struct weir_mark heard;      /* The last arrival of any sort... */
    struct weir_mark resumed;    /* ...of a RESUME that no REFUSE has followed... */
    struct weir_mark prompted;   /* ...and of a PULL or an OFFER, while it has yet to act. */
    uint32_t puller;             /* That PULL's handle... */
    uint64_t pulled;             /* ...and how many bytes it asked for. */
    struct weir_mark
        relented; /* When it stopped refusing, if the refused message has not come again. */
};

/* For a post or an arrival. False unless it is a message of the matching layer. */
bool weir_envelope_recorded(struct weir_envelope *envelope, const struct weir_moment *moment);

GHashTable *weir_dialogues_new(void);
void weir_dialogues_note(GHashTable *dialogues, const struct weir_moment *moment);
/* All zero if the trace has none of it. */
struct weir_dialogue weir_dialogue_of(GHashTable *dialogues, uint32_t rank, int32_t peer);

#endif
