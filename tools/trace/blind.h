/* Blinding a trace, so that it can be set as a puzzle: nothing in it may name its flaws or its
 * scenario. */
#ifndef WEIR_TRACE_BLIND_H
#define WEIR_TRACE_BLIND_H

#include "trace/source.h"

struct weir_blindfold {
    GPtrArray *secrets;
    GString *about; /* The lines of the about section that give nothing away. */
};

void weir_blindfold_init(struct weir_blindfold *blindfold, const struct weir_source *source);
void weir_blindfold_clear(struct weir_blindfold *blindfold);
const char *weir_blindfold_section(const struct weir_blindfold *blindfold,
                                   const struct weir_source *source, enum weir_section section);
/* Empties any text of the record's that names a secret. */
void weir_blindfold_record(const struct weir_blindfold *blindfold, struct weir_record *record,
                           const uint8_t *extra);

#endif
