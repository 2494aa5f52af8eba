/* Ending a hung job that has no parent of ours. */
#ifndef WEIR_LAUNCH_LOOKOUT_H
#define WEIR_LAUNCH_LOOKOUT_H

#include "launch/crew.h"

/* Fill in the first two fields, and leave the rest zero. */
struct weir_lookout {
    struct weir_crew *crew;
    uint32_t rank;

    uint64_t looked_at;
    uint64_t own_records, job_records; /* At that look. */
};

/* Call it whenever the rank is idle. Gives whether the job has hung, and then rank 0's outcome has
 * the verdict. */
bool weir_lookout_look(struct weir_lookout *lookout);
/* Whether rank 0 has said that the job has hung. */
bool weir_lookout_has_called(const struct weir_lookout *lookout);
/* For rank 0, once every rank has stopped. */
void weir_lookout_stand_down(const struct weir_lookout *lookout);

#endif
