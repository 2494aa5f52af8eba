/* Records, in a few words. What these append may hold any bytes: see text.h. */
#ifndef WEIR_RENDER_PHRASES_H
#define WEIR_RENDER_PHRASES_H

#include <glib.h>

#include "trace/trace.h"

/* The currency whose balance this ledger is, or WEIR_CURRENCIES. */
enum weir_currency weir_currency_with_balance(unsigned ledger);

#define WEIR_TO " \u2192 "
#define WEIR_AND " \u00b7 "

/* "#4 eager · returns 1 credit": any record, as it would stand beside its rank's lifeline. It is
 * empty for an arrival that brings no news. `extra` is the moment's. */
void weir_phrase_record(GString *text, const struct weir_trace *trace,
                        const struct weir_record *record, const char *extra, bool with_peer);
/* "#4 eager" or "request": the message at either end of an arrow. */
void weir_phrase_message(GString *text, const struct weir_record *record);
/* These append a phrase, to follow a rank's name. */
void weir_phrase_park(GString *text, const struct weir_record *record);
void weir_phrase_withhold(GString *text, const struct weir_record *record);
/* "1 credit", "2 ring slots". */
void weir_phrase_amount(GString *text, int64_t count, enum weir_currency currency);

#endif
