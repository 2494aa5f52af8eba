/* Explanations on stderr, from either stand-in library. See explain.c. */
#ifndef WEIR_IBVERBS_EXPLAIN_H
#define WEIR_IBVERBS_EXPLAIN_H

#include "base/macros.h"

#define WEIR_IBV_DEVICE_NAME "weir0"

/* Says on stderr what went wrong, but only the first few times for one `topic` and `code`. */
WEIR_PRINTF(3) void weir_ibv_explain(const char *topic, int code, const char *format, ...);
/* Says that a call is not supported. Sets errno to EOPNOTSUPP, and gives that. */
int weir_ibv_unsupported(const char *name);

#endif
