/* The tracks of a Perfetto trace. Each rank is a process, with a shelf for each sort of thing that
 * it records. A subject (see render/subject.h) gets a track on its shelf when it first needs one.
 *
 * Until the timeline starts it only remembers each subject's slice or value, so that a window of
 * time opens on how things then stood. */
#ifndef WEIR_EXPORT_TIMELINE_H
#define WEIR_EXPORT_TIMELINE_H

#include "export/tracks.h"
#include "render/subject.h"

/* In the order that they are shown. */
enum weir_shelf {
    WEIR_SHELF_EVIDENCE,
    WEIR_SHELF_PROGRAM,
    WEIR_SHELF_MESSAGES,
    WEIR_SHELF_HANDLERS,
    WEIR_SHELF_TROUBLE,
    WEIR_SHELF_STALLS,
    WEIR_SHELF_STATES,
    WEIR_SHELF_LEDGERS,
    WEIR_SHELF_OPERATIONS,
    WEIR_SHELF_OTHER,
    WEIR_SHELVES,
};

struct weir_timeline;
struct weir_timeline *weir_timeline_new(const struct weir_trace *trace, GString *bytes);
void weir_timeline_free(struct weir_timeline *timeline);
void weir_timeline_start(struct weir_timeline *timeline, uint64_t t);

/* A track outside any rank. */
uint64_t weir_timeline_top_track(struct weir_timeline *timeline, const char *name);
/* Puts an event on the shelf itself, once the timeline has started. */
void weir_timeline_put(struct weir_timeline *timeline, uint32_t rank, enum weir_shelf shelf,
                       struct weir_track_event event);
/* Ends the slice of the record's subject, and begins this one unless it has no name. A slice that
 * would be named like the last just goes on. */
void weir_timeline_slice(struct weir_timeline *timeline, const struct weir_record *record,
                         enum weir_shelf shelf, struct weir_track_event slice);
void weir_timeline_count(struct weir_timeline *timeline, const struct weir_record *credit);

#endif
