/* The wait-for graph of a job, where its trace ends: who waits for whom, and for what. Its arrows
 * are the doctor's facts and its marks are the verdict, so a picture of it agrees with the report.
 * It is the same for Weir's transport and for a verbs program. All its text is printable UTF-8. */
#ifndef WEIR_DOCTOR_GRAPH_H
#define WEIR_DOCTOR_GRAPH_H

#include "audit/books.h"
#include "doctor/verdict.h"
#include "trace/trace.h"

struct weir_wait {
    uint32_t rank;
    int32_t peer;           /* WEIR_NO_PEER: any rank, or one that is not known. */
    char *what;             /* "8 sends to rank 1 held up" */
    char *awaits;           /* "a credit" */
    struct weir_mark since; /* One of `rank`'s records. */
    bool in_transport;      /* Rather than the program's own wait for a message. */
    bool marked;            /* It is part of the verdict. */
};

struct weir_wait_node {
    char *activity;        /* "waiting (line 7)", "finished", "killed", "file missing" */
    GArray *waits;         /* Of struct weir_wait: one for each peer, the most telling first. */
    int64_t next_in_cycle; /* Or -1. */
};

struct weir_wait_graph {
    struct weir_verdict *verdict; /* Or NULL. */
    struct weir_wait_node *ranks;
    uint32_t count;
    int64_t culprit; /* Or -1, as it is for a cycle. */
    bool cycle;
};

/* As it was at `until_ns`, or at the end for UINT64_MAX. Only the end has a verdict and marks. */
struct weir_wait_graph *weir_wait_graph_new(const struct weir_trace *trace, uint64_t until_ns);
void weir_wait_graph_free(struct weir_wait_graph *graph);

/* For those that fill a graph. A rank keeps the first wait that it is given for each peer. */
void weir_wait_graph_add(struct weir_wait_graph *graph, const struct weir_wait *wait);
void weir_wait_graph_describe(struct weir_wait_graph *graph, uint32_t rank, const char *activity);

#endif
