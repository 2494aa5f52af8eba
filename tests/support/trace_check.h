/* Recording a test into real trace files, and holding them to what every trace promises. */
#ifndef WEIR_TESTS_TRACE_CHECK_H
#define WEIR_TESTS_TRACE_CHECK_H

#include <glib.h>

#include "record/writer.h"
#include "trace/trace.h"

/* Resolved, from text such as "credits=4 srq=on", with trace=full. */
struct weir_settings trace_settings(const char *text, uint32_t ranks);
char *trace_folder_new(void);
/* One file for every rank is a simulation's; otherwise each rank has its own. */
struct weir_writer *trace_writer_new(const char *folder, const struct weir_settings *settings,
                                     uint32_t ranks, uint32_t first_rank, uint32_t rank_count);

/* Each state record must be an edge that starts at the last one's end, each balance must follow
 * from its deltas, no ledger may disagree with the wire, and no record may be missing. */
void trace_check_records(const struct weir_trace *trace);
/* A replay must do the same. Gives the ranks replayed; `name` is for the message if it does not. */
uint32_t trace_check_replay(const struct weir_trace *trace, const char *name);
/* Both of those. Removes the folder and frees its name. */
void trace_folder_check(char *folder);
/* Whether any trace checked so far by this process took the edge. */
bool trace_edge_taken(const struct weir_machine *machine, const struct weir_edge *edge);

#endif
