/* What stands behind a handle of <weir/annotate.h>. */
#ifndef WEIR_WATCH_ANNOTATION_H
#define WEIR_WATCH_ANNOTATION_H

#include <weir/annotate.h>

#include "watch/inside.h"

/* A plain ledger has only the first. The three are numbered in a row. */
enum weir_pocket {
    WEIR_POCKET_BALANCE,
    WEIR_POCKET_HELD,
    WEIR_POCKET_OWED,
    WEIR_POCKETS,
};

/* Credits that have left a pocket for a post which has yet to be made. */
struct weir_claim {
    int64_t amount;
    uint32_t marks;
    struct weir_record origin, latest; /* The first of those marks, and the last. */
    int64_t latest_amount;             /* 0 once a post has taken it. */
    int64_t missing;                   /* What the doubt last said. */
    uint64_t unmarked_then;            /* Its thread's count of unmarked posts, at the first. */
    pthread_t thread;
    bool deferred;       /* The send queue has been full since, so the post may be waiting. */
    bool honoured;       /* This program has been seen to mark before it posts. */
    bool bare_post;      /* Since the last poll, a post was made with no mark before it. */
    bool marked_nothing; /* Since the doubt: so the next post is a new one, and carries none. */
    bool retrying;       /* The same post has been refused again. */
    uint8_t doubted;     /* An enum weir_check, or 0. */
    uint64_t refused_wr_id;
    struct weir_keep origin_keep, finding_keep;
};

struct weir_annotated {
    struct weir_annotation handle;
    uint32_t generation, id;
    uint8_t what, number; /* An enum weir_declarable, and the number of its name. */
    bool ended, logged, misused;
    struct weir_watched_qp *qp;
    struct weir_link in_process, in_qp, in_claiming;
    bool claiming;

    int64_t issued, value[WEIR_POCKETS];
    struct weir_flow_record flow;
    uint8_t excuse[sizeof((struct weir_record *)0)->body]; /* The last `withhold`. */
    bool marks_arrivals, unbalanced;
    struct weir_claim claims[2]; /* From the balance, and from what is owed. */
    uint8_t state;
    struct weir_parking parking;
    struct weir_keep pocket_keep[WEIR_POCKETS], rest_keep, flow_keep, latest_keep;
    struct weir_keep origin_keep, finding_keep;
};

/* Gives the number of a name, and records it if it is new; or -1 if there are too many. `machine`
 * is for a state or a trigger. */
int weir_name_number(enum weir_declarable what, uint8_t machine, const char *name);
/* The way back, for a warning. */
const char *weir_name_text(enum weir_declarable what, uint8_t machine, uint8_t number);
/* Gives whether the machine has this edge; with `add`, it has from now on. */
bool weir_name_edge(uint8_t machine, uint8_t from, uint8_t on, uint8_t to, bool add);

/* Tells of a mistake in the annotations, on stderr and in the trace. */
__attribute__((format(printf, 1, 2))) void weir_annotations_warn(const char *format, ...);

/* `mark` took `count` from the pocket for the next post. */
void weir_claim_make(struct weir_annotated *self, enum weir_pocket pocket, int64_t count,
                     const struct weir_record *mark);
void weir_claim_undo(struct weir_annotated *self, enum weir_pocket pocket, int64_t count);
void weir_claims_end(struct weir_annotated *self);

/* A ledger's or a currency's part of the marks. */
void weir_ledger_mark(struct weir_annotated *self, int call, int64_t count, int64_t now);
void weir_ledger_withdraw(struct weir_annotated *self);

#endif
