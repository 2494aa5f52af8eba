/* Perfetto's native format: a protobuf stream of packets, each of which describes a track or puts
 * an event on one. */
#ifndef WEIR_EXPORT_TRACKS_H
#define WEIR_EXPORT_TRACKS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct weir_track {
    uint64_t uuid, parent; /* The parent is 0 at the top. */
    const char *name;
    uint32_t pid;  /* Makes it a process, unless it is 0. */
    int32_t order; /* Among its siblings. */
    bool counter, in_bytes;
};

/* These are Perfetto's numbers. */
enum weir_track_event_type {
    WEIR_SLICE_BEGIN = 1,
    WEIR_SLICE_END = 2,
    WEIR_INSTANT = 3,
    WEIR_COUNTER = 4,
};

struct weir_track_event {
    enum weir_track_event_type type;
    uint64_t track, t;
    const char *name, *category;
    int64_t value;      /* A counter's. */
    uint64_t flow;      /* An arrow starts here, unless this is 0... */
    bool ends_flow;     /* ...or ends. */
    uint64_t seq;       /* Shown when the event is selected, unless it is 0... */
    const char *detail; /* ...and so is this, unless it is NULL. */
};

/* Each appends a packet. Their strings may hold any bytes. */
void weir_tracks_begin(GString *bytes);
void weir_track_describe(GString *bytes, const struct weir_track *track);
void weir_track_put(GString *bytes, const struct weir_track_event *event);

#endif
