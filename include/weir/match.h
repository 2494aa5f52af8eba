/* Matched messages of any size, in the vocabulary of Portals 4.
 *
 * A target appends entries to a list; a put or get takes the first entry that matches. A put that
 * matches nothing is kept, within overflow_bytes, for an entry appended later. One sender's puts
 * and gets are matched in the order they were made. */
#ifndef WEIR_MATCH_H
#define WEIR_MATCH_H

#include <weir/queue.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WEIR_ANY_PEER = -1
};

enum weir_match_flags {
    /* For entries, puts and gets. */
    WEIR_MATCH_QUIET = 1 << 0,       /* Events only for failures; the counter still counts. */
    WEIR_MATCH_COUNT_BYTES = 1 << 1, /* The counter adds bytes rather than 1. */
    /* For puts. */
    WEIR_MATCH_ACK = 1 << 2, /* Complete with ACK, after SEND, rather than with SEND. */
    /* For entries. */
    WEIR_MATCH_PERSISTENT = 1 << 3,   /* Stay linked, rather than match once. */
    WEIR_MATCH_MANAGE_LOCAL = 1 << 4, /* Persistent; pack messages end to end, ignoring offsets. */
    WEIR_MATCH_OVERFLOW = 1 << 5,     /* A locally managed block for puts that match nothing yet. */
    WEIR_MATCH_REARM = 1 << 6,        /* An overflow block links itself again after AUTO_FREE. */
    WEIR_MATCH_NO_TRUNCATE = 1 << 7,  /* A message that does not fit does not match. */
    WEIR_MATCH_SERVE_GETS = 1 << 8,   /* Match gets rather than puts... */
    WEIR_MATCH_SERVE_PUTS = 1 << 9,   /* ...or, with this too, both. */
    WEIR_MATCH_LIFE_EVENTS = 1 << 10, /* Also give LINK, AUTO_UNLINK and AUTO_FREE. */
};

/* An entry, a put or a get. The buffer belongs to Weir until the operation's last event. */
struct weir_match {
    size_t size;
    int peer; /* An entry may say WEIR_ANY_PEER. */
    unsigned flags;
    void *buffer;
    size_t length;
    uint64_t match_bits;
    uint64_t ignore_bits; /* Entries: the bits that need not agree. */
    uint64_t min_free;    /* Locally managed entries unlink when less than this is left. */
    uint64_t offset;      /* Puts and gets: into the entry's buffer. */
    uint64_t header_data; /* Puts: handed to the target in its event. */
    unsigned queue;
    unsigned counter; /* 0 for none. */
    void *user;
};

/* Each gives WEIR_AGAIN when max_operations puts and gets are outstanding or have unpolled events.
 */
WEIR_API enum weir_status weir_match_put(struct weir_context *context, const struct weir_match *put,
                                         uint64_t *operation);
/* A get that finds no entry is retried get_retries times, and then fails with WEIR_ERR_NO_MATCH. */
WEIR_API enum weir_status weir_match_get(struct weir_context *context, const struct weir_match *get,
                                         uint64_t *operation);

WEIR_API enum weir_status weir_match_append(struct weir_context *context,
                                            const struct weir_match *entry, uint64_t *operation);
/* Gives WEIR_AGAIN while a transfer or a kept message uses the entry's buffer, and
 * WEIR_ERR_NO_MATCH if the entry has already gone. */
WEIR_API enum weir_status weir_match_unlink(struct weir_context *context, uint64_t operation);

/* The everyday case: a put and a use-once entry, with the tag as match bits. Both block until their
 * own operation ends, and its event is theirs alone. `event` may be NULL. */
#define WEIR_ANY_TAG UINT64_MAX
WEIR_API enum weir_status weir_tag_send(struct weir_context *context, int peer, uint64_t tag,
                                        const void *data, size_t length);
WEIR_API enum weir_status weir_tag_receive(struct weir_context *context, int peer, uint64_t tag,
                                           void *buffer, size_t length, struct weir_event *event);

#ifdef __cplusplus
}
#endif
#endif
