/* The reader's work on a trace of verbs programs. A process knows nothing of the others when it
 * writes, so all that ties them together is worked out here, before the survey:
 *
 *     census.c     reads each file for its process, queues and names
 *     roster.c     gives each process a rank, and ties its clock to the calendar
 *     pairing.c    finds the far end of each QP
 *     declared.c   merges the programs' names into the dictionary
 *     translate.c  rewrites each record to suit, as it is read
 */
#ifndef WEIR_TRACE_CENSUS_H
#define WEIR_TRACE_CENSUS_H

#include "trace/causes.h"
#include "trace/reader.h"
#include "trace/verbs.h"

/* Times are the process's own. */
struct weir_queue_life {
    struct weir_traced_queue is;
    const struct weir_census *census;
    uint64_t created, connected, ended; /* The last is UINT64_MAX if it never did. */
};

struct weir_declaration {
    struct weir_declare_record is;
    const char *name;
};

/* What the numbers in one process's records become. */
struct weir_renumbering {
    uint8_t ledger[UINT8_MAX + 1], waiter[UINT8_MAX + 1], lack[UINT8_MAX + 1],
        excuse[UINT8_MAX + 1], machine[UINT8_MAX + 1];
    struct {
        uint8_t state[UINT8_MAX + 1], trigger[UINT8_MAX + 1];
    } * of_machine; /* By the process's own number, less WEIR_FIRST_DECLARED. */
};

/* One process. */
struct weir_census {
    struct weir_traced_process process;
    uint32_t seat;
    uint64_t opened_t; /* Its own time at the header's date. */
    uint64_t base;     /* Added to its times, to put them on the calendar. */
    uint64_t last_seq;
    GHashTable *queues; /* Of weir_queue_life, by id. */
    GArray *declarations;
    GHashTable *doubts;                   /* The last doubt's seq, by its `since`. */
    struct weir_renumbering *renumbering; /* NULL if it declared nothing. */
};

void weir_census_take(struct weir_trace *trace, struct weir_source *source);
void weir_census_free(struct weir_census *census);
/* The value of a line of the about section, or NULL. */
char *weir_about_value(const struct weir_source *source, const char *key);

/* Puts each source's rank, and the job's size, in its header. */
void weir_roster_give_ranks(struct weir_trace *trace);
/* Once they have ranks. */
void weir_roster_finish(struct weir_trace *trace);
void weir_pair_queues(struct weir_trace *trace);
/* The only datagram QP that had this number at this time on the calendar, or NULL. */
const struct weir_traced_queue *weir_datagram_qp(const struct weir_trace *trace, uint32_t number,
                                                 uint64_t t);
void weir_merge_declared(struct weir_trace *trace);

/* Gives a stored record its peer, its numbers and its time on the calendar. */
void weir_translate(const struct weir_trace *trace, const struct weir_source *source,
                    struct weir_record *record);
/* The `credit` record that a translated one stands for as well. */
struct weir_record weir_balance_record(const struct weir_trace *trace,
                                       const struct weir_record *record);
/* As weir_message_end_of(), for either sort of trace. */
bool weir_trace_message_end(const struct weir_trace *trace, const struct weir_record *record,
                            struct weir_message_end *end);

static inline uint64_t weir_census_time(const struct weir_census *census, uint64_t own_t)
{
    return MAX(own_t, census->opened_t) + census->base;
}

#endif
