/* State diagrams and their pages, made from the tables that run the machines. */
#ifndef WEIR_RENDER_STATES_H
#define WEIR_RENDER_STATES_H

#include "base/machine.h"
#include "trace/filter.h"

/* DOT, to be freed. With a trace, each edge shows how often the filter's records took it. */
char *weir_states_dot(const struct weir_machine *const *machines, size_t count,
                      const struct weir_trace *trace, const struct weir_filter *filter);
/* Writes NAME.dot, NAME.svg and NAME.md for each machine, and README.md. */
enum weir_status weir_states_write_pages(const struct weir_machine *const *machines, size_t count,
                                         const char *folder, struct weir_error *error);

#endif
