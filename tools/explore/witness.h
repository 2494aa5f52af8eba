/* Judging a run as it goes by, from its records alone, with no trace file and no doctor. */
#ifndef WEIR_EXPLORE_WITNESS_H
#define WEIR_EXPLORE_WITNESS_H

#include "launch/launcher.h"

/* From the mildest to the worst. A run that has several is known by the worst. */
/* clang-format off */
#define WEIR_SYMPTOMS(X) \
    X(WEIR_SYMPTOM_NONE, "none", "nothing is wrong") \
    X(WEIR_SYMPTOM_ALARM, "alarm", "the run ended as it should, but the doctor says otherwise") \
    X(WEIR_SYMPTOM_HANG, "hang", "a rank never finished") \
    X(WEIR_SYMPTOM_ERROR, "error", "an error that no fatal fault explains") \
    X(WEIR_SYMPTOM_LEAK, "leak", "a ledger does not sum") \
    X(WEIR_SYMPTOM_CORRUPTION, "corruption", "wrong, repeated or reordered data") \
    X(WEIR_SYMPTOM_ENDLESS, "endless", "the run was still going when its processor time ran out") \
    X(WEIR_SYMPTOM_CRASH, "crash", "the process died")

enum weir_symptom { WEIR_SYMPTOMS(WEIR_AS_ENUM) };
/* clang-format on */
extern const struct weir_words weir_symptom_words;

/* A bit for each edge that was taken, and for each kind of fault that fired. */
struct weir_reach {
    uint64_t edges[WEIR_MACHINE_COUNT];
    uint64_t faults;
};

struct weir_witness {
    const struct weir_launch_plan *plan;
    struct weir_reach reach;
    enum weir_symptom symptom;
    bool troubled;    /* An error was reported or a rank was killed, rightly or not. */
    bool may_fail;    /* A fatal fault has fired. */
    bool may_silence; /* One of those leaves a peer's packets unanswered. */
    struct weir_witnessed *ranks;
    GHashTable *receives; /* Those still waiting; NULL unless the plan has faults. */
};

void weir_witness_begin(struct weir_witness *witness, const struct weir_launch_plan *plan);
/* A weir_tap, whose `user` is the witness. */
void weir_witness_hear(void *user, const struct weir_record *record, const void *extra);
/* Settles the symptom, and frees what the witness holds. */
void weir_witness_end(struct weir_witness *witness);

#endif
