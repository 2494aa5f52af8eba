/* A one-way stream of records, such as a database ships to its replica. stream.c implements it.
 * This file is given: the check uses its own copy. */
#ifndef STREAM_H
#define STREAM_H

#include "link.h"
#include "variant.h"

enum {
    PRODUCER,
    CONSUMER,
};

/* A record crosses as one SEND for each fragment. */
struct fragment {
    uint32_t record; /* From 1. */
    uint8_t index;   /* From 0. */
    uint8_t count;   /* Of the record's fragments. */
#ifdef SYNC
    bool sync;
#endif
    uint64_t payload;
};

/* A credit message. */
struct grant {
#ifdef NARROW_GRANTS
    unsigned credits : 2;
#else
    unsigned credits;
#endif
};

/* Both ends. */
void stream_open(struct link *link);
#ifdef SLEEP
void stream_allow_sleep(void);
#endif

/* The producer. Returns when every fragment has been posted. */
void stream_send(const struct fragment *fragments);

/* The consumer. Handles a completion, if there is one. */
void stream_serve(void);

/* In main.c: hands the application the next `count` fragments. */
void deliver(const struct fragment *const *fragments, unsigned count);

#endif
