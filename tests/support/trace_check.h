/* Recording a test into real trace files, and holding them to what every trace promises. */
#ifndef WEIR_TESTS_TRACE_CHECK_H
#define WEIR_TESTS_TRACE_CHECK_H

#include <glib.h>

#include "record/writer.h"

/* Resolved, from text such as "credits=4 srq=on", with trace=full. */
struct weir_settings trace_settings(const char *text, uint32_t ranks);
char *trace_folder_new(void);
/* One file for every rank is a simulation's; otherwise each rank has its own. */
struct weir_writer *trace_writer_new(const char *folder, const struct weir_settings *settings,
                                     uint32_t ranks, uint32_t first_rank, uint32_t rank_count);

/* Reads the trace back. Each state record must be an edge that starts at the last one's end, each
 * balance must follow from its deltas, no ledger may disagree with the wire, and a replay must do
 * the same. Removes the folder and frees its name. */
void trace_folder_check(char *folder);
/* Whether any trace checked so far by this process took the edge. */
bool trace_edge_taken(const struct weir_machine *machine, const struct weir_edge *edge);

#endif
