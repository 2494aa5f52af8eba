/* The conformance suite: what the public API promises, whichever back end is beneath it. */
#ifndef WEIR_TESTS_CONFORMANCE_H
#define WEIR_TESTS_CONFORMANCE_H

#include "support/trial.h"

extern const struct trial conformance_active[], conformance_rma[], conformance_match[],
    conformance_flow[], conformance_connection[];

/* Adds every trial twice: under /NAME/per-peer, and under /NAME/shared with srq=on. */
void conformance_add(const char *name, const char *venue, unsigned seeds);

/* Under these settings, a connected rank that has used up its pins has less than 64 KiB left. */
#define CONFORMANCE_FEW_PINS "pin_limit=1MiB credits=2 ring_slots=0"
void conformance_use_up_pins(struct party *party);

#endif
