/* A scenario in the making.
 *
 *     script.c       each rank's steps, from its calls
 *     conditions.c   the settings, flaws and faults
 *     pairing.c      the other halves of the messages that a hang cut off
 *     fold.c         loops, and ranks that do the same
 *     extract.c      the order of those, and the text */
#ifndef WEIR_EXTRACT_DRAFT_H
#define WEIR_EXTRACT_DRAFT_H

#include "scenario/scenario.h"
#include "trace/trace.h"

/* An active message becomes a send whose tag is this plus its own. */
#define WEIR_ACTIVE_TAG UINT64_C(1000000)
/* The kind of a step that has been taken back. */
#define WEIR_STEP_DROPPED WEIR_STEP_KINDS

struct weir_script {
    GArray *steps; /* Of weir_step. */
    bool finished; /* The program came to its end, so it would have done nothing more. */
    uint64_t last_seq;
    bool cut; /* Records are missing after that one. */

    GHashTable *open;                /* From an outstanding operation's id to its step's index. */
    GHashTable *standing;            /* The ids of persistent entries. */
    uint64_t last_id;                /* Of the last step's operation. */
    bool blocked;                    /* The last step blocks, and has not ended... */
    uint64_t blocked_id;             /* ...which it will with this operation. */
    struct weir_call_record offered; /* A WEIR_AM_NOW message, which counts only if it is posted. */
    bool receives_block;             /* The last receive that showed either way did. */
    struct weir_record passing;      /* The start of a `compute` or `poll` that is under way. */
    uint64_t last_duration_ns;

    /* What has happened since the last step. */
    struct weir_pause {
        bool polled, waited, last_ended;
        uint64_t ended; /* Operations that ended while it polled. */
    } pause;

    /* Opportunities for faults. */
    uint64_t posts, post_errors, greetings_sent, greetings_heard, registrations;
};

struct weir_draft {
    const struct weir_trace *trace;
    struct weir_scenario *scenario;
    struct weir_script *scripts; /* By rank. */
    GArray *remarks;             /* Of weir_remark. */
    GArray *faults;              /* Of weir_firings. */
    struct weir_open_record device;
};

struct weir_firings {
    char *given;
    GPtrArray *pinned; /* Each firing, as a fault with `nth=`. */
};

struct weir_remark {
    char *text;
    uint64_t count;
};

/* Notes something that the scenario cannot say exactly. Repeats are counted. */
WEIR_PRINTF(2) void weir_draft_remark(struct weir_draft *draft, const char *format, ...);

void weir_script_init(struct weir_script *script);
void weir_script_clear(struct weir_script *script);
void weir_script_read(struct weir_draft *draft, const struct weir_record *record);
/* `end_ns` is where the whole trace ends. */
void weir_script_end(struct weir_draft *draft, uint32_t rank, uint64_t end_ns);

void weir_conditions_read(struct weir_draft *draft, const struct weir_moment *moment);
void weir_conditions_write(struct weir_draft *draft);

/* With `complete`, ranks that were cut off get the steps that their peers are waiting for. */
void weir_pair_messages(struct weir_draft *draft, bool complete);
void weir_fold_scripts(struct weir_draft *draft);

#endif
