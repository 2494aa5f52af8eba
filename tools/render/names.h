/* What things are called in a picture. Names come from the trace, so a program's declared ledgers
 * and machines, and its queues, are named just as Weir's own are. */
#ifndef WEIR_RENDER_NAMES_H
#define WEIR_RENDER_NAMES_H

#include "base/units.h"
#include "render/subject.h"
#include "trace/dictionary.h"

/* Its `name` is NULL if the trace knows of no such ledger. */
const struct weir_dictionary_ledger *weir_ledger_row(const struct weir_trace *trace,
                                                     uint8_t ledger);
/* What so many of a ledger are called: "credit", "ring slots", or else the ledger's own name. */
const char *weir_ledger_unit(const struct weir_trace *trace, uint8_t ledger, int64_t count);
const char *weir_machine_name(const struct weir_trace *trace, uint8_t machine);
const char *weir_state_name(const struct weir_trace *trace, uint8_t machine, uint8_t state);
/* "QP 0x10002" by its number, "CQ 1" or "SRQ 2"; empty unless a verbs program has such a queue. */
struct weir_text weir_queue_title(const struct weir_trace *trace, uint32_t rank, uint64_t id);

/* These are to be freed. "rank 1", or "rank 1 (ib_send_bw)". */
char *weir_rank_title(const struct weir_trace *trace, uint32_t rank);
/* "peer-credits · rank 1, high lane" or "send-slots · QP 0x10002 to rank 1". */
char *weir_subject_title(const struct weir_trace *trace, const struct weir_subject *subject);

#endif
