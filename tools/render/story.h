/* A story is what a sequence diagram tells: a few ranks, and few enough of their events to read.
 * story.c chooses them, captions.c puts them in words, and sequence.c draws them. */
#ifndef WEIR_RENDER_STORY_H
#define WEIR_RENDER_STORY_H

#include "render/overview.h"

enum {
    WEIR_MOST_LIFELINES = 16,
    WEIR_LONGEST_QP_CHAIN = 6,
};

enum weir_arrow {
    WEIR_ARROW_NONE,
    WEIR_ARROW_HANDSHAKE,
    WEIR_ARROW_SEND,
    WEIR_ARROW_RING,
    WEIR_ARROW_CREDIT,
    WEIR_ARROW_WRITE,
    WEIR_ARROW_READ,
    WEIR_ARROW_ATOMIC,
    WEIR_ARROWS,
};

struct weir_scene {
    struct weir_record record;
    uint64_t skipped; /* How many were left out just before it. */
    int64_t balance;  /* After a post, of what paid for it; or -1. */
    /* QPs change state in bursts, which are told as one: each lane's states, in order. */
    uint8_t chain[WEIR_LANES][WEIR_LONGEST_QP_CHAIN], chain_length[WEIR_LANES];
    char text[64]; /* The start of a failure's or a fault's. */
};

struct weir_story {
    const struct weir_trace *trace;
    struct weir_overview overview;
    uint32_t ranks[WEIR_MOST_LIFELINES]; /* In order. */
    size_t rank_count;
    GArray *scenes;
};

/* The story must be cleared, even after a failure. */
enum weir_status weir_story_choose(struct weir_story *story, const struct weir_trace *trace,
                                   const struct weir_filter *filter, struct weir_error *error);
void weir_story_clear(struct weir_story *story);
/* Which lifeline is this rank's, or -1. */
int weir_story_lifeline(const struct weir_story *story, int64_t rank);

/* The arrow that begins or ends at this record. */
enum weir_arrow weir_arrow_of(const struct weir_record *record);
/* Empty for an arrival that brings no news. */
void weir_scene_caption(GString *text, const struct weir_story *story,
                        const struct weir_scene *scene);
/* What the ranks were left waiting for, a line each. */
GPtrArray *weir_story_ending(const struct weir_story *story);

#endif
