/* Records, in a few words. What these append may hold any bytes: see text.h. */
#ifndef WEIR_RENDER_PHRASES_H
#define WEIR_RENDER_PHRASES_H

#include <glib.h>

#include "render/arrows.h"

#define WEIR_TO " \u2192 "
#define WEIR_AND " \u00b7 "

/* "#4 eager · returns 1 credit": any record, as it would stand beside its rank's lifeline. It is
 * empty for an arrival that brings no news. `extra` is the moment's. */
void weir_phrase_record(GString *text, const struct weir_trace *trace,
                        const struct weir_record *record, const char *extra, bool with_peer);
/* " · 3 credits left": to follow that, what a message's neighbouring records say of it. */
void weir_phrase_payment(GString *text, const struct weir_trace *trace,
                         const struct weir_arrow_end *end);
/* "#4 eager" or "request": the message at either end of an arrow. */
void weir_phrase_message(GString *text, const struct weir_record *record);
/* The record as in `dump`, without the columns. */
void weir_phrase_fields(GString *text, const struct weir_trace *trace,
                        const struct weir_record *record, const char *extra);
/* These two can follow a rank's name. */
void weir_phrase_park(GString *text, const struct weir_trace *trace,
                      const struct weir_record *record);
void weir_phrase_withhold(GString *text, const struct weir_trace *trace,
                          const struct weir_record *record);

/* Whether it tells of a fault or an error. A stall is neither. */
bool weir_record_is_trouble(const struct weir_record *record);

/* For phrases.c. False if it is not a record that only verbs programs have, or has no phrase. */
bool weir_phrase_verbs(GString *text, const struct weir_trace *trace,
                       const struct weir_record *record, bool with_peer);

#endif
