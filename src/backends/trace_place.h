/* Where a real rank's trace goes, and whether it stays. */
#ifndef WEIR_BACKENDS_TRACE_PLACE_H
#define WEIR_BACKENDS_TRACE_PLACE_H

#include "record/recorder.h"

struct weir_trace_place {
    struct weir_recorder recorder;
    uint32_t ranks_here; /* On this host. Set before opening. */
    char mark[WEIR_PATH_BYTES + 32];
    char temporary[WEIR_PATH_BYTES]; /* Empty if the user chose the folder. */
};

/* Fills in the plan's directory. With trace=off the recorder has no writer. */
enum weir_status weir_trace_place_open(struct weir_trace_place *place,
                                       struct weir_writer_plan *plan, struct weir_error *error);
/* Accepts a place that is all zeroes. */
void weir_trace_place_close(struct weir_trace_place *place);

#endif
