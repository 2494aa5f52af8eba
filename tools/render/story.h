/* A story is what a sequence diagram tells: a few ranks, and few enough of their events to read.
 * story.c chooses them, captions.c puts them in words, and sequence.c or sequence_text.c draws
 * them. */
#ifndef WEIR_RENDER_STORY_H
#define WEIR_RENDER_STORY_H

#include "base/units.h"
#include "render/arrows.h"
#include "render/charts.h"
#include "render/overview.h"

enum {
    WEIR_MOST_LIFELINES = 16,
    WEIR_LONGEST_QP_CHAIN = 6,
};

struct weir_omission {
    uint64_t count, from_ns, to_ns;
};

struct weir_scene {
    struct weir_record record;
    struct weir_omission gap;  /* What was left out just before it. */
    uint64_t number;           /* Counts scenes from 1, those left out too. */
    struct weir_arrow_end end; /* Its `tail` is such a number. */
    uint64_t repeats;          /* How many more like it came straight after. */
    /* QPs change state in bursts, which are told as one: each lane's states, in order. */
    uint8_t chain[WEIR_LANES][WEIR_LONGEST_QP_CHAIN], chain_length[WEIR_LANES];
    char extra[WEIR_EXTRA_BYTES + 1];
};

struct weir_story {
    const struct weir_trace *trace;
    struct weir_overview overview;
    uint32_t ranks[WEIR_MOST_LIFELINES]; /* In order. */
    size_t rank_count;
    GArray *scenes;
    GPtrArray *ending; /* A heading, and then what the ranks were left waiting for, a line each. */
};

/* Keeps about `room` scenes, unless the plan asks for more. The story must be cleared, even after a
 * failure. */
enum weir_status weir_story_choose(struct weir_story *story, const struct weir_chart_plan *plan,
                                   size_t room, struct weir_error *error);
void weir_story_clear(struct weir_story *story);
/* Which lifeline is this rank's, or -1. */
int weir_story_lifeline(const struct weir_story *story, int64_t rank);

/* Whether it is a stall or an error, rather than a message or a change of state. */
bool weir_scene_is_trouble(const struct weir_scene *scene);

struct weir_text weir_story_time(const struct weir_story *story, uint64_t t);
/* These are printable, and to be freed. A caption is empty for an arrival that brings no news. */
char *weir_scene_caption(const struct weir_story *story, const struct weir_scene *scene,
                         glong longest);
char *weir_gap_caption(const struct weir_omission *gap);
char *weir_story_note(const struct weir_story *story);
GPtrArray *weir_story_ending(const struct weir_story *story, uint64_t until_ns);

#endif
