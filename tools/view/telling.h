/* Telling a record in plain words, for someone who is learning how credits work.
 *
 * A telling is three lines: a label for the chart, a sentence, and the lesson behind it. The page
 * fills each {blank} with the record's field of that name, so a million records share a few hundred
 * tellings, and text from a trace is never part of one. */
#ifndef WEIR_VIEW_TELLING_H
#define WEIR_VIEW_TELLING_H

#include <glib.h>

#include "base/error.h"
#include "trace/trace.h"

/* How much a record matters. Stepping passes over bookkeeping. The page has the same numbers. */
enum weir_view_mark {
    WEIR_MARK_BOOKKEEPING = 1,
    WEIR_MARK_PLAIN,
    WEIR_MARK_MESSAGE,
    WEIR_MARK_STATE,
    WEIR_MARK_WAIT,
    WEIR_MARK_TROUBLE,
};

struct weir_telling {
    const struct weir_trace *trace;
    GString *lines;
    enum weir_view_mark mark;
};

void weir_record_tell(struct weir_telling *telling, const struct weir_record *record);

/* The rest is for the files that do the telling. */
typedef void weir_teller(struct weir_telling *telling, const struct weir_record *record);

/* Starts the sentence. */
void weir_tell_begin(struct weir_telling *telling, enum weir_view_mark mark, const char *label);
WEIR_PRINTF(2) void weir_tell(struct weir_telling *telling, const char *format, ...);
/* Ends the sentence, and adds the lesson. A word's meaning will do: it is made a sentence. */
void weir_tell_lesson(struct weir_telling *telling, const char *lesson);

weir_teller weir_tell_credit, weir_tell_park, weir_tell_wake, weir_tell_withhold,
    weir_tell_imbalance;
weir_teller weir_tell_process, weir_tell_queue, weir_tell_post_send, weir_tell_post_receive,
    weir_tell_wc, weir_tell_refusal, weir_tell_async_event, weir_tell_cm, weir_tell_notify;

#endif
